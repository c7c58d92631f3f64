#!/usr/bin/env bash
# The openmp workload against each program's own serial -O2 build, its race check against Archer, and its memory.
# Arguments choose programs by name.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

if [ ! -e "$root/build/lib/spansim/libspansim_plugin.so" ]; then
    echo "skipped: the OpenMP plug-in was not built"
    exit 0
fi
programs=$root/tests/workloads/openmp/programs
chosen=" $* "
archer=$(llvm-config --libdir)/libarcher.so
export XDG_CACHE_HOME=$scratch

wanted() { [[ $chosen == "  " || $chosen == *" $1 "* ]]; }

# counted RUNS PROGRAM OPTION ARGUMENT...: the seconds of the whole command, less those on the least input, which go to
# preprocessing and to finding the compiled program.
counted() {
    local runs=$1 command=("$spansim" run openmp "$programs/$2.c" --cores 64 "$3") start whole
    shift 3
    start=$(seconds 3 "${command[@]}")
    whole=$(seconds "$runs" "${command[@]}" -- "$@")
    awk "BEGIN { print $whole - $start }"
}

# over_serial PROGRAM TARGET ARGUMENT...: the time with --allow-races over that of the serial build.
over_serial() {
    local name=$1 target=$2 serial ours
    shift 2
    wanted "$name" || return 0
    clang -O2 -ffp-contract=off "$programs/$name.c" -lm -o "$scratch/serial"
    serial=$(seconds 3 "$scratch/serial" "$@")
    ours=$(counted 3 "$name" --allow-races "$@")
    against "$name $*: $ours s over $serial s serial" "$(ratio "$ours" "$serial")" '<=' "$target"
}

# over_archer PROGRAM ARGUMENT...: the time with the race check over Archer's on one thread.
over_archer() {
    local name=$1 theirs ours
    shift
    wanted "$name" && [ -e "$archer" ] || return 0
    clang -O2 -g -ffp-contract=off -fopenmp -fsanitize=thread "$programs/$name.c" -lm -o "$scratch/archer"
    theirs=$(OMP_NUM_THREADS=1 OMP_TOOL_LIBRARIES=$archer \
        TSAN_OPTIONS="ignore_noninstrumented_modules=1 atexit_sleep_ms=0" seconds 2 "$scratch/archer" "$@")
    ours=$(counted 2 "$name" --timeout=300 "$@")
    against "$name $*: $ours s over Archer's $theirs s" "$(ratio "$ours" "$theirs")" '<=' 0.5
}

# peak PROGRAM ARGUMENT...: the MB of spansim or of the checked program, whichever is more, once it is compiled.
peak() {
    local command=("$spansim" run openmp "$programs/$1.c" --cores 64)
    shift
    "${command[@]}" >/dev/null 2>&1
    megabytes "${command[@]}" -- "$@"
}

# over_own_memory PROGRAM ARGUMENT...
over_own_memory() {
    local name=$1 own ours
    shift
    clang -O2 "$programs/$name.c" -lm -o "$scratch/serial"
    own=$(megabytes "$scratch/serial" "$@")
    ours=$(peak "$name" "$@")
    against "$name $*: $ours MB over its own $own MB" "$(ratio "$ours" "$own")" '<=' 5
}

over_serial matmul 1.2 700
over_serial axpy 1.2 100000 30000
over_serial stencil 1.25 500 3000
over_serial triangle 1.2 30000
over_serial spmv 2.5 100000 300
over_serial primes 1.7 3000000
over_serial cholesky 1.2 48
over_serial sort 1.25 4000000 1000
over_serial fibonacci 1.9 41 20
# The worst cases: regions, unequal iterations and tasks of a few instructions each.
over_serial axpy 4 100 2000000
over_serial clamp 30 100000 500
over_serial fibonacci 70 33 2

over_archer matmul 400
over_archer axpy 100000 1000
over_archer stencil 500 100
over_archer triangle 15000
over_archer spmv 100000 30
over_archer primes 2000000
over_archer cholesky 20
over_archer sort 1000000 1000
over_archer clamp 100000 500
over_archer fibonacci 30 2
over_archer queens 12

if wanted memory; then
    over_own_memory axpy 20000000 2
    over_own_memory spmv 1000000 2
    over_own_memory sort 10000000 1000
    against "MB for fibonacci 33 with a task for every call" "$(peak fibonacci 33 2)" '<=' 200
    against "MB for 12 queens with a task for every call" "$(peak queens 12)" '<=' 200
fi
