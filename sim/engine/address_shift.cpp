#include "sim/engine/address_shift.hpp"

namespace spansim {

/// The move is a number of steps along one axis. It stays that until the axis wraps around in a way that shows.
std::uint64_t AddressShift::add_instances(const TraceCursor& cursor, std::uint64_t instances) {
    const KernelCode& kernel = cursor.kernel();
    const auto extent = [&](IndexId axis) { return static_cast<std::uint64_t>(kernel.extents[axis]); };
    auto axis = static_cast<IndexId>(kernel.extents.size() - 1);
    std::uint64_t stride = 1;  // the instances in one step along the axis
    for (; axis > 0 && instances % (stride * extent(axis)) == 0; --axis) stride *= extent(axis);
    if (!add(kernel.body, axis, instances / stride)) return 0;

    std::uint64_t steps = extent(axis);
    for (IndexId outer = axis; outer-- > 0 && wraps_unnoticed(kernel.body, outer, axis, steps);)
        steps *= extent(outer);
    const std::uint64_t block = steps * stride, place = cursor.instance().number % block;
    return place < instances ? 0 : (block - 1 - place) / instances;
}

std::uint64_t AddressShift::add_passes(const TraceCursor& cursor, const TraceItem& repeat, std::uint64_t passes) {
    if (!add(repeat.loop->body, repeat.loop->index, passes * repeat.iterations)) return 0;
    return (repeat.passes - 1 - cursor.variables()[repeat.variable]) / passes;
}

bool AddressShift::add(const Block& block, IndexId index, std::uint64_t steps) {
    bool unnoticed = true;
    for_each_instruction(block, [&](const Instruction& instruction) {
        if (!instruction.touches_memory()) return;
        const Access& access = instruction.access;
        const __int128_t bytes =
            __int128_t{access.affine.coefficient(index)} * arrays_[access.array].element_bytes() * steps;
        if (bytes % memory_.address_period != 0) unnoticed = false;
        if (memory_.merges_reads && instruction.is_load() &&
            read_shifts_.try_emplace(access.array, bytes).first->second != bytes)
            unnoticed = false;
    });
    return unnoticed;
}

/// Whether one step along the axis `outer` looks to the memory like `inner_steps` steps along the axis `inner`.
bool AddressShift::wraps_unnoticed(const Block& block, IndexId outer, IndexId inner,
                                   std::uint64_t inner_steps) const {
    bool unnoticed = true;
    for_each_instruction(block, [&](const Instruction& instruction) {
        if (!instruction.touches_memory()) return;
        const Affine& affine = instruction.access.affine;
        const __int128_t jump = (affine.coefficient(outer) - __int128_t{affine.coefficient(inner)} * inner_steps) *
                                arrays_[instruction.access.array].element_bytes();
        if (memory_.merges_reads && instruction.is_load() ? jump != 0 : jump % memory_.address_period != 0)
            unnoticed = false;
    });
    return unnoticed;
}

}  // namespace spansim
