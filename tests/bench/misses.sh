#!/bin/bash
# Misses of one core on the exact engine, and the time to count them, beside Valgrind's cachegrind on the same loops in C.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

cmake --build "$root/build" --target bench_misses >/dev/null
cc -O2 -fno-inline "$bench/plain_misses.c" -o "$scratch/plain"

echo "loop size ways line spansim cachegrind error% speed"
for loop in matvec axpy transpose matmul stencil spmv; do
    for shape in "4096 1 32" "16384 4 64" "65536 8 64" "262144 16 128"; do
        read -r size ways line <<<"$shape"
        ours=("$root/build/tests/bench_misses" run "$loop" --engine exact --timing-only --threads 1 --cores 1
            --set "memory.size=$size" --set "memory.ways=$ways" --set "memory.line=$line" --csv "$scratch/ours.csv")
        peer=(valgrind --tool=cachegrind --cache-sim=yes "--D1=$size,$ways,$line"
            "--cachegrind-out-file=$scratch/peer.out" "$scratch/plain" "$loop")
        speed=$(ratio "$(seconds 1 "${peer[@]}")" "$(seconds 2 "${ours[@]}")")
        found=$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i } NR == 2 { print $column["misses"] }' \
            "$scratch/ours.csv")
        # A line of counts is: source line, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw.
        wanted=$(awk -v loop="fn=$loop" '/^fn=/ { counts = $0 == loop } counts && /^[0-9]/ { sum += $6 + $9 }
            END { print sum }' "$scratch/peer.out")
        error=$(awk -v a="$found" -v b="$wanted" 'BEGIN { printf "%.4f", 100 * (a > b ? a - b : b - a) / b }')
        echo "$loop $shape $found $wanted $error $speed"
    done
done | tee "$scratch/rows"
against "the worst error in misses, %" "$(sort -gk7 "$scratch/rows" | awk 'END { print $7 }')" '<=' 0.5
against "cachegrind's time / spansim's, at the least" "$(sort -gk8 "$scratch/rows" | awk 'NR == 1 { print $8 }')" '>=' 2
