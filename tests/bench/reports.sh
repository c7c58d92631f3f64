#!/usr/bin/env bash
# Whether the cause that a run names is the greatest, and what a report costs beside its run.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

small_net=$root/configs/checks/small.config
jobs=("matvec --rows 300 --cols 200" "matvec --rows 256 --cols 256 --tile 4x1" "matvec --rows 20 --cols 2000"
    "matvec --rows 4000 --cols 12" "cnn --net $small_net --batch 4" "cnn --net $small_net --batch 8 --tile 4x4")
declare -A removal=([conflicts]="--set memory.banks=0" [offchip]="--set memory.size=0"
    [scheduler]="--set scheduler.latency=0 --set scheduler.rate=0 --set scheduler.barrier=0")

# choose PREFIX VALUE...: adds the prefix and one of the values to the command in $point.
choose() {
    local values=("${@:2}")
    read -ra words <<<"$1${values[RANDOM % ${#values[@]}]}"
    point+=("${words[@]}")
}

# tp_without CAUSE: the TP of $point with that cause removed.
tp_without() {
    read -ra words <<<"${removal[$1]}"
    "${point[@]}" "${words[@]}" --csv - 2>/dev/null | awk -F, 'NR == 2 { print $3 }'
}

RANDOM=18
judged=0 wrong=0
for _ in $(seq 200); do
    point=("$spansim" run)
    choose "" "${jobs[@]}"
    choose "--machine " course rc64-like pulp-like
    choose "--cores " 2 4 8 16 32 64
    choose "--set memory.banks=" 2 8 32 128
    choose "--set memory.multicast=" true false
    choose "--set memory.size=" 0 0 8192 16384
    choose "--set offchip.bandwidth=" 1 8 64
    choose "--set offchip.latency=" 10 100
    choose "--set scheduler.latency=" 0 0 10 300
    choose "--set scheduler.rate=" 0 0 1/4 1/50
    point+=(--set memory.network=crossbar --engine exact --timing-only)
    named=$("${point[@]}" --json 2>/dev/null | awk -F'"' '$2 == "cause" && !seen++ { print $4 }')
    # No setting removes the program's own causes, so runs that name one of those cannot be judged here.
    [ -n "${removal[${named:-none}]:-}" ] || continue
    judged=$((judged + 1))
    least=$(for cause in "${!removal[@]}"; do tp_without "$cause"; done | sort -n | awk 'NR == 1')
    [ "$(tp_without "$named")" = "$least" ] || { wrong=$((wrong + 1)) && echo "names $named: ${point[*]}"; }
done
against "of $judged runs, those where removing another cause gains more" "$wrong" '==' 0

report=("$spansim" run cnn --cores 4096 --batch 100 --timing-only --report "$scratch/page.html")
against "a report's time under scheduler.rate / without" \
    "$(ratio "$(seconds 5 "${report[@]}" --set scheduler.rate=1)" "$(seconds 5 "${report[@]}")")" '<=' 2

needs_data onnx/light_resnet50.onnx
resnet=("$spansim" run onnx "$data/onnx/light_resnet50.onnx" --train --timing-only --machine rc64-like)
alone=$(seconds 1 "${resnet[@]}" --csv /dev/null)
with_report=$(seconds 1 "${resnet[@]}" --report "$scratch/page.html")
echo "seconds for a ResNet-50 training step on rc64-like: $alone, and with a report $with_report"
against "time with a report / without" "$(ratio "$with_report" "$alone")" '<=' 3
against "bytes of the report" "$(wc -c <"$scratch/page.html")" '<' 2000000
