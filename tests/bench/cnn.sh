#!/bin/bash
# A simulated training step beside PyTorch computing it, each on one thread; counting alone; mnist-train's defaults.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

needs_torch

# milliseconds STEPS OPTION...: of one step at batch 100, without the cost of starting.
milliseconds() {
    local steps=$1
    shift
    local run=("$spansim" run cnn --threads 1 --lr 0.001 "$@")
    difference "$(seconds 5 "${run[@]}" --count $(((steps + 1) * 100)))" "$(seconds 5 "${run[@]}" --count 100)" \
        "$(awk -v steps="$steps" 'BEGIN { print 1000 / steps }')"
}

row() { printf '%-22s %8s %18s %8s\n' "$1" "$2" "$(difference "$3" "$2")" "$3"; }

# compare NET STEPS TARGET CONVOLUTION...: those convolutions must be TARGET times as fast as PyTorch.
compare() {
    local peer forward conv
    local -A step
    # The peer is at its best when glibc keeps freed tensors' memory instead of faulting it in again each step.
    peer=$(MALLOC_TRIM_THRESHOLD_=1073741824 MALLOC_MMAP_THRESHOLD_=1073741824 "$python" "$bench/cnn_peer.py" "$1" "$2")
    row "$1 PyTorch" "${peer% *}" "${peer#* }"
    for conv in direct im2col; do
        forward=$(milliseconds "$2" --net "$1" --conv $conv --forward-only)
        step[$conv]=$(milliseconds "$2" --net "$1" --conv $conv)
        row "$1 $conv" "$forward" "${step[$conv]}"
    done
    for conv in "${@:4}"; do
        against "PyTorch's $1 step / ours with $conv" "$(ratio "${peer#* }" "${step[$conv]}")" '>=' "$3"
    done
}

printf '%-22s %8s %18s %8s\n' "ms a step" forward "backward, update" step
compare mnist-cnn 6 1.5 im2col direct
compare kimcnn 100 2.5 im2col

ledgar=("$spansim" run cnn --timing-only --count 60000 --epochs 10 --cores 64)
against "counting 10 epochs of 60,000 rows, seconds" "$(seconds 3 "${ledgar[@]}")" '<' 1
against "counting 10 epochs of 60,000 rows, MB" "$(megabytes "${ledgar[@]}")" '<' 200

needs_data mnist
accuracy=$("$spansim" run mnist-train --data "$data/mnist" --json 2>/dev/null |
    "$python" -c 'import json, sys; print(json.load(sys.stdin)["results"]["test_accuracy"])')
against "mnist-train's test accuracy" "$accuracy" '>=' 0.97
