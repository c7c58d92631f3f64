#include "workloads/openmp/plugin/library_prices.hpp"

#include <string>
#include <utility>
#include <vector>

namespace spansim::openmp {
namespace {

struct Entry {
    std::string_view names;  ///< apart by spaces; one that starts with a dot is only an intrinsic
    std::vector<std::pair<Op, std::uint64_t>> ops;
    bool per_word = false;
};

// docs/openmp.md gives this table. exp, log and log1p cost what the ISA's own do (isa/build/elementary.cpp); the
// other elementary functions are estimates for a range reduction and a polynomial in single precision.
const std::vector<Entry> table{
    {"sqrt", {{Op::fpsqrt, 1}}},
    {"fabs copysign", {{Op::fpmove, 1}}},
    {"fmax fmin .maxnum .minnum", {{Op::fpadd, 1}}},
    {"fma .fmuladd", {{Op::fpmult, 1}, {Op::fpadd, 1}}},
    {"floor ceil trunc round rint nearbyint", {{Op::convert, 2}}},
    {"lround llround lrint llrint", {{Op::convert, 1}}},
    {"fmod remainder", {{Op::fpdiv, 1}, {Op::convert, 2}, {Op::fpmult, 1}, {Op::fpadd, 1}}},
    {"hypot cabs", {{Op::fpmult, 2}, {Op::fpadd, 1}, {Op::fpsqrt, 1}}},
    {"ldexp scalbn frexp modf", {{Op::fpmove, 2}, {Op::fxadd, 3}}},
    {"exp exp2 expm1", {{Op::fpmult, 11}, {Op::fpadd, 13}, {Op::fpmove, 5}, {Op::fxadd, 2}}},
    {"log log2 log10",
     {{Op::fpmult, 8}, {Op::fpadd, 11}, {Op::fpdiv, 1}, {Op::fpmove, 2}, {Op::fxadd, 4}, {Op::convert, 1}}},
    {"log1p",
     {{Op::fpmult, 8}, {Op::fpadd, 15}, {Op::fpdiv, 2}, {Op::fpmove, 2}, {Op::fxadd, 4}, {Op::convert, 1}}},
    {"pow .powi cbrt",
     {{Op::fpmult, 20}, {Op::fpadd, 24}, {Op::fpdiv, 1}, {Op::fpmove, 7}, {Op::fxadd, 6}, {Op::convert, 1}}},
    {"sin cos", {{Op::fpmult, 9}, {Op::fpadd, 8}, {Op::fpmove, 2}, {Op::fxadd, 2}, {Op::convert, 2}}},
    {"tan atan atan2 sinh cosh tanh erf erfc",
     {{Op::fpmult, 10}, {Op::fpadd, 14}, {Op::fpdiv, 1}, {Op::fpmove, 2}, {Op::fxadd, 4}}},
    {"asin acos asinh acosh atanh",
     {{Op::fpmult, 9}, {Op::fpadd, 10}, {Op::fpdiv, 1}, {Op::fpsqrt, 1}, {Op::fpmove, 2}}},
    {"__divsc3 __divdc3", {{Op::fpmult, 6}, {Op::fpadd, 3}, {Op::fpdiv, 2}}},
    {"abs labs llabs .smax .smin .umax .umin .sadd .uadd .ssub .usub", {{Op::fxadd, 2}}},
    {".smul .umul", {{Op::fxmult, 1}, {Op::fxadd, 1}}},
    {".ctpop .ctlz .cttz .bswap .bitreverse .fshl .fshr", {{Op::fxadd, 1}}},
    {"memcpy memmove", {{Op::load, 1}, {Op::store, 1}}, true},
    {"memset", {{Op::store, 1}}, true},
};

/// Intrinsics that are hints or bookkeeping.
const Entry no_cost{
    "dbg lifetime invariant assume expect experimental annotation var ptr launder strip objectsize is "
    "stacksave stackrestore va_start va_end va_copy prefetch trap donothing eh",
    {}};

bool lists(const Entry& entry, std::string_view name) {
    const auto spaced = [](std::string_view text) { return ' ' + std::string(text) + ' '; };
    return spaced(entry.names).find(spaced(name)) != std::string::npos;
}

std::optional<LibraryPrice> find(std::string_view name) {
    for (const Entry& entry : table) {
        if (!lists(entry, name)) continue;
        LibraryPrice price{{}, entry.per_word};
        for (const auto& [op, count] : entry.ops) price.ops[op] = count;
        return price;
    }
    return std::nullopt;
}

}  // namespace

std::optional<LibraryPrice> library_price(std::string_view name) {
    if (constexpr std::string_view prefix = "llvm."; name.starts_with(prefix)) {
        name.remove_prefix(prefix.size());
        name = name.substr(0, name.find('.'));
        if (lists(no_cost, name)) return LibraryPrice{};
        const auto price = find(name);
        return price ? price : find('.' + std::string(name));
    }
    if (const auto price = find(name)) return price;
    if (name.ends_with('f') || name.ends_with('l')) return find(name.substr(0, name.size() - 1));
    return std::nullopt;
}

}  // namespace spansim::openmp
