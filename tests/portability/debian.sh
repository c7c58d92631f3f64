#!/usr/bin/env bash
# debian.sh FOLDER [fetch]: runs the README's two commands on a freshly bootstrapped Debian 13, or on the release that
# DEBIAN_SUITE names. Needs root, mmdebstrap and rsync.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

system=$folder/system
[ -d "$system" ] || mmdebstrap --variant=apt "${DEBIAN_SUITE:-trixie}" "$system"

# The mounts end with the command, since it has a mount namespace of its own.
inside() {
    # shellcheck disable=SC2016
    unshare --mount sh -c 'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" && exec chroot "$0" "$@"' \
        "$system" env -i -C /spansim PATH=/usr/sbin:/usr/bin HOME=/root \
        CMAKE_BUILD_PARALLEL_LEVEL="$CMAKE_BUILD_PARALLEL_LEVEL" "$@"
}

rsync -rlp --checksum --delete --exclude=/.git --exclude='/build*/' "$root/" "$system/spansim"
inside apt-get update -qq
mapfile -t packages < <("$root/dev" packages)
inside apt-get install -y -qq --no-install-recommends --download-only "${packages[@]}"
stop_if_only_fetching

inside ./dev run mnist --cores 64
inside ./dev test
