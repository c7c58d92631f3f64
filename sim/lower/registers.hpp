#pragma once

// Register renaming and allocation, one straight run of instructions at a time.

#include "sim/lower/core_code.hpp"

namespace spansim {

/// A program's registers. Those that selection made come first; each straight run may add spares of its own.
class RegisterTable {
public:
    RegisterTable(const CoreBlock& body, std::vector<RegisterKind> kinds);

    CoreRegister size() const { return static_cast<CoreRegister>(kinds_.size()); }
    RegisterKind kind(CoreRegister reg) const { return kinds_[reg]; }
    /// Whether its value passes from one straight run to another, as a loop's sum or pointer does.
    bool is_long_lived(CoreRegister reg) const { return reg < long_lived_.size() && long_lived_[reg]; }

    CoreRegister spare(RegisterKind kind);
    /// Lets the next straight run use the same spares again.
    void release_spares() { kinds_.resize(long_lived_.size()); }

private:
    void find_long_lived(const CoreBlock& block);

    std::vector<RegisterKind> kinds_;
    std::vector<bool> long_lived_;
};

/// Gives each value that the code itself overwrites a spare register, so that only true dependences remain.
void rename_registers(Straight& code, RegisterTable& table);

/// Fits the code into `limit` float registers and as many integer ones. If it does not fit as it stands, each value
/// is first computed as late as it can be. What is still left over is spilled, and reloaded where it is read.
void allocate_registers(Straight& code, RegisterTable& table, std::size_t limit);

}  // namespace spansim
