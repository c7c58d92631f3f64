#pragma once

#include <span>
#include <string>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

class AccessObserver {
public:
    virtual ~AccessObserver() = default;

    /// Called before each load and store that is in bounds.
    virtual void touch(ArrayId array, std::int64_t element, bool writing) = 0;
};

/// An access left its array. The message names the array and the index; whoever knows the task adds that.
struct OutOfBounds : ProgramFault {
    using ProgramFault::ProgramFault;
};

/// Executes an instance at a time, an instruction at a time. It is the oracle for the lane interpreters, it runs
/// the kernels that must be watched for races, and it names the first access out of bounds.
class ReferenceInterpreter {
public:
    /// `memory` gives each array's first byte, by ArrayId.
    ReferenceInterpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                         std::vector<std::byte*> memory);

    /// The Path is good until the next call. Throws OutOfBounds.
    const Path& execute(std::uint64_t instance);

    AccessObserver* observer = nullptr;
    /// If set, what GatherWalker::walk gives is appended.
    std::vector<std::int32_t>* offsets = nullptr;

private:
    /// False if it met an exit.
    bool execute(const Block& block);
    void execute(const Instruction& instruction);
    std::int64_t element_of(const Access& access) const;
    std::int32_t offset_of(const Access& access) const;
    __int128_t value_of(const Affine& affine) const;
    bool choose(const Operand& test);
    Word value_of(const Operand& operand) const;

    const KernelCode& kernel_;
    std::span<const ArrayInfo> arrays_;
    std::vector<std::byte*> memory_;
    std::vector<Word> registers_;
    std::vector<std::int64_t> indices_;
    Path path_;
};

/// Throws InputError if a Path of this length is beyond the limit.
void check_path_length(std::size_t choices);

/// "instance 7 (1, 3) of task 'name'", with the place on each axis where there are several.
std::string describe_instance(const std::string& task, const KernelCode& kernel, std::uint64_t instance);

}  // namespace spansim
