#pragma once

#include <cstdint>

#include "isa/code/code.hpp"

namespace spansim {

/// A load or store, as memory sees it. A core has at most one at a time.
struct Request {
    std::uint64_t address = 0;  ///< of its first byte
    ArrayId array = 0;          ///< only for statistics
    std::uint16_t core = 0;
    std::uint8_t more_bytes = 0;  ///< its size less one
    bool writes : 1 = false;
    /// Whether data decides its address, or a branch just before it, so that nothing can fetch it ahead of time.
    bool unforeseen : 1 = false;
    bool has_waited : 1 = false;  ///< whether memory has already made this request wait

    std::uint64_t last_address() const { return address + more_bytes; }
};

}  // namespace spansim
