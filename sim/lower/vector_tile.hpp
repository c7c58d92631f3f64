#pragma once

#include <unordered_map>

#include "sim/lower/data_flow.hpp"

namespace spansim {

/// Vectorises tiles: like statements that compute consecutive outputs become one instruction. The search starts at
/// consecutive stores, and succeeds if all that feeds them is alike, with loads that are consecutive or the same.
/// Statements of loops that `vectorise_loop` takes are left alone.
class VectorTiles {
public:
    VectorTiles(const KernelCode& kernel, const DataFlow& flow, std::span<const ArrayInfo> arrays,
                std::uint64_t simd);

    /// What runs at a statement's place: `lanes` lanes, of which `first` is the first. A vector instruction stands
    /// at the last of its statements, and the others have no lanes.
    struct Replacement {
        const Statement* first = nullptr;
        std::uint32_t lanes = 1;
    };
    Replacement replacement(const Statement& statement) const;

    /// The register that holds this one as a lane; itself if it is no lane.
    Register holder(Register reg) const;

private:
    /// Statements by lane.
    using Pack = std::vector<const Statement*>;

    void note_blocks(const Block& block);
    void pack_stores_of(const Block& block);
    bool try_stores(const Pack& stores);
    bool pack(const Pack& statements);
    bool pack_operand(const Pack& statements, std::size_t place);
    bool accesses_allow(const Pack& statements) const;

    const DataFlow& flow_;
    std::span<const ArrayInfo> arrays_;
    std::uint64_t simd_;
    std::unordered_map<const Statement*, const Block*> blocks_;  ///< of the statements that may be packed
    std::vector<Pack> packs_;
    std::unordered_map<const Statement*, std::size_t> pack_of_;
};

}  // namespace spansim
