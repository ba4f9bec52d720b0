"""What hack/lint runs, from the project's root: linters BUILD_FOLDER [PATH...]"""
import os
import subprocess
import sys
from pathlib import Path

import layers
import tidy


def walk(top):
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders
                         if name not in (".git", ".cache") and not Path(folder, name, "meson-private").exists()]
        yield from (Path(folder, name) for name in names)


def chosen_files(arguments):
    files = set()
    for argument in arguments or ["."]:
        path = Path(os.path.relpath(argument))
        if not path.exists() or path.parts[:1] == ("..",):
            sys.exit(f"hack/lint: {argument} is not a file of this project")
        files.update(walk(path) if path.is_dir() else [path])
    return sorted(files)


def scripts(files, suffix, interpreter):
    def starts_with_interpreter(path):
        with path.open("rb") as file:
            first = file.readline(200)
        return first.startswith(b"#!") and interpreter in first
    return [path for path in files if path.suffix == suffix or starts_with_interpreter(path)]


def tool(*command):
    return lambda files: subprocess.run([*command, *files]).returncode == 0


def main():
    files = chosen_files(sys.argv[2:])
    cpp = [path for path in files if path.suffix in (".h", ".cpp")]
    javascript = [path for path in files if path.suffix == ".js"]
    linters = [
        ("clang-format", cpp, tool("clang-format-19", "--dry-run", "--Werror")),
        ("includes", cpp, layers.check),
        ("shellcheck", scripts(files, ".sh", b"bash"), tool("shellcheck", "--external-sources")),
        ("flake8", scripts(files, ".py", b"python"), tool("flake8")),
        # Debian's eslint has its modules where only Debian's own node looks.
        ("eslint", javascript, tool("env", "NODE_PATH=/usr/share/nodejs", "eslint", "--format=unix")),
        ("tsc", javascript, lambda _: tool("tsc", "--project")(["pages"])),
        ("clang-tidy", cpp, lambda paths: tidy.check(paths, Path(sys.argv[1]))),
    ]
    failed = []
    for name, paths, check in linters:
        if paths:
            print(f"==> {name}: {len(paths)} files", flush=True)
            failed += [] if check(paths) else [name]
    print(f"==> Problems found by: {', '.join(failed)}" if failed else "==> No problems")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
