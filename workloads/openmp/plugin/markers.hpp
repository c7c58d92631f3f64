#pragma once

// The race check must see each access that the source makes, but the cost model puts variables in registers and
// moves accesses out of loops. So each access first gets a marker, which holds its address and stays where it is. A
// marker is an llvm.var.annotation, which the inliner and the other passes take to be free. Markers are made with
// or without the check, so that it can change no count.

#include <llvm/IR/PassManager.h>

#include "workloads/openmp/plugin/hooks.hpp"

namespace spansim::openmp {

/// Metadata on a load or store that is atomic, or under a lock may steer the thread. It holds Access::Flags.
inline constexpr const char* access_tag = "spansim.access";

struct Marker {
    /// `begin` marks where a local variable's life begins.
    enum class Kind : std::uint8_t { read, write, begin };

    explicit Marker(llvm::Instruction& marker) : call(llvm::cast<llvm::CallInst>(&marker)) {}
    static Marker create(Builder& builder, Kind kind, llvm::Value* address, llvm::Value* bytes,
                         std::uint32_t source = 0);

    llvm::Value* address() const { return call->getArgOperand(0); }
    void set_address(llvm::Value* address) const;
    llvm::Value* bytes() const;
    Kind kind() const { return static_cast<Kind>(number() % kinds); }
    /// Its place among the module's AccessSources.
    std::uint32_t source() const { return number() / kinds; }

    llvm::CallInst* call;

private:
    static constexpr std::uint32_t kinds = 3;

    std::uint32_t number() const { return llvm::cast<llvm::ConstantInt>(call->getArgOperand(3))->getZExtValue(); }
};

std::vector<Marker> markers_in(llvm::Function& function);

/// What the source says of an access.
struct AccessSource {
    std::string variable;
    std::uint32_t flags;  ///< Access::Flags
    llvm::MDNode* type;   ///< for alias analysis
};

/// On clang's own output: marks the accesses that another thread might make too.
void mark_accesses(llvm::Function& function, std::vector<AccessSource>& sources);

/// Moves markers off the local variables that they alone keep out of registers. Says whether it changed anything.
bool detach_markers(llvm::Function& function);

/// The markers on a local variable, if nothing else that could leak its address uses it.
std::optional<std::vector<Marker>> markers_on(llvm::AllocaInst& variable);

/// Removes the markers of accesses that cannot race.
void drop_safe_markers(llvm::Module& module, bool is_whole_program);

/// Turns the markers that remain into calls to the run-time. Counters must have been inserted.
void insert_checks(llvm::Module& module, Hooks& hooks, const std::vector<AccessSource>& sources,
                   llvm::FunctionAnalysisManager& analyses);

/// For --allow-races.
void remove_markers(llvm::Function& function);

}  // namespace spansim::openmp
