#!/bin/bash
# ResNet-18, computed and timed, beside ONNX Runtime only computing it; ResNet-50 timed alone. All on one thread.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

needs_torch
read -r peer_first peer_further < <("$python" "$bench/onnx_peer.py" "$scratch")

small=("$spansim" run onnx "$scratch/resnet18.onnx" --threads 1 --cores 64)
one=$(seconds 15 "${small[@]}" --input "$scratch/one.npy" --output "$scratch/y.npy")
many=$(seconds 3 "${small[@]}" --input "$scratch/many.npy" --batch 1)
first=$(difference "$one" 0 1000)
further=$(difference "$many" "$one" 50)
printf '%-32s %8s %14s\n' "ResNet-18, ms" spansim "ONNX Runtime" "load and run once" "$first" "$peer_first" \
    "each further image" "$further" "$peer_further"
against "the whole command / loading and running once" "$(ratio "$first" "$peer_first")" '<=' 1
against "each further image / ONNX Runtime's" "$(ratio "$further" "$peer_further")" '<=' 1.5

large=("$spansim" run onnx "$scratch/resnet50.onnx" --threads 1)
against "ResNet-50 counted on course, seconds" "$(seconds 3 "${large[@]}" --timing-only --cores 64)" '<=' 0.2
against "ResNet-50 counted on rc64-like, seconds" "$(seconds 1 "${large[@]}" --timing-only --machine rc64-like)" '<=' 5
footprint=$("${large[@]}" --timing-only --json 2>/dev/null | awk '$1 == "\"footprint\":" { print $2 / 1048576 }')
against "ResNet-50's peak memory / its weights and live activations" "$(ratio "$(megabytes "${large[@]}")" "$footprint")" '<=' 2
