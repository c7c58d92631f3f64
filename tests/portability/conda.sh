#!/usr/bin/env bash
# conda.sh FOLDER [fetch]: builds with conda-forge's newest compiler, libraries and LLVM, and runs the checks in
# configs/checks. Needs micromamba.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

prefix=$folder/packages
[ -d "$prefix" ] || micromamba create -q -y -p "$prefix" -c conda-forge \
    gcc gxx cmake ninja clang clangxx llvmdev llvm-openmp \
    fmt graphviz libboost-devel libdeflate libhwy libmatio libprotobuf libzip nlohmann_json onnx tbb-devel tomlplusplus zlib
stop_if_only_fetching
micromamba list -p "$prefix" | grep -E '^ *(gxx|fmt|graphviz|libmatio|llvmdev) '

export PATH=$prefix/bin:$PATH CC=gcc CXX=g++ LDFLAGS=-Wl,-rpath,$prefix/lib
cmake -S "$root" -B "$folder/build" -G Ninja --log-level=WARNING -DSPANSIM_TESTS=OFF \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS_RELEASE="${CXXFLAGS:--O2}"
cmake --build "$folder/build" -- -k 0
for suite in "$root"/configs/checks/*.toml; do "$folder/build/spansim" check "$suite"; done
