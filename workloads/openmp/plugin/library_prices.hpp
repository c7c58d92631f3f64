#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isa/code/operation.hpp"

namespace spansim::openmp {

struct LibraryPrice {
    /// What `ops` is paid for.
    enum class Each : std::uint8_t {
        call,
        word,           ///< 4 bytes of the call's third argument
        letter,         ///< of the string that is its last argument, with the NUL
        byte_compared,  ///< up to the first that differs
        word_sorted     ///< 4 bytes that a merge sort would move
    };

    OpCounts ops;
    Each each = Each::call;
    bool has_lock = false;  ///< it works on one state that all threads share
};

/// The price of a function of the C library or an LLVM intrinsic, such as "expf" or "llvm.fabs.f32".
std::optional<LibraryPrice> library_price(std::string_view name);

/// Whether a function reads or writes files, allocates, sleeps, or asks the time: what is taken to be no part of
/// the job, however long it takes.
bool is_routine(std::string_view name);
bool prints(std::string_view name);
bool frees(std::string_view name);
/// Of a function that allocates, the arguments whose product is the size; none for any other.
std::vector<unsigned> size_arguments(std::string_view name);

}  // namespace spansim::openmp
