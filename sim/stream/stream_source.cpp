#include "sim/stream/stream_source.hpp"

#include "sim/machine/placement.hpp"

namespace spansim {

StreamSource::StreamSource(const Recording& recording, std::span<const CoreProgram> programs,
                           std::span<const Cycles> unlisted_cycles, std::uint64_t padding)
    : recording_(recording),
      programs_(programs),
      unlisted_cycles_(unlisted_cycles),
      addresses_(base_addresses(recording.arrays, padding)) {
    for (const KernelCode& kernel : recording.kernels) gathers_.push_back(has_gathers(kernel));
}

const KernelCode& StreamSource::kernel(ProfileId profile) const {
    static const KernelCode empty;
    const KernelId id = recording_.profiles[profile].kernel;
    return id == no_id ? empty : recording_.kernels[id];
}

const CoreProgram& StreamSource::program(ProfileId profile) const {
    static const CoreProgram empty;
    const KernelId id = recording_.profiles[profile].kernel;
    return id == no_id ? empty : programs_[id];
}

Request StreamSource::request_at_origin(const CoreInstruction& instruction) const {
    const Access& access = *instruction.access;
    return {addresses_[access.array] + bytes_of(access, access.affine.constant + instruction.displacement),
            access.array, 0, static_cast<std::uint8_t>(bytes_of(access, instruction.lanes) - 1),
            instruction.op == Op::store};
}

void StreamSource::place_on_axes(const KernelCode& kernel, std::uint64_t instance,
                                 std::span<std::uint64_t> indices) {
    if (kernel.extents.empty()) return;
    for (std::size_t axis = kernel.extents.size() - 1; axis > 0; --axis) {
        const auto extent = static_cast<std::uint64_t>(kernel.extents[axis]);
        indices[axis] = instance % extent;
        instance /= extent;
    }
    indices[0] = instance;
}

GatheredValues StreamSource::gather(const Instance& instance) {
    for (const auto& [held_for, values] : held_)
        if (held_for == instance && !values.expired()) return values.lock();
    if (instance.snapshot == no_id)
        throw InputError(
            "this machine's memory needs the addresses that the program computes from data, but the program was "
            "run "
            "without keeping that data; expected ExecutionOptions::capture to be set");
    const KernelId id = recording_.profiles[instance.profile].kernel;
    auto& walker = walkers_.try_emplace({id, instance.snapshot}, recording_, id, instance.snapshot).first->second;
    walker.walk(instance.number, walked_);
    GatheredValues values = std::make_shared<const std::vector<std::int32_t>>(walked_);
    constexpr std::size_t least_held = 1024;
    if (walked_.size() >= least_held) {
        std::erase_if(held_, [](const auto& entry) { return entry.second.expired(); });
        held_.emplace_back(instance, values);
    }
    return values;
}

}  // namespace spansim
