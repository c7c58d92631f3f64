#!/usr/bin/env bash
# aarch64.sh FOLDER [fetch]: cross-builds for AArch64 against this Debian release's libraries, and runs the built-in
# checks under QEMU. Needs mmdebstrap, g++-aarch64-linux-gnu and qemu-user.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

sysroot=$folder/sysroot
if [ ! -d "$sysroot" ]; then
    libraries=$("$root/dev" packages | grep -- '-dev$' | paste -sd,)
    mmdebstrap --variant=extract --architectures=arm64 --include="libc6-dev,libstdc++6,$libraries" \
        "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$sysroot"
    # An absolute link would lead out of the sysroot.
    find "$sysroot" -lname '/*' | while read -r link; do ln -sfn "$sysroot$(readlink "$link")" "$link"; done
fi
stop_if_only_fetching

cmake -S "$root" -B "$folder/build" -G Ninja --log-level=WARNING -DSPANSIM_TESTS=OFF -DSPANSIM_INSTALL=OFF \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$sysroot" \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DCMAKE_CXX_FLAGS_RELEASE="${CXXFLAGS:--O2}" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY
cmake --build "$folder/build" --target spansim_program -- -k 0
qemu-aarch64 -L "$sysroot" "$folder/build/spansim" check "$root/configs/checks/builtin.toml"
