#!/usr/bin/env bash
# Each workload and command at a small size, the usual one and ten times that, as Markdown tables of whole processes.
# Arguments choose sections: matvec mnist cnn shapes commands banks library. The last column names what a row misses:
#   C        a run of over 0.1 s on one thread is slower than the same arithmetic in plain C at -O2
#   growth   from the size before, time (if over 0.1 s) or memory grew over 1.5 times as much as N and the instructions
#   threads  a run of over 0.5 s gains less than 1.7 times from a second thread
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"
shopt -s inherit_errexit

cd "$scratch"
PATH=$root/build:$root/build/examples:$scratch:$PATH
peer_limit=2 # seconds, after which a peer that has already lost is stopped

holds() { awk "BEGIN { exit !($1) }"; }

# least COMMAND...: its seconds, from as many runs as its first one's length allows.
least() {
    local first
    first=$(seconds 1 "$@")
    printf '%s\n' "$first" "$(seconds "$(awk "BEGIN { print ($first < 0.2 ? 4 : 1) }")" "$@")" | sort -g | head -n 1
}

# column NAME: the sum of a column of figures.csv; 0 if it has none.
column() {
    awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i }
        NR > 1 && at { sum += $at } END { printf "%.9g\n", sum }' figures.csv
}

# peer_seconds OURS PEER...: its time, or ">LIMIT". A peer that prints one number must print spansim's result.
peer_seconds() {
    local limit status=0 result
    limit=$(awk "BEGIN { print $peer_limit + int($1) }")
    shift
    timeout "$limit" "$@" >peer.txt 2>/dev/null || status=$?
    [ $status != 124 ] || { echo ">$limit" && return; }
    [ $status = 0 ] || { echo "$* failed" >&2 && return 1; }
    result=$(awk -F, 'NR == 1 { at = NF - ($NF == "predictions_digest") } END { print $at }' figures.csv)
    if ! grep -q , peer.txt && ! holds "($(<peer.txt) / $result - 1) ^ 2 < 1e-6"; then
        echo "$* gave $(<peer.txt), but spansim gave $result" >&2
        return 1
    fi
    seconds 1 "$@"
}

