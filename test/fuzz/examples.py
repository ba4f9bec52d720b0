"""Writes the objects of manifests/examples/ into a corpus, as a target's inputs: examples.py watch|review FOLDER"""
import json
import sys
from pathlib import Path

import yaml


def as_watch_lines(obj):
    yield {"type": "ADDED", "object": {**obj, "metadata": {**obj["metadata"], "resourceVersion": "2"}}}


def as_reviews(obj):
    request = {"uid": "1", "kind": {"kind": obj["kind"]}, "namespace": "default", "object": obj}
    yield {"request": {**request, "operation": "CREATE"}}
    yield {"request": {**request, "operation": "UPDATE", "oldObject": obj}}


def main(target, folder):
    inputs_from = {"watch": as_watch_lines, "review": as_reviews}[target]
    examples = Path("manifests/examples")
    for path in sorted([*examples.glob("*.yaml"), examples / "devices/cluster.yaml", *examples.glob("devices/jobs/*")]):
        objects = [obj for obj in yaml.safe_load_all(path.read_text()) if obj]
        for number, made in enumerate(made for obj in objects for made in inputs_from(obj)):
            Path(folder, f"{path.stem}-{number}").write_text(json.dumps(made, separators=(",", ":")))


if __name__ == "__main__":
    main(*sys.argv[1:])
