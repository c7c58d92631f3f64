# shellcheck shell=bash
# Sourced by each benchmark: paths, a scratch folder, and timing.
set -euo pipefail

bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$bench/../.." && pwd)
spansim=$root/build/spansim
data=${SPANSIM_TEST_DATA:-$root/../shared/data}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export bench root spansim data scratch

# seconds RUNS COMMAND...: the least wall time of RUNS runs of the whole process.
seconds() {
    local runs=$1
    shift
    hyperfine --shell=none --style=none --runs "$runs" --export-csv "$scratch/time.csv" -n run "$(printf '%q ' "$@")" \
        2>"$scratch/time.err" || { cat "$scratch/time.err" >&2 && return 1; }
    awk -F, 'NR == 2 { printf "%.4f\n", $7 }' "$scratch/time.csv"
}

# megabytes COMMAND...: its peak resident memory.
megabytes() {
    /usr/bin/time -f %M -o "$scratch/memory" "$@" >/dev/null 2>&1
    awk '{ printf "%.0f\n", $1 / 1024 }' "$scratch/memory"
}

# ratio A B: A / B.
ratio() { awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f\n", a / b }'; }

# against NAME VALUE OPERATOR TARGET: a line that says whether a figure meets its target.
against() {
    awk -v name="$1" -v value="$2" -v target="$4" \
        "BEGIN { printf \"%-64s %10s  target $3 %-6s %s\\n\", name, value, target, (value $3 target ? \"met\" : \"MISSED\") }"
}

# needs_data PATH: ends the benchmark if the outside data lacks PATH.
needs_data() {
    if [ ! -e "$data/$1" ]; then
        echo "skipped: SPANSIM_TEST_DATA holds no $1"
        exit 0
    fi
}

# difference A B [SCALE]: (A - B) x SCALE.
difference() { awk -v a="$1" -v b="$2" -v scale="${3:-1}" 'BEGIN { printf "%.2f\n", (a - b) * scale }'; }

# needs_torch: sets $python to one with PyTorch, torchvision and ONNX Runtime. That is SPANSIM_TORCH_PYTHON, or else
# conda-forge's, which micromamba installs under build/. Ends the benchmark if there is neither.
needs_torch() {
    python=${SPANSIM_TORCH_PYTHON:-$root/build/torch/bin/python}
    [ -z "${SPANSIM_TORCH_PYTHON:-}" ] && [ ! -x "$python" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "skipped: the peer needs micromamba, or SPANSIM_TORCH_PYTHON"
        exit 0
    fi
    echo "installing PyTorch from conda-forge in build/torch"
    micromamba create -q -y -p "$root/build/torch" -c conda-forge python=3.11 'pytorch-cpu=2' torchvision onnx onnxruntime
}
