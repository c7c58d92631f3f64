#pragma once

// The plug-in's stages, in the order in which plugin.cpp runs them. markers.hpp has those of the race check.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/LoopInfo.h>

#include "workloads/openmp/plugin/hooks.hpp"

namespace spansim::openmp {

/// Ends each iteration of a worksharing loop until counters are inserted. Its arguments are the loop's Site,
/// Schedule, chunk and last iteration, and whether an iteration pays `loop_overhead`.
inline constexpr const char* iteration_marker = "__spansim_iteration_marker";
/// Stands between OpenMP's index arithmetic and the program's loop variables, and gives its argument.
inline constexpr const char* index_marker = "__spansim_index";

/// Metadata on an instruction of OpenMP's own. It is free, and so is what is computed only for it.
inline constexpr const char* scaffold_tag = "spansim.scaffold";
/// Metadata on the test of a counted loop; its operand is the loop's depth.
inline constexpr const char* counted_tag = "spansim.counted";
/// Metadata on the latch of a loop that runs one row of a nest with `collapse(2)`.
inline constexpr const char* row_tag = "spansim.row";

inline void tag_as_scaffold(llvm::Instruction& instruction) {
    instruction.setMetadata(scaffold_tag, llvm::MDNode::get(instruction.getContext(), {}));
}

/// Metadata that holds a number.
void set_tag(llvm::Instruction& instruction, const char* tag, std::uint32_t number);
std::optional<std::uint32_t> tag_of(const llvm::Instruction& instruction, const char* tag);

// ---- On clang's own output ----

/// Marks the iterations and indices of worksharing loops.
void mark_loops(llvm::Function& function, Hooks& hooks);

/// How a region's threads are run: see runtime/team.hpp.
enum class Threads : std::uint8_t { one_for_all, forked, replayed };

struct Teams {
    llvm::DenseMap<const llvm::Function*, Threads> regions;  ///< by body
    llvm::StringSet<> observers;  ///< functions that read what another thread may change meanwhile

    /// Whether a function's constructs are sure to run on one thread that stands for all.
    bool is_one_for_all(const llvm::Function& function) const {
        const auto region = regions.find(&function);
        return region != regions.end() && region->second == Threads::one_for_all;
    }
};

/// Decides that for each region. Loops and accesses must have been marked.
Teams choose_teams(llvm::Module& module, Hooks& hooks);

/// Has worksharing loops run whole, or else ask the run-time for their chunks.
void lower_loops(llvm::Function& function, Hooks& hooks, bool whole);
/// Makes tasks and most regions direct calls, and replaces the other calls to libomp.
void lower_constructs(llvm::Function& function, Hooks& hooks, const Teams& teams);

// ---- After inlining ----

/// Tags the test of each counted loop, so that the copy which rotation puts before the loop is free.
void tag_counted_loops(llvm::Function& function);

/// Tells the run-time of atomics, of loops that may be waiting, and of questions about the team whose answers
/// matter.
void watch_threads(llvm::Module& module, Hooks& hooks, const Teams& teams);

struct Charge {
    OpCounts ops;
    llvm::Value* bytes = nullptr;  ///< if set, `ops` is paid for every `unit` of them
    std::uint64_t unit = 1;
};
using Charges = llvm::DenseMap<const llvm::Instruction*, Charge>;

/// The cost model. An instruction with no price is refused.
Charges charge_instructions(llvm::Function& function, Hooks& hooks);

/// Makes every function of a module count its operations as it runs.
void insert_counters(llvm::Module& module, Hooks& hooks);

/// For speed alone: takes the divisions out of collapsed loops, and removes the index markers.
void restore_loop_nests(llvm::Function& function);

/// Gives each thread its own copy of the program's thread-local variables.
void copy_thread_locals(llvm::Function& function, Hooks& hooks, bool checks_races);

/// The innermost worksharing loop around a block; null if there is none.
const llvm::Loop* worksharing_loop(const llvm::BasicBlock& block, const llvm::LoopInfo& loops);

/// Whether a value is a thread-local variable of the program's own, or an address in one.
bool is_thread_local(const llvm::Value& value);

}  // namespace spansim::openmp
