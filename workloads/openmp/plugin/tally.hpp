#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>

#include <map>

#include "workloads/openmp/plugin/hooks.hpp"

namespace spansim::openmp {

/// A function's Site and an operation. The Site is null within an iteration of a worksharing loop.
using Counter = std::pair<llvm::Constant*, unsigned>;
using Amounts = llvm::MapVector<Counter, std::uint64_t>;

/// Adds to a counter in memory.
void add_to_counter(Builder& builder, Hooks& hooks, Counter counter, llvm::Value* amount);

/// The first instruction of each block that a loop leaves to.
llvm::SmallVector<llvm::Instruction*> exits_of(const llvm::Loop& loop);

/// The counts of a loop and of those inside it, kept in local variables, which the optimiser holds in registers or
/// replaces by a product with the trip count. Nothing that the loop calls may read the counters.
class Tally {
public:
    /// `by_block` counts each block's runs, which takes fewer variables where there are few blocks.
    Tally(const llvm::Loop& loop, bool by_block) : loop_(&loop), by_block_(by_block) {}

    void add(Builder& builder, Counter counter, llvm::Value* amount);
    void add_block(Builder& builder, const Amounts& amounts);
    /// For a worksharing loop's block that runs once in every iteration.
    void add_to_every_iteration(const Amounts& amounts);

    /// Ends an ordinary loop: adds the totals to the counters as it is left.
    void flush_at_exits(Hooks& hooks) const;

    /// Ends a worksharing loop: compares each iteration's counts, at `end`, with those of the one before, and calls
    /// the run-time only when a run of equal iterations is over. It adds blocks that `loop` does not list.
    void report_runs(Hooks& hooks, llvm::Instruction* end) const;

    /// Whether a worksharing loop's iterations differ, but only in which of a few blocks they run once.
    bool has_few_paths() const;
    /// In place of `report_runs`, which would mispredict a branch wherever such iterations differ at random: writes
    /// a byte for each iteration's path, and calls the run-time when it has `most_paths` of them.
    void report_paths(Hooks& hooks, llvm::Instruction* end) const;

private:
    struct Variable {
        llvm::AllocaInst* address;
        Amounts weights;  ///< what each unit of it stands for
    };

    llvm::AllocaInst* zeroed_local() const;
    llvm::MapVector<Counter, llvm::Value*> totals(Builder& builder, const std::vector<Variable>& variables) const;

    const llvm::Loop* loop_;
    bool by_block_;
    std::vector<Variable> variables_;
    std::map<Counter, llvm::AllocaInst*> by_counter_;
    Amounts fixed_;
};

}  // namespace spansim::openmp
