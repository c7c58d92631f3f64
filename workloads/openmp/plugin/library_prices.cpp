#include "workloads/openmp/plugin/library_prices.hpp"

#include <string>
#include <utility>
#include <vector>

#include "workloads/openmp/plugin/hooks.hpp"

namespace spansim::openmp {
namespace {

using Each = LibraryPrice::Each;

struct Entry {
    std::string_view names;  ///< apart by spaces; one that starts with a dot is only an intrinsic
    std::vector<std::pair<Op, std::uint64_t>> ops;
    LibraryPrice::Each each = LibraryPrice::Each::call;
    bool has_lock = false;
};

// docs/openmp-costs.md gives this table. exp, log and log1p cost what the ISA's own do (isa/build/elementary.cpp);
// the other elementary functions are estimates for a range reduction and a polynomial in single precision. From
// `rand` on, the entries are estimates for the usual algorithms.
const std::vector<Entry> table{
    {"sqrt", {{Op::fpsqrt, 1}}},
    {"fabs copysign", {{Op::fpmove, 1}}},
    {"fmax fmin .maxnum .minnum", {{Op::fpadd, 1}}},
    {"fma .fmuladd", {{Op::fpmult, 1}, {Op::fpadd, 1}}},
    {"floor ceil trunc round roundeven rint nearbyint", {{Op::convert, 2}}},
    {"lround llround lrint llrint", {{Op::convert, 1}}},
    {"fmod remainder", {{Op::fpdiv, 1}, {Op::convert, 2}, {Op::fpmult, 1}, {Op::fpadd, 1}}},
    {"hypot cabs", {{Op::fpmult, 2}, {Op::fpadd, 1}, {Op::fpsqrt, 1}}},
    {"ldexp scalbn frexp modf", {{Op::fpmove, 2}, {Op::fxadd, 3}}},
    {"exp exp2 exp10 expm1", {{Op::fpmult, 11}, {Op::fpadd, 13}, {Op::fpmove, 5}, {Op::fxadd, 2}}},
    {"log log2 log10",
     {{Op::fpmult, 8}, {Op::fpadd, 11}, {Op::fpdiv, 1}, {Op::fpmove, 2}, {Op::fxadd, 4}, {Op::convert, 1}}},
    {"log1p",
     {{Op::fpmult, 8}, {Op::fpadd, 15}, {Op::fpdiv, 2}, {Op::fpmove, 2}, {Op::fxadd, 4}, {Op::convert, 1}}},
    {"pow .powi cbrt tgamma lgamma cexp clog csqrt",
     {{Op::fpmult, 20}, {Op::fpadd, 24}, {Op::fpdiv, 1}, {Op::fpmove, 7}, {Op::fxadd, 6}, {Op::convert, 1}}},
    {"sin cos", {{Op::fpmult, 9}, {Op::fpadd, 8}, {Op::fpmove, 2}, {Op::fxadd, 2}, {Op::convert, 2}}},
    {"tan atan atan2 carg sinh cosh tanh erf erfc",
     {{Op::fpmult, 10}, {Op::fpadd, 14}, {Op::fpdiv, 1}, {Op::fpmove, 2}, {Op::fxadd, 4}}},
    {"asin acos asinh acosh atanh",
     {{Op::fpmult, 9}, {Op::fpadd, 10}, {Op::fpdiv, 1}, {Op::fpsqrt, 1}, {Op::fpmove, 2}}},
    {"__divsc3 __divdc3", {{Op::fpmult, 6}, {Op::fpadd, 3}, {Op::fpdiv, 2}}},
    {"abs labs llabs .smax .smin .umax .umin .sadd .uadd .ssub .usub .scmp .ucmp", {{Op::fxadd, 2}}},
    {".smul .umul", {{Op::fxmult, 1}, {Op::fxadd, 1}}},
    {".ctpop .ctlz .cttz .bswap .bitreverse .fshl .fshr", {{Op::fxadd, 1}}},
    {"memcpy memmove", {{Op::load, 1}, {Op::store, 1}}, Each::word},
    {"memset", {{Op::store, 1}}, Each::word},
    {"rand random lrand48 mrand48 drand48",
     {{Op::load, 6}, {Op::store, 4}, {Op::fxadd, 6}, {Op::branch, 4}},
     Each::call,
     true},
    {"rand_r random_r erand48 nrand48 jrand48 drand48_r lrand48_r",
     {{Op::load, 1}, {Op::store, 1}, {Op::fxmult, 3}, {Op::fxadd, 10}, {Op::branch, 2}}},
    {"strlen", {{Op::load, 1}, {Op::fxadd, 2}, {Op::branch, 1}}, Each::letter},
    {"strcpy", {{Op::load, 1}, {Op::store, 1}, {Op::fxadd, 2}, {Op::branch, 1}}, Each::letter},
    {"strcmp strncmp memcmp bcmp", {{Op::load, 2}, {Op::fxadd, 3}, {Op::branch, 2}}, Each::byte_compared},
    {"qsort", {{Op::load, 1}, {Op::store, 1}, {Op::fxadd, 3}, {Op::branch, 2}}, Each::word_sorted},
    {"tolower toupper isalpha isalnum isdigit isspace islower isupper ispunct",
     {{Op::load, 1}, {Op::fxadd, 1}, {Op::branch, 2}}},
    // The parts of C++'s containers that are not in their headers. The first hashes a short string.
    {"_ZSt11_Hash_bytesPKvmm", {{Op::load, 4}, {Op::fxmult, 6}, {Op::fxadd, 16}, {Op::branch, 6}}},
    {"_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base "
     "_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base",
     {{Op::load, 3}, {Op::fxadd, 3}, {Op::branch, 5}}},
    {"_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_ "
     "_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_",
     {{Op::load, 10}, {Op::store, 10}, {Op::fxadd, 8}, {Op::branch, 10}}},
    {"_ZNSt8__detail15_List_node_base7_M_hookEPS0_ _ZNSt8__detail15_List_node_base9_M_unhookEv",
     {{Op::load, 2}, {Op::store, 3}, {Op::branch, 2}}},
};

/// Intrinsics that are hints or bookkeeping.
const Entry no_cost{
    "dbg lifetime invariant assume expect experimental annotation var ptr launder strip objectsize is "
    "stacksave stackrestore va_start va_end va_copy prefetch trap donothing eh threadlocal fake",
    {}};

bool lists(const Entry& entry, std::string_view name) {
    const auto spaced = [](std::string_view text) { return ' ' + std::string(text) + ' '; };
    return spaced(entry.names).find(spaced(name)) != std::string::npos;
}

std::optional<LibraryPrice> find(std::string_view name) {
    for (const Entry& entry : table) {
        if (!lists(entry, name)) continue;
        LibraryPrice price{{}, entry.each, entry.has_lock};
        for (const auto& [op, count] : entry.ops) price.ops[op] = count;
        return price;
    }
    return std::nullopt;
}

}  // namespace

std::optional<LibraryPrice> library_price(std::string_view name) {
    if (name.empty()) return std::nullopt;
    if (name.starts_with("llvm.is.fpclass")) return find("fmax");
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

bool prints(std::string_view name) {
    return name.find("printf") != std::string_view::npos ||
           starts_with_any(name, {"_ZNSo", "_ZStls", "_ZSt16__ostream_insert"});
}

bool frees(std::string_view name) {
    return is_one_of(name, {"free", "realloc", "omp_free"}) || starts_with_any(name, {"_ZdlPv", "_ZdaPv"});
}

std::vector<unsigned> size_arguments(std::string_view name) {
    if (is_one_of(name, {"malloc", "valloc", "omp_alloc"}) || starts_with_any(name, {"_Znwm", "_Znam"})) return {0};
    if (is_one_of(name, {"realloc", "aligned_alloc", "memalign", "omp_aligned_alloc"})) return {1};
    if (is_one_of(name, {"calloc", "omp_calloc"})) return {0, 1};
    if (name == "posix_memalign") return {2};
    return {};
}

bool is_routine(std::string_view name) {
    static const Entry routines{
        "puts fputs putc fputc putchar perror fflush fopen fdopen freopen fclose fread fwrite fseek ftell rewind "
        "fgets "
        "fgetc getc getchar getline getdelim ungetc feof ferror setvbuf open close read write pread pwrite lseek "
        "stat "
        "fstat mmap munmap system popen pclose atoi atol atoll atof strtol strtoll strtoul strtoull strtod strtof "
        "strtok "
        "getenv getopt getopt_long time clock times clock_gettime gettimeofday getrusage localtime strftime sleep "
        "usleep "
        "nanosleep sched_yield sysconf uname exit abort srand srandom srand48",
        {}};
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    return prints(name) || frees(name) || !size_arguments(name).empty() ||
           (!name.empty() && lists(routines, name)) ||
           starts_with_any(name, {"omp_", "__cxa_", "__isoc", "_ZNSi", "_ZStrs", "_ZSt7getline", "_ZSt4endl"}) ||
           has("scanf") ||
           (name.starts_with("_Z") && (has("stream") || has("filebuf") || has("ios") || has("chrono") ||
                                       has("locale") || has("basic_file") || has("random_device")));
}

}  // namespace spansim::openmp
