#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS [TARGET...]
# Fuzzes each parser, or those named, for SECONDS under ASan and UBSan. Needs clang and libclang-rt-dev.
# build-fuzz/fuzz/TARGET keeps the corpus, the log and any finding; to replay one:
#   SPANSIM_FUZZ_TARGET=TARGET build-fuzz/tests/fuzz/spansim_fuzz FILE
set -euo pipefail

seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
shift
[ $# -gt 0 ] || set -- settings machine list images npy labels net text embeddings stg dot suite lock result mat onnx
cd "$(dirname "$0")/../.."
fuzzer=$PWD/build-fuzz/tests/fuzz/spansim_fuzz
samples=tests/fuzz/samples

[ -f build-fuzz/build.ninja ] || cmake --preset sanitize -B build-fuzz -DSPANSIM_FUZZ=ON --log-level=WARNING
cmake --build build-fuzz --target spansim_fuzz

# seed TARGET FOLDER
seed() {
    case $1 in
    settings | list | labels | text | embeddings | result) cp "$samples/$1".* "$2" ;;
    machine) cp configs/machines/*.toml "$2" ;;
    onnx)
        cp workloads/onnx/examples/*.onnx "$2"
        for case in /usr/share/libonnx-testdata/data/node/*; do cp "$case/model.onnx" "$2/${case##*/}"; done
        ;;
    net) cp configs/*/*.config "$2" ;;
    suite) cp configs/checks/*.toml "$2" ;;
    lock) cp configs/checks/openmp.lock.json "$2" ;;
    stg | mat) cp "$samples"/*."$1" "$2" ;;
    dot) cp "$samples"/*.dot configs/checks/*.dot "$2" ;;
    npy) printf '\223NUMPY\1\0\76\0%-62sabcdefgh' "{'descr': '>i2', 'fortran_order': True, 'shape': (1, 2, 2)}" >"$2/array" ;;
    images)
        printf '\0\0\10\3\0\0\0\1\0\0\0\2\0\0\0\2abcd' >"$2/images"
        printf 'label,a,b,c,d\n7,0,"1",2.0,255\n' >"$2/table"
        gzip --force --keep --no-name "$2/images"
        seed npy "$2"
        ;;
    *) echo "run.sh: no target is named $1" >&2 && exit 2 ;;
    esac
}

status=0
for target; do
    folder=build-fuzz/fuzz/$target
    mkdir -p "$folder/corpus"
    seed "$target" "$folder/corpus"
    # On a damaged file matio leaks, and asks for whatever memory a length states. Such requests are made to fail,
    # as they do on a small host.
    options=
    [ "$target" != mat ] || options=detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=256
    if (cd "$folder" && ASAN_OPTIONS=$options SPANSIM_FUZZ_TARGET=$target "$fuzzer" corpus \
        -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2000 -max_len=4096 2>log); then
        echo "$target: $(tail -n 1 "$folder/log")"
    else
        echo "$target: a finding; see $folder/log"
        status=1
    fi
done
exit $status
