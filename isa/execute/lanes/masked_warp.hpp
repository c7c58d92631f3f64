#pragma once

#include "isa/analysis/interval.hpp"
#include "isa/execute/lanes/lane_code.hpp"
#include "isa/execute/lanes/path_tree.hpp"
#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/execute/storage.hpp"

namespace spansim {

/// Runs consecutive instances of a kernel that loops or branches on data, one to a lane. A mask says which lanes
/// take the current branch. It checks every access, and one thread uses it.
class MaskedWarp {
public:
    /// Every array that the kernel uses must have fewer than 2^31 elements.
    MaskedWarp(const LaneCode& code, std::span<const ArrayInfo> arrays);

    /// The most instances that `execute` takes.
    std::int64_t width() const { return width_; }

    /// `memory` gives each array's first byte, by ArrayId. False if it stopped at an access out of bounds.
    bool execute(std::span<std::byte* const> memory, std::uint64_t first, std::int64_t count);

    /// By lane, the Path that its instance took in the latest `execute`.
    const PathTree::Node* nodes() const { return nodes_; }
    const PathTree& paths() const { return paths_; }

private:
    /// The lanes that run the current statement: those of `lanes` whose `mask` is not 0.
    struct Active {
        Word* mask;
        LaneSpan lanes;
    };

    Word* lanes(LaneRegister reg) const;
    /// While a loop's iterations take the lanes, a register of the instances.
    Word* outer_lanes(LaneRegister reg) const;
    void place_instances(std::uint64_t first, std::int64_t count);
    bool execute(const std::vector<LaneStatement>& statements, Active& active);
    void compute(Opcode opcode, Word* result, const Word* a, const Word* b, const Word* c, LaneSpan span) const;
    Active branch(const Active& active, const Word* test, bool wanted, Word* mask, bool chooses);
    void flush_outcomes();
    bool execute_condition(const LaneStatement& statement, const Active& active);
    bool execute_counted_loop(const LaneStatement& statement, const Active& active);
    bool execute_computed_loop(const LaneStatement& statement, const Active& active);
    bool execute_iterations_in_lanes(const LaneStatement& statement, const Active& active);
    bool execute_segments(const LaneStatement& statement, std::int64_t count);
    bool execute_body(const LaneStatement& loop, std::int64_t count);
    bool rows_in_bounds(const GatheredTerm& term) const;
    bool gather_terms(const GatheredTerm& term);
    bool move(const LaneStatement& statement, Word* result, const Active& active);
    const Word* evaluate(const Affine& affine, const Word* offset, LaneSpan span);
    bool in_bounds(const Affine& affine, const Word* offset, const Interval& offsets, std::int64_t extent,
                   const Active& active);

    const LaneCode& code_;
    std::span<const ArrayInfo> arrays_;
    std::span<std::byte* const> memory_;
    const Simd* simd_ = nullptr;
    std::int64_t width_;
    Buffer buffer_;
    /// A loop whose iterations take the lanes has a second set of registers.
    Word *registers_, *other_registers_;
    Word *spare_, *addresses_, *owners_, *outcomes_, *nodes_;
    Word* next_free_;  ///< a stack, for masks and loop bounds
    int pending_outcomes_ = 0;
    std::vector<Interval> indices_;  ///< by IndexId, bounds over the active lanes
    std::vector<LaneTerm> terms_;
    std::vector<LaneSegment> segment_room_;
    std::span<const LaneSegment> segments_;  ///< those whose iterations now have the lanes
    PathTree paths_;
};

}  // namespace spansim