# measure SIZE COMMAND PEER: prints SIZE, instructions, seconds on one and two threads, MB, and the peer's seconds.
measure() {
    local words peer figures=(--csv figures.csv) memory one two
    read -ra words <<<"${2//@/$1}"
    read -ra peer <<<"${3//@/$1}"
    [ "${words[1]}" != check ] || figures=(--update)
    local run=("${words[@]:0:2}" --threads)
    : >figures.csv
    memory=$(megabytes "${run[@]}" 2 "${figures[@]}" "${words[@]:2}")
    one=$(least "${run[@]}" 1 "${words[@]:2}")
    two=$(least "${run[@]}" 2 "${words[@]:2}")
    printf '%s ' "$1" "$(column instructions)" "$one" "$two" "$memory"
    if [ ${#peer[@]} = 0 ]; then echo; else peer_seconds "$one" "${peer[@]}"; fi
}

# The gain that this host gives two processes that share nothing. Well under 2, it is too busy to judge threads.
host_gain() {
    local job='plain_cnn im2col bce 0.01 50 50 1,100,100 128,2,0,99 100'
    ratio "$(seconds 3 sh -c "$job; $job")" "$(seconds 3 sh -c "$job & $job; wait")"
}

# table TITLE: reads lines of `SIZES | COMMAND | PEER`, in which @ stands for the size.
table() {
    local sizes command peer size
    printf '\n### %s\n\n' "$1"
    echo '| command | N | 1 thread, s | 2 threads, s | gain | million instructions/s | MB | C, s | misses |'
    echo '|---|--:|--:|--:|--:|--:|--:|--:|---|'
    while IFS='|' read -r sizes command peer; do
        for size in $sizes; do measure "$size" "$command" "$peer" </dev/null; done |
            awk -v command="$(xargs <<<"${command//@/N}")" -v sizes="$sizes" '{
                job = NR > 1 ? $1 / last_size : 1
                if (last_instructions > 0 && $2 / last_instructions > job) job = $2 / last_instructions
                allowed = 1.5 * job
                misses = ""
                if ($6 != "" && $6 !~ />/ && $3 > 0.1 && $3 > $6) misses = misses " C"
                if (NR > 1 && (($3 > 0.1 && $3 > allowed * last_time) || $5 > allowed * last_memory))
                    misses = misses " growth"
                if ($3 > 0.5 && $3 / $4 < 1.7) misses = misses " threads"
                sub(/^spansim /, "", command)
                printf "| %s | %s | %.3f | %.3f | %.2f | %s | %s | %s |%s |\n", (NR > 1 ? "" : "`" command "`"), $1,
                    $3, $4, $3 / $4, ($2 > 0 ? sprintf("%.0f", $2 / $3 / 1e6) : ""), $5,
                    ($6 ~ /^[0-9]/ ? sprintf("%.3f", $6) : $6), misses
                last_size = $1; last_instructions = $2; last_time = $3; last_memory = $5
            }' | tee -a rows.md
    done
    printf '\nTwo independent processes gain %s on this host.\n' "$(host_gain)"
}

section_matvec() {
    table "matvec" <<END
100 1000 10000 100000    | spansim run matvec -p 64 --rows @               | plain_matvec @ 784
1013 101300 1013000      | spansim run matvec -p 48 --rows @ --cols 331    | plain_matvec @ 331
1000000 10000000         | spansim run matvec -p 48 --rows @ --cols 3      | plain_matvec @ 3
1000000 10000000         | spansim run matvec -p 48 --rows 5 --cols @      | plain_matvec 5 @
END
}

section_mnist() {
    # The peer's time does not depend on the values, so it reads zeros.
    local count
    for count in 100 10000 100000; do truncate -s $((16 + 784 * count)) "$count.idx"; done
    table "mnist" <<END
100 10000 100000 | spansim run mnist -p 64 --count @                             | hand_counted_c @.idx /dev/zero
100 10000 100000 | spansim run mnist -p 48 --count @ --mapping split --parts 5   | hand_counted_c @.idx /dev/zero
100 10000 100000 | spansim run mnist -p 48 --count @ --mapping image             | hand_counted_c @.idx /dev/zero
100 6000 60000   | spansim run mnist-train -p 64 --epochs 1 --lr 0.01 --count @  | plain_cnn im2col softmax 0.01 @ 100 28,28,1 1000 10
100 1000         | spansim run mnist-train -p 48 --epochs 1 --lr 0.01 --count @ --batch 1 | plain_cnn im2col softmax 0.01 @ 1 28,28,1 1000 10
END
}

# training SIZES NET BATCH: table lines for both kinds of convolution.
training() {
    local -A plain=([kimcnn]='bce 1,100,100 128,2,0,99 100' [mnist-cnn]='square 28,28,1 32,5,2,2 64,3,1,2 64,3,1,2 10'
        [filter8.config]='bce 1,331,50 37,8,0,324 13' [colour.config]='square 31,31,3 7,8,1,3 13,3,1,2 11')
    local conv
    for conv in im2col direct; do
        echo "$1 | spansim run cnn -p 48 --lr 0.001 --net $2 --conv $conv --batch $3 --count @" \
            "| plain_cnn $conv ${plain[$2]%% *} 0.001 @ $3 ${plain[$2]#* }"
    done
}

section_cnn() {
    {
        training "100 1000 10000" kimcnn 100
        training "100 1000" mnist-cnn 100
        training "100 1000" kimcnn 1
        training "100 1000" mnist-cnn 5
    } | table "cnn"
}

section_shapes() {
    printf '%s;\n' L=2 LC=1 LF=1 ht_input=1 wd_input=331 'ch_input=[50,37]' wd_pad_added=0 wd_filter=8 strides=1 \
        wd_subimage_pool=324 full_neurons=13 >filter8.config
    printf '%s;\n' L=3 LC=2 LF=1 ht_input=31 wd_input=31 'ch_input=[3,7,13]' 'wd_pad_added=[1,1]' 'wd_filter=[8,3]' \
        'strides=[1,1]' 'wd_subimage_pool=[3,2]' full_neurons=11 >colour.config
    {
        training "100 1000" filter8.config 5
        training "100 2000" colour.config 1
        training "100 2000" colour.config 100
    } | table "cnn on odd shapes: 331 tokens under 37 filters of 8, and 31 x 31 x 3 images under 7 filters of 8 x 8"
}

section_commands() {
    local count
    for count in 1 10 100; do
        seq "$count" | xargs printf '[[case]]\nname = "%s"\nrun = "mnist --cores 48 --count 500"\n' >"$count.toml"
    done
    table "Sweeps, checks, reports and traces" <<END
10 1000 10000      | spansim sweep matvec --rows 1013 --cols 331 --cores 1..@
10 1000 10000      | spansim sweep cnn --net mnist-cnn --batch 5 --cores 1..@
10 100 1000        | spansim sweep cnn --cores 1..@ --set scheduler.latency=10 --set scheduler.rate=1
10 100 1000        | spansim sweep mnist --cores 1..@ --vary mapping=neuron,split,image --report out.html
1 10 100           | spansim check @.toml
100 10000 100000   | spansim run mnist -p 48 --count @ --report out.html --trace out.json
5 100 1000         | spansim run cnn -p 48 --net mnist-cnn --timing-only --batch @ --report out.html
10 100             | spansim run cnn -p 48 --set scheduler.rate=1 --batch @ --report out.html | plain_cnn im2col bce 0.01 @ @ 1,100,100 128,2,0,99 100
10000 100000 1000000 | spansim run mnist -p 48 --count 10000 --timing-only --trace out.json --trace-events @
END
}

section_banks() {
    table "Real cores, banks and off-chip memory" <<END
101 1013 10130     | spansim run matvec --machine rc64-like -p 48 --rows @ --cols 331 --engine exact
1013 10130 101300  | spansim run matvec --machine rc64-like -p 48 --rows @ --cols 331
1 100 1000         | spansim run mnist --machine rc64-like --count @ --engine exact
1 100 1000         | spansim run mnist --machine pulp-like --count @ --mapping split
1 5                | spansim run cnn --machine rc64-like --batch @ --engine exact
1 10 100           | spansim run cnn --machine rc64-like --batch @
1 5                | spansim run cnn --machine rc64-like --batch @ --conv direct --engine exact
1 10 100           | spansim run cnn --machine rc64-like --batch @ --conv direct
1 10               | spansim run cnn --machine pulp-like --batch @ --tile 4x4
1013 10130 101300  | spansim run matvec --machine cv32e40p --rows @ --cols 331
6 64               | spansim sweep mnist --machine rc64-like --cores 1..@ --engine exact
409 4096 40960     | spansim run traffic --machine rc64-like -p 48 --requests @
END
}

section_library() {
    local count
    for count in 1000 10000 100000; do
        seq "$count" | awk 'BEGIN { print "digraph {" } END { print "}" }
            { print $1, "[size=" 1 + $1 * 7919 % 1000 "];", int($1 / 2), "->", $1, ";" }' | sed '2s/0 -> 1 ;//' >"$count.dot"
    done
    cp "$root/tests/workloads/openmp/programs/axpy.c" "$root/workloads/onnx/examples/lenet.onnx" .
    {
        cat <<END
31 100 316          | jacobi run plate -p 48 --tolerance 0.00004 --size @
12 20 23            | reduction run sum -p 48 --levels @
1024 100000 1000000 | sparse run spmv -p 48 --rows @
1024 100000         | sparse run spmv --machine rc64-like --rows @
10 100              | sparse sweep spmv --rows 100000 --cores 1..@
48                  | hand_counted run listing -p @
1000 10000 100000   | spansim run graph @.dot -p 48
END
        [ ! -e "$root/build/lib/spansim/libspansim_plugin.so" ] ||
            printf '100 10000 100000 | spansim run openmp axpy.c -p 48 %s -- 10130 @\n' '' --allow-races
        printf '10 1000 10000 | spansim run onnx lenet.onnx -p 48 --dim batch=@ %s\n' '' --train
    } | table "The library's examples, graphs, OpenMP and ONNX"
}

cc -O2 "$bench/plain_matvec.c" -o plain_matvec
cc -O2 "$bench/plain_cnn.c" -o plain_cnn -lm
cc -O2 "$bench/hand_counted.c" -o hand_counted_c -lz -lm

[ $# -gt 0 ] || set -- matvec mnist cnn shapes commands banks library
for section in "$@"; do "section_$section"; done
echo
for miss in C growth threads; do
    against "rows of $(wc -l <rows.md) that miss: $miss" "$(grep -cE " $miss( [a-z]+)* \|$" rows.md)" == 0
done
