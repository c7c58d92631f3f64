#!/bin/bash
# Kernels that loop or branch on data, beside plain C at -O2, and what a second thread gains.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

cmake --build "$root/build" --target bench_branching >/dev/null
for threads in 1 2; do "$root/build/tests/bench_branching" $threads >"$scratch/$threads"; done
paste "$scratch/1" "$scratch/2" | while read -r name plain one _ _ two; do
    against "$name: C's $plain s / $one s; $two s on two threads" "$(ratio "$plain" "$one")" '>=' 1
done
