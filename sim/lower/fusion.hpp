#pragma once

#include <unordered_map>
#include <unordered_set>

#include "sim/lower/data_flow.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// The pairs of statements that a core runs as one instruction: a multiply and its add under core.fma, and an
/// integer compare and its branch unless core.loops is `compare`. The second must be the first one's only reader,
/// with no branch between them.
class Fusion {
public:
    Fusion(const KernelCode& kernel, const DataFlow& flow, const CoreSettings& core);

    /// The statement that is fused into this one, or null.
    const Statement* partner(const Statement& reader) const;
    /// Whether the statement needs no instruction, because it is fused into its reader.
    bool is_absorbed(const Statement& statement) const { return absorbed_.contains(&statement); }

private:
    void fuse_in(const Block& block, const DataFlow& flow, const CoreSettings& core);

    std::unordered_map<const Statement*, const Statement*> partners_;
    std::unordered_set<const Statement*> absorbed_;
};

}  // namespace spansim
