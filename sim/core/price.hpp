#pragma once

#include <span>
#include <vector>

#include "sim/core/core.hpp"

namespace spansim {

/// What one instance costs on ideal memory.
struct Price {
    Cycles duration = 0;
    Cycles waiting = 0;  ///< the cycles of `duration` in which a core that overlaps instructions issues nothing
    OpCounts ops;        ///< the instructions that the core issues

    std::uint64_t accesses() const { return checked_add(ops[Op::load], ops[Op::store]); }
};

/// Lowers a kernel for a core, with that core's own rules as the scheduler's model.
CoreProgram compile(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& settings);

Price price(const CoreProgram& program, const Path& path, const Core& core);

/// A recording on one kind of core: the code that it runs, and the price of each profile.
class PricedRecording {
public:
    /// The recording must outlive it. Profiles without a kernel must have passed `require_countable`.
    PricedRecording(const Recording& recording, const CoreSettings& settings);

    const CoreSettings& settings() const { return settings_; }
    const Core& core() const { return *core_; }
    const Price& price(ProfileId profile) const { return prices_[profile]; }
    /// By KernelId. They are compiled when first needed, since the course's core is priced from counts alone.
    std::span<const CoreProgram> programs();
    /// Whether any access of theirs has more than one lane.
    bool has_vector_accesses();
    /// See StreamSource.
    std::vector<Cycles> unlisted_cycles() const;

private:
    const Recording& recording_;
    CoreSettings settings_;
    std::unique_ptr<Core> core_;
    std::vector<CoreProgram> programs_;
    std::vector<Price> prices_;
};

}  // namespace spansim
