# What the scripts in hack/ share. Sourcing it moves to the project's root.
# shellcheck shell=bash
set -euo pipefail

# Resolved first, since it may be relative to the caller's folder.
build_dir=${BERTH_BUILD_DIR:+$(realpath "$BERTH_BUILD_DIR")}
build_dir=${build_dir:-build}
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Without the first, ccache shares no unity file between clones. Without the second, it skips precompiled headers.
export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=pch_defines,time_macros

control_plane_dir=${XDG_CACHE_HOME:-$HOME/.cache}/berth/k8s
node_tools_dir=${XDG_CACHE_HOME:-$HOME/.cache}/berth/node
# shellcheck disable=SC2034  # read by the scripts that install it
kubernetes_version=1.34.3

say() { printf '==> %s\n' "$*"; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# Prints the comment that opens the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "hack/${0##*/}" | grep -v '^shellcheck'; }

# For an argument that a script does not take itself.
help_or_refuse() {
  [[ $1 == -h || $1 == --help ]] || die "unknown argument $1; try --help"
  usage
  exit 0
}

has() { command -v "$1" >/dev/null; }

has_control_plane() { has etcd && has kube-apiserver && has kube-controller-manager && has kubectl; }

# Puts the cached control plane on PATH unless one is there already. Fails if there is neither.
find_control_plane() {
  has_control_plane || PATH=$control_plane_dir/bin:$PATH
  has_control_plane
}

has_node_tools() { has kubelet && has kube-proxy && has helm; }

# The same for what only the tests on real nodes need.
find_node_tools() {
  has_node_tools || PATH=$node_tools_dir/bin:$PATH
  PATH=$PATH:/usr/sbin:/sbin
  has_node_tools
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# Prints why this machine cannot run real nodes, if it cannot.
why_no_real_nodes() {
  if ((EUID != 0)); then
    echo "it needs root"
  elif ! unshare --net --mount --pid --cgroup --fork true 2>/dev/null || [[ $(findmnt -t cgroup,cgroup2 -O ro) ]]; then
    echo "it needs the right to make namespaces and cgroups"
  elif ! find_node_tools && ! find_conda >/dev/null; then
    echo "it needs kubelet, kube-proxy and helm on PATH, or micromamba to install them"
  fi
}

own_architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

triplet_of() {
  case $1 in
    amd64) echo x86_64-linux-gnu ;;
    arm64) echo aarch64-linux-gnu ;;
    *) die "the architecture must be amd64 or arm64, not $1" ;;
  esac
}

# Debian's PyYAML is for Debian's Python, which need not be the first on PATH.
find_python() {
  local python
  for python in python3 /usr/bin/python3; do
    if "$python" -c 'import yaml' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  die "no python3 has PyYAML; run hack/setup"
}

# configure FOLDER [MESON OPTION...]: does nothing to a folder that is already set up.
configure() {
  [[ -f $1/build.ninja ]] && return
  say "Configuring $1"
  CXX="ccache clang++-19" CXX_LD=lld-19 meson setup "$@"
}

configure_optimised() { configure build -Doptimization=2 -Ddebug=false; }

# configure_sanitized FOLDER SANITIZERS COMPILER_FLAGS [MESON OPTION...]: a build whose programs stop at any finding.
configure_sanitized() {
  # With DWARF 5, addr2line names the unity file in place of the source.
  configure "$1" "-Db_sanitize=$2" -Db_lundef=false -Ddebug=false \
    "-Dcpp_args=-gdwarf-4 -gline-tables-only -fno-sanitize-recover=all $3" "${@:4}"
  ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-19 || command -v addr2line)
  export ASAN_SYMBOLIZER_PATH TSAN_OPTIONS=external_symbolizer_path=$ASAN_SYMBOLIZER_PATH
}

# Leaves a binary at $build_dir/berth.
prepare_binary() {
  [[ -n ${BERTH_BUILD_DIR:-} ]] || hack/build
  [[ -x $build_dir/berth ]] || die "$build_dir/berth does not exist"
}

# Leaves that binary, and a control plane on PATH.
prepare_to_run() {
  hack/setup test
  find_control_plane
  prepare_binary
  # Nothing here may reach the user's own cluster.
  export KUBECONFIG=/dev/null KUBERC=off
}
