#!/bin/bash
# Task graphs from files: the whole process beside SimGrid, and growth up to a million tasks.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

# layered TASKS WIDTH: an STG file in which a task costs 1 to 1,000 and follows up to three of the layer before.
layered() {
    awk -v n="$1" -v width="$2" '
        function below(limit) { seed = seed * 48271 % 2147483647; return seed % limit }
        BEGIN {
            seed = 1
            print n "\n0 0 0"
            for (task = 1; task <= n; task++) {
                first = (int((task - 1) / width) - 1) * width + 1
                count = 0; list = ""; split("", taken)
                for (draw = 0; draw < 3; draw++) {
                    other = first < 0 || task <= width ? 0 : first + below(width)
                    if (!(other in taken)) { taken[other]; followed[other]; count++; list = list " " other }
                }
                print task, 1 + below(1000), count list
            }
            count = 0
            for (task = 1; task <= n; task++) if (!(task in followed)) count++
            printf "%d 0 %d", n + 1, count
            for (task = 1; task <= n; task++) if (!(task in followed)) printf " %d", task
            print ""
        }'
}

tp() { "$@" --json 2>/dev/null | python3 -c 'import json, sys; print(json.load(sys.stdin)["tp"])'; }

c++ -std=c++20 -O2 "$bench/graph_simgrid.cpp" -o "$scratch/simgrid" -lsimgrid
layered 100000 2000 >"$scratch/small.stg"
layered 1000000 2000 >"$scratch/large.stg"
awk 'BEGIN { print 1000000 "\n0 0 0"; for (task = 1; task <= 1000001; task++) print task, 1, 1, task - 1 }' \
    >"$scratch/chain.stg"

for cores in 64 1024; do
    run=("$spansim" run graph --cores "$cores" --threads 1)
    peer=("$scratch/simgrid" "$scratch/small.stg" "$cores")
    against "$cores cores: makespan, against SimGrid's" "$(tp "${run[@]}" "$scratch/small.stg")" == "$("${peer[@]}")"
    theirs=$(seconds 5 "${peer[@]}")
    small=$(seconds 15 "${run[@]}" "$scratch/small.stg")
    large=$(seconds 3 "${run[@]}" "$scratch/large.stg")
    against "  100,000 tasks: SimGrid $theirs s / spansim $small s" "$(ratio "$theirs" "$small")" '>=' 8
    against "  1,000,000 tasks: $large s / $small s" "$(ratio "$large" "$small")" '<=' 15
    against "  1,000,000 tasks: peak MB" "$(megabytes "${run[@]}" "$scratch/large.stg")" '<' 500
done
against "a chain of 1,000,001 tasks of one cycle: makespan" "$(tp "${run[@]}" "$scratch/chain.stg")" == 1000001
