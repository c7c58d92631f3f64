#!/usr/bin/env bash
# A sweep of 100,000 points to CSV on one host thread, beside the hand-counted C program's one configuration.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

sweep=("$spansim" sweep mnist --cores 1..1000 --vary latency.fpmult=1..10 -j 1)
whole=("${sweep[@]}" --vary latency.load=1..10 --csv "$scratch/sweep.csv")

serial=$(seconds 5 "${whole[@]}")
against "rows written" "$(($(wc -l <"$scratch/sweep.csv") - 1))" '==' 100000
inorder=$(seconds 5 "${whole[@]}" --set core.pipeline=inorder)
unrolled=$(seconds 5 "${whole[@]}" --set core.pipeline=inorder --set core.unroll=4)
echo "seconds: serial cores $serial, in-order cores $inorder, unrolled 4 times $unrolled"
against "time on in-order cores / on serial cores" "$(ratio "$inorder" "$serial")" '<=' 2
for rate in 4 1/4 1/100; do
    limited=$(seconds 5 "${whole[@]}" --set scheduler.rate=$rate)
    against "time under scheduler.rate=$rate / without a rate" "$(ratio "$limited" "$serial")" '<=' 1.5
done

few=$(megabytes "${sweep[@]}" --csv /dev/null)
many=$(megabytes "${sweep[@]}" --vary latency.load=1..100 --csv /dev/null)
echo "peak memory: $few MB for 10,000 points, $many MB for 1,000,000"
against "growth in memory, MB" "$((many - few))" '<=' 2

needs_data mnist/weights.bin
gcc -O3 -march=native "$bench/hand_counted.c" -o "$scratch/plain" -lz -lm
plain=$(seconds 2 "$scratch/plain" "$data/mnist/t10k-images-idx3-ubyte.gz" "$data/mnist/weights.bin")
echo "seconds: C -O3 -march=native, one configuration on 10,000 images, $plain"
against "its time / the sweep's" "$(ratio "$plain" "$serial")" '>' 3
