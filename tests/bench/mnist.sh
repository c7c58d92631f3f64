#!/usr/bin/env bash
# The 10,000 MNIST test images, whole process and one host thread, beside the hand-counted C program.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

against "run mnist without data, seconds" "$(seconds 10 "$spansim" run mnist --cores 64)" '<' 0.05

needs_data mnist/weights.bin
images=$data/mnist/t10k-images-idx3-ubyte.gz
weights=$data/mnist/weights.bin
gcc -O3 -march=native "$bench/hand_counted.c" -o "$scratch/plain" -lz -lm
gcc -O3 -march=native -ffast-math "$bench/hand_counted.c" -o "$scratch/fast" -lz -lm
"$scratch/fast" "$images" "$weights" >"$scratch/labels" 2>/dev/null

# --expect makes every timed run prove that it computed the peer's labels.
run=("$spansim" run mnist --cores 64 -j 1 --images "$images" --weights "$weights" --expect "$scratch/labels")
ours=$(seconds 10 "${run[@]}")
plain=$(seconds 2 "$scratch/plain" "$images" "$weights")
fast=$(seconds 5 "$scratch/fast" "$images" "$weights")
echo "seconds: spansim $ours, C -O3 -march=native $plain, with -ffast-math $fast"
against "times as fast as C -O3 -march=native" "$(ratio "$plain" "$ours")" '>=' 60
against "times as fast as C with -ffast-math" "$(ratio "$fast" "$ours")" '>=' 6
against "peak memory, MB" "$(megabytes "${run[@]}")" '<' 100
for mapping in split image; do
    echo "--mapping $mapping: $(seconds 5 "${run[@]}" --mapping $mapping) s, $(megabytes "${run[@]}" --mapping $mapping) MB"
done
