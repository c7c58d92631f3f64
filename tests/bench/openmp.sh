#!/usr/bin/env bash
# The openmp workload against each program's own serial -O2 build, and its memory. Arguments choose programs by name.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

if [ ! -e "$root/build/lib/spansim/libspansim_plugin.so" ]; then
    echo "skipped: the OpenMP plug-in was not built"
    exit 0
fi
programs=$root/tests/workloads/openmp/programs
chosen=" $* "

wanted() { [[ $chosen == "  " || $chosen == *" $1 "* ]]; }

# compare PROGRAM TARGET ARGUMENT...: the whole command, less its time on the least input, which is that of compiling.
compare() {
    local source=$programs/$1.c name=$1 target=$2 serial whole compiling
    shift 2
    wanted "$name" || return 0
    clang -O2 -ffp-contract=off "$source" -lm -o "$scratch/serial"
    serial=$(seconds 3 "$scratch/serial" "$@")
    whole=$(seconds 3 "$spansim" run openmp "$source" --cores 64 -- "$@")
    compiling=$(seconds 3 "$spansim" run openmp "$source" --cores 64)
    against "$name $*: $whole s - $compiling s, over $serial s" \
        "$(ratio "$(awk "BEGIN { print $whole - $compiling }")" "$serial")" '<=' "$target"
}

compare matmul 1.2 700
compare axpy 1.2 100000 30000
compare stencil 1.2 500 3000
compare triangle 1.2 30000
compare spmv 3 100000 300
compare primes 3 3000000
compare cholesky 3 48
compare sort 3 4000000 1000
compare fibonacci 3 41 20
# The worst cases: regions, unequal iterations and tasks of a few instructions each.
compare axpy 1.2 100 2000000
compare clamp 3 100000 500
compare fibonacci 3 28 2

if wanted memory; then
    # The peak of spansim, the compiler and the program, whichever is highest.
    floor=$(megabytes "$spansim" run openmp "$programs/triangle.c")
    echo 'int main(void) { static volatile int x;
#pragma omp parallel for
        for (int i = 0; i < 10000000; i++) x = i; }' >"$scratch/equal.c"
    against "MB for ten million equal iterations (compiling takes $floor)" \
        "$(megabytes "$spansim" run openmp "$scratch/equal.c" --cores 64)" '<=' "$((floor + 5))"
    against "MB for 1,028,456 tasks (fibonacci 28 2)" \
        "$(megabytes "$spansim" run openmp "$programs/fibonacci.c" --cores 64 -- 28 2)" '<=' 300
fi
