#!/bin/bash
# The exact engine against qemu-riscv64, which has no timing model, and the fast engine against the exact one.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

rows=50000
cols=784
matvec=("$spansim" run matvec --rows "$rows" --cols "$cols" --timing-only --threads 1 --engine exact
    --cores 64 --set memory.banks=256)
# Both sides run seven instructions for each element of the matrix.
millions=$((rows * cols * 7 / 1000000))

riscv64-linux-gnu-gcc -O2 -static "$bench/matvec_riscv.c" -o "$scratch/matvec"
qemu=$(seconds 5 qemu-riscv64 "$scratch/matvec" "$rows" "$cols")
echo "qemu-riscv64: $(ratio "$millions" "$qemu") million instructions a second"

# against_qemu NAME TARGET OPTION...
against_qemu() {
    local ours
    ours=$(seconds 3 "${matvec[@]}" "${@:3}")
    against "$1: $(ratio "$millions" "$ours") million a second, over qemu's" "$(ratio "$qemu" "$ours")" '>=' "$2"
}
against_qemu "serial cores" 3
against_qemu "inorder cores" 2 --set core.pipeline=inorder
against_qemu "serial cores, butterfly2" 1.5 --set memory.network=butterfly2
against "exact time with off-chip memory / without" \
    "$(ratio "$(seconds 3 "${matvec[@]}" --set memory.size=4MiB)" "$(seconds 3 "${matvec[@]}")")" '<=' 1.5

step=("$spansim" run cnn --net kimcnn --machine rc64-like --timing-only --threads 1)
exact=$(seconds 1 "${step[@]}" --engine exact)
fast=$(seconds 3 "${step[@]}")
against "a kimcnn step on rc64-like, fast engine, seconds" "$fast" '<' 1
against "the exact engine's $exact s / that" "$(ratio "$exact" "$fast")" '>=' 50
against "time of 1,000 epochs / time of one" "$(ratio "$(seconds 3 "${step[@]}" --epochs 1000)" "$fast")" '<=' 1.2
