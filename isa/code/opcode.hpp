#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "isa/code/operation.hpp"

namespace spansim {

/// A register's contents: an IEEE single or a two's-complement integer.
using Word = std::uint32_t;

enum class Opcode : std::uint8_t {
    fadd,
    fsub,
    fmul,
    fdiv,
    fsqrt,
    fmax,
    fmin,
    fneg,
    fabs,
    fmove,
    fselect,
    flt,
    fle,
    feq,
    fne,
    iadd,
    isub,
    imul,
    idiv,
    irem,
    iand,
    ior,
    ixor,
    ishl,
    ishr,
    imax,
    imin,
    imove,
    iselect,
    ilt,
    ile,
    ieq,
    ine,
    to_float,
    to_int,
    to_nearest_int,
    float_bits,
    from_bits,
    load,
    store
};

struct OpcodeInfo {
    Opcode opcode;
    std::string_view mnemonic;
    Op op;
    /// A letter an operand: 'f' float, 'i' integer, 'm' the accessed array's type.
    std::string_view operands;
    /// The result, from the operands. Null for loads and stores.
    Word (*compute)(Word, Word, Word);
};

namespace meaning {

// f and i read a word as a float and as an integer; w makes a word.
constexpr float f(Word word) { return std::bit_cast<float>(word); }
constexpr std::int32_t i(Word word) { return static_cast<std::int32_t>(word); }
constexpr Word w(float value) { return std::bit_cast<Word>(value); }
constexpr Word w(std::int32_t value) { return static_cast<Word>(value); }
constexpr Word w(bool value) { return value ? 1 : 0; }

inline constexpr Word sign_bit = 0x80000000;

/// Toward zero, saturating; NaN gives 0.
constexpr Word truncated(float x) {
    if (x >= 0x1p31F) return sign_bit - 1;
    if (x > -0x1p31F) return w(static_cast<std::int32_t>(x));
    return x < 0 ? sign_bit : 0;
}

/// To the nearest whole number, a tie to the even one. From 2^23 on, every float is whole.
constexpr float nearest(float x) {
    const float rounder = x < 0 ? -0x1p23F : 0x1p23F;
    return f(w(x) & ~sign_bit) < 0x1p23F ? x + rounder - rounder : x;
}

/// Division never traps. As on RISC-V, x / 0 = -1, x % 0 = x, and the one overflow wraps.
constexpr Word quotient(Word a, Word b) { return b == 0 ? ~Word{0} : i(b) == -1 ? 0 - a : w(i(a) / i(b)); }

/// Hosts disagree on a NaN's sign and payload, so a kernel sees one pattern for all.
constexpr Word canonical(Word a) { return (a & ~sign_bit) > 0x7f800000 ? 0x7fc00000 : a; }

// clang-format off
/// In the order of `Opcode`. Both interpreters take an instruction's meaning from here.
/// fmax and fmin give their first operand on a tie or a NaN.
inline constexpr std::array table{
    OpcodeInfo{Opcode::fadd, "fadd", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) + f(b)); }},
    OpcodeInfo{Opcode::fsub, "fsub", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) - f(b)); }},
    OpcodeInfo{Opcode::fmul, "fmul", Op::fpmult, "ff", [](Word a, Word b, Word) { return w(f(a) * f(b)); }},
    OpcodeInfo{Opcode::fdiv, "fdiv", Op::fpdiv, "ff", [](Word a, Word b, Word) { return w(f(a) / f(b)); }},
    OpcodeInfo{Opcode::fsqrt, "fsqrt", Op::fpsqrt, "f", [](Word a, Word, Word) { return w(std::sqrt(f(a))); }},
    OpcodeInfo{Opcode::fmax, "fmax", Op::fpadd, "ff", [](Word a, Word b, Word) { return f(a) < f(b) ? b : a; }},
    OpcodeInfo{Opcode::fmin, "fmin", Op::fpadd, "ff", [](Word a, Word b, Word) { return f(b) < f(a) ? b : a; }},
    OpcodeInfo{Opcode::fneg, "fneg", Op::fpmove, "f", [](Word a, Word, Word) { return a ^ sign_bit; }},
    OpcodeInfo{Opcode::fabs, "fabs", Op::fpmove, "f", [](Word a, Word, Word) { return a & ~sign_bit; }},
    OpcodeInfo{Opcode::fmove, "fmove", Op::fpmove, "f", [](Word a, Word, Word) { return a; }},
    OpcodeInfo{Opcode::fselect, "fselect", Op::fpmove, "iff", [](Word a, Word b, Word c) { return a != 0 ? b : c; }},
    OpcodeInfo{Opcode::flt, "flt", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) < f(b)); }},
    OpcodeInfo{Opcode::fle, "fle", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) <= f(b)); }},
    OpcodeInfo{Opcode::feq, "feq", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) == f(b)); }},
    OpcodeInfo{Opcode::fne, "fne", Op::fpadd, "ff", [](Word a, Word b, Word) { return w(f(a) != f(b)); }},
    OpcodeInfo{Opcode::iadd, "add", Op::fxadd, "ii", [](Word a, Word b, Word) { return a + b; }},
    OpcodeInfo{Opcode::isub, "sub", Op::fxadd, "ii", [](Word a, Word b, Word) { return a - b; }},
    OpcodeInfo{Opcode::imul, "mul", Op::fxmult, "ii", [](Word a, Word b, Word) { return a * b; }},
    OpcodeInfo{Opcode::idiv, "div", Op::fxdiv, "ii", [](Word a, Word b, Word) { return quotient(a, b); }},
    OpcodeInfo{Opcode::irem, "rem", Op::fxdiv, "ii", [](Word a, Word b, Word) { return a - quotient(a, b) * b; }},
    OpcodeInfo{Opcode::iand, "and", Op::fxadd, "ii", [](Word a, Word b, Word) { return a & b; }},
    OpcodeInfo{Opcode::ior, "or", Op::fxadd, "ii", [](Word a, Word b, Word) { return a | b; }},
    OpcodeInfo{Opcode::ixor, "xor", Op::fxadd, "ii", [](Word a, Word b, Word) { return a ^ b; }},
    OpcodeInfo{Opcode::ishl, "shl", Op::fxadd, "ii", [](Word a, Word b, Word) { return a << (b & 31); }},
    OpcodeInfo{Opcode::ishr, "shr", Op::fxadd, "ii", [](Word a, Word b, Word) { return w(i(a) >> (b & 31)); }},
    OpcodeInfo{Opcode::imax, "max", Op::fxadd, "ii", [](Word a, Word b, Word) { return i(a) < i(b) ? b : a; }},
    OpcodeInfo{Opcode::imin, "min", Op::fxadd, "ii", [](Word a, Word b, Word) { return i(b) < i(a) ? b : a; }},
    OpcodeInfo{Opcode::imove, "move", Op::fxadd, "i", [](Word a, Word, Word) { return a; }},
    OpcodeInfo{Opcode::iselect, "select", Op::fxadd, "iii", [](Word a, Word b, Word c) { return a != 0 ? b : c; }},
    OpcodeInfo{Opcode::ilt, "lt", Op::fxadd, "ii", [](Word a, Word b, Word) { return w(i(a) < i(b)); }},
    OpcodeInfo{Opcode::ile, "le", Op::fxadd, "ii", [](Word a, Word b, Word) { return w(i(a) <= i(b)); }},
    OpcodeInfo{Opcode::ieq, "eq", Op::fxadd, "ii", [](Word a, Word b, Word) { return w(a == b); }},
    OpcodeInfo{Opcode::ine, "ne", Op::fxadd, "ii", [](Word a, Word b, Word) { return w(a != b); }},
    OpcodeInfo{Opcode::to_float, "to_float", Op::convert, "i", [](Word a, Word, Word) { return w(static_cast<float>(i(a))); }},
    OpcodeInfo{Opcode::to_int, "to_int", Op::convert, "f", [](Word a, Word, Word) { return truncated(f(a)); }},
    OpcodeInfo{Opcode::to_nearest_int, "to_nearest_int", Op::convert, "f", [](Word a, Word, Word) { return truncated(nearest(f(a))); }},
    OpcodeInfo{Opcode::float_bits, "float_bits", Op::fpmove, "f", [](Word a, Word, Word) { return canonical(a); }},
    OpcodeInfo{Opcode::from_bits, "from_bits", Op::fpmove, "i", [](Word a, Word, Word) { return a; }},
    OpcodeInfo{Opcode::load, "load", Op::load, "", nullptr},
    OpcodeInfo{Opcode::store, "store", Op::store, "m", nullptr},
};
// clang-format on

}  // namespace meaning

constexpr const OpcodeInfo& info(Opcode opcode) { return meaning::table[static_cast<std::size_t>(opcode)]; }

}  // namespace spansim
