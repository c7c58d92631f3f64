# shellcheck shell=bash disable=SC2034
# Each script here takes a FOLDER to work in. A second run with the same folder reuses its packages and its build.
# With `fetch` after the folder, a script only gets the packages. CXXFLAGS replaces -O2 where CMake is run directly.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
mkdir -p "${1:?usage: $0 FOLDER [fetch]}"
folder=$(cd "$1" && pwd)
mode=${2:-}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

stop_if_only_fetching() { [ "$mode" != fetch ] || exit 0; }
