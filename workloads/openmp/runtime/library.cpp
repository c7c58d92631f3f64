// Calls into libraries. What one with no price did is unknown, so the host's clock judges whether it matters.

#include "workloads/openmp/runtime/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>

namespace spansim::openmp {
namespace {

/// Reading the clock costs more than many calls do, so after a function's first calls only a sample is timed.
constexpr std::uint64_t calls_all_timed = 64, sampling_period = 251;

constexpr double real_share = 0.1, nanoseconds_an_operation = 0.5;
// Less than this can be a first call's page faults. The C and C++ libraries have no short calls that do much.
constexpr double least_nanoseconds = 100e3, least_standard_nanoseconds = 5e6;

const Site* timed_site = nullptr;
std::uint64_t call_start = 0, clock_cost = 0;

std::uint64_t processor_time() {
    timespec now{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

bool in_standard_library(const void* function) {
    Dl_info object{};
    if (dladdr(function, &object) == 0) return false;
    constexpr std::array names{"/libc.so", "/libm.so", "/libstdc++.so", "/libgcc_s.so"};
    return std::ranges::any_of(names,
                               [&](const char* name) { return std::strstr(object.dli_fname, name) != nullptr; });
}

}  // namespace

void judge_library_calls(const Trace& trace) {
    std::vector<std::pair<double, std::string>> heavy;
    double uncounted = 0;
    for (const Site& site : sites()) {
        const auto time = static_cast<double>(site.nanoseconds);
        if (time < least_nanoseconds || (time < least_standard_nanoseconds && in_standard_library(site.address)))
            continue;
        uncounted += time;
        heavy.emplace_back(-time, site.name);
    }
    if (heavy.empty()) return;
    const double share = uncounted / (uncounted + trace.operations() * nanoseconds_an_operation);
    if (share < real_share) return;
    std::ranges::sort(heavy);
    std::string names;
    for (const auto& function : heavy)
        if (const std::string name = "`" + function.second + "`"; names.find(name) == std::string::npos)
            names += (names.empty() ? "" : ", ") + name;
    log_failure(
        Failure::refusal,
        "no speed-up can be given: about " + std::to_string(std::lround(share * 10) * 10) +
            "% of the run went to " + names +
            ", whose operations cannot be counted. Give the source of that code, or leave it out with --only");
}

}  // namespace spansim::openmp

using spansim::openmp::Site;

extern "C" {

void __spansim_library_begin(Site* site) {
    using namespace spansim::openmp;
    if (site->function != nullptr || __spansim_counting == 0) return;
    if (++site->calls > calls_all_timed && site->calls % sampling_period != 0) return;
    timed_site = site;
    const std::uint64_t before = processor_time();
    call_start = processor_time();
    clock_cost = call_start - before;
}

void __spansim_library_end(Site* site) {
    using namespace spansim::openmp;
    if (timed_site != site) return;
    timed_site = nullptr;
    const std::uint64_t time = processor_time() - call_start;
    site->nanoseconds +=
        (time - std::min(time, clock_cost)) * (site->calls > calls_all_timed ? sampling_period : 1);
}

/// The bytes that a comparison looks at. That of `strings` also ends at a NUL.
std::uint64_t __spansim_bytes_compared(const char* a, const char* b, std::uint64_t most, std::uint64_t strings) {
    for (std::uint64_t i = 0; i < most; ++i)
        if (a[i] != b[i] || (strings != 0 && a[i] == '\0')) return i + 1;
    return most;
}

/// The bytes that a merge sort moves.
std::uint64_t __spansim_bytes_sorted(std::uint64_t items, std::uint64_t size) {
    return items < 2 ? 0 : items * std::bit_width(items - 1) * size;
}

}  // extern "C"
