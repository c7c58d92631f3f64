#!/bin/bash
# newcomer.sh deb|fetch SOURCE BUILD: gets spansim as a new user would, in a folder outside the checkout, and follows
# docs/tutorial.md with the files and commands that the page itself shows.
set -euo pipefail
way=$1 source=$2 build=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

skip() { echo "SKIPPED: $1" && exit 77; }

# block LANGUAGE N: the tutorial's Nth code block in that language.
block() {
    awk -v fence="\`\`\`$1" -v wanted="$2" \
        '/^```/ { inside = $0 == fence && ++seen == wanted; next } inside' "$source/docs/tutorial.md"
}

from_deb() {
    command -v dpkg-shlibdeps >/dev/null || skip "making a .deb needs dpkg-dev"
    cpack --config "$build/CPackConfig.cmake" -B "$scratch/package"
    dpkg-deb -x "$scratch"/package/spansim_*.deb "$scratch/root"
    dpkg-deb --field "$scratch"/package/spansim_*.deb Depends | grep 'libtbb-dev.*libstdc++'
    zgrep -q '^\.TH' "$scratch/root/usr/share/man/man1/spansim.1.gz"
    bash -c '. "$1" && complete -p spansim' _ "$scratch/root/usr/share/bash-completion/completions/spansim"
    if grep -rF -e "\"$source" -e ";$source" -e " $source" "$scratch/root" --include='*.cmake'; then return 1; fi
    export CMAKE_PREFIX_PATH=$scratch/root/usr
    spansim=$scratch/root/usr/bin/spansim
    # Each of these lives in a module, which the command must find where it was installed.
    for workload in cnn graph onnx openmp; do "$spansim" run "$workload" --help >/dev/null; done

    cmake -S "$source/tests/package/release_0_1" -B "$scratch/release_0_1"
    cmake --build "$scratch/release_0_1"
    ctest --test-dir "$scratch/release_0_1" --output-on-failure --no-tests=error
}

from_git() {
    # A copy, so that what is tested is the tree as it stands, committed or not.
    git -C "$source" rev-parse 2>/dev/null || skip "the sources are not a git checkout"
    git init -q -b main "$scratch/origin"
    git -C "$source" --git-dir="$scratch/origin/.git" --work-tree=. add -A
    git -C "$scratch/origin" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm copy
    block cmake 2 | sed "s|SPANSIM_URL|file://$scratch/origin|" >fetch.cmake
    sed -i -e '/find_package(spansim/{r fetch.cmake' -e 'd}' CMakeLists.txt
    # Unoptimised, which builds fastest.
    export CMAKE_BUILD_TYPE=None
    spansim=$PWD/build/_deps/spansim-build/spansim
}

mkdir "$scratch/my project"
cd "$scratch/my project"
block cmake 1 >CMakeLists.txt
block cpp 1 >blur.cpp
if [ "$way" = deb ]; then from_deb; else from_git; fi

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} CMAKE_EXPORT_COMPILE_COMMANDS=ON
for step in 1 2 3 4; do block console "$step"; done | sed -n 's/^\$ //p' | grep -E '^(cmake -B|cmake --build|build/)' >commands.sh
# The modules would double the time of this build, and the tutorial uses none.
[ "$way" = deb ] || sed -i 's/^cmake --build build$/& --target blur spansim_executable/' commands.sh
bash -ex commands.sh >output.txt || { cat output.txt && exit 1; }
grep -q 'ffp-contract=off.*blur.cpp' build/compile_commands.json
grep -q '<svg' speedup.html
# Each line of output that the page shows was printed, spacing aside.
if block text 1 | tr -s ' ' | grep -vxFf <(tr -s ' ' <output.txt); then exit 1; fi

"$spansim" --version
"$spansim" run mnist --machine rc64-like --json | grep '"tp"'
