#pragma once

#include <memory>
#include <span>

#include "isa/code/code.hpp"

namespace spansim {

/// Independent repetitions of a graph that execute together. Each has its own copy of every scratch array.
struct Batch {
    std::size_t repetitions = 1;
    /// The other arrays hold what they held for the batch before.
    bool follows_another = false;
};

/// The tuned path for static kernels: runs warps of a task's instances in SIMD lanes, and warps on host threads.
/// Each lane does its own instance's operations in program order, so values equal the reference interpreter's bit
/// for bit.
class StaticInterpreter {
public:
    /// The kernel must be static, free of races, and in bounds whenever its computed subscripts are.
    StaticInterpreter(KernelCode kernel, std::span<const ArrayInfo> arrays);
    ~StaticInterpreter();

    /// `memory` gives each array's first byte, by ArrayId. False if it stopped at a computed subscript out of
    /// range.
    bool execute(std::span<const ArrayInfo> arrays, std::span<std::byte* const> memory, const Batch& batch);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
