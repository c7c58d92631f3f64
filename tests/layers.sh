#!/usr/bin/env bash
# Includes run one way: a file may include its own layer and those listed before it. isa/ knows nobody, sim/ and
# workloads/ know isa/, and only main.cpp knows both. A public header counts with the folder that implements it.
# Printers simulate nothing, so sim/report skips the layers that time a run.
set -euo pipefail
cd "$(dirname "$0")/.."

layers='
isa/support
isa/code
isa/record
isa/analysis
isa/build isa/array isa/expression isa/kernel isa/graph
isa/execute isa/program
isa/workload isa/tile_option
sim/version
sim/machine sim/settings
sim/result
sim/lower
sim/stream
sim/core
sim/memory
sim/schedule
sim/engine sim/simulator
sim/study
sim/report
sim/cli
workloads'

grep -rnE --include='*.[ch]pp' --exclude=main.cpp '^#include ["<](isa|sim|workloads|\.\.)/' isa sim workloads |
    awk -F '[:"<>]' -v layers="$layers" '
        function layer(path, parts) {
            split(path, parts, "[/.]")
            return parts[1] == "workloads" ? parts[1] : parts[1] "/" parts[2]
        }
        function refuse(problem) { print $1 ":" $2 ": " problem; failed = 1 }
        BEGIN {
            for (row = split(layers, rows, "\n"); row > 0; row--)
                for (column = split(rows[row], names, " "); column > 0; column--) rank[names[column]] = row
        }
        {
            from = layer($1); to = layer($4)
            if (!(from in rank && to in rank)) refuse("tests/layers.sh lists no layer for " (from in rank ? $4 : $1))
            else if (rank[to] > rank[from] || (from == "workloads" && to ~ /^sim/) ||
                     (from == "sim/report" && rank[to] > rank["sim/result"] && rank[to] < rank["sim/study"]))
                refuse(from " may not include " $4)
        }
        END { exit failed }'
