#pragma once

// What the compiler's passes need to know about a kernel's registers and accesses.

#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

struct RegisterFacts {
    std::vector<const Statement*> writers;  ///< in the kernel's order
    std::uint32_t reads = 0;
    bool is_float = false;
    bool from_data = false;  ///< a loaded value can change it
};

struct IndexFacts {
    bool is_operand = false;  ///< an instruction reads it, so it needs a register of its own
    bool from_data = false;
};

struct DataFlow {
    DataFlow(const KernelCode& kernel, std::span<const ArrayInfo> arrays);

    bool from_data(const Operand& operand) const;

    std::vector<RegisterFacts> registers;
    std::vector<IndexFacts> indices;

private:
    bool spread_data(const Block& block, bool under_data);
};

/// Whether two accesses to one array move alike with every index, so that they stay a constant distance apart.
bool move_together(const Access& a, const Access& b);

/// Some consecutive elements, from `displacement` past the one that an access names.
struct ElementSpan {
    const Access& access;
    std::int64_t displacement = 0;
    std::int64_t count = 1;
};

/// Whether two spans may share an element when every index has the same value in both.
bool may_overlap(const ElementSpan& a, const ElementSpan& b);

}  // namespace spansim
