#include "sim/memory/atlas.hpp"

#include "isa/support/text.hpp"
#include "sim/machine/placement.hpp"
#include "sim/memory/request.hpp"

namespace spansim {

Atlas::Atlas(const Recording& recording, const Machine& machine)
    : recording_(recording),
      core_(machine.core),
      layout_{recording.arrays, base_addresses(recording.arrays, machine.memory.padding), machine.memory.multicast},
      pacer_(machine.core) {
    if (const auto bytes = footprint(recording.arrays, machine.memory.padding); bytes > most_arbitrated_bytes)
        throw InputError("memory.banks: found arrays of " + with_commas(bytes) + " bytes, expected at most " +
                         with_commas(most_arbitrated_bytes) + " with banked memory");
}

const KernelCode& Atlas::kernel(ProfileId profile) const {
    static const KernelCode empty;
    const KernelId id = recording_.profiles[profile].kernel;
    return id == no_id ? empty : recording_.kernels[id];
}

std::shared_ptr<const Route> Atlas::route(ProfileId profile) {
    if (const auto found = routes_.find(profile); found != routes_.end()) return found->second;
    constexpr std::size_t most_stops = 1'000'000;
    if (stops_ > most_stops) {
        routes_.clear();
        stops_ = 0;
    }
    const Profile& recorded = recording_.profiles[profile];
    const auto [program, added] = programs_.try_emplace(recorded.kernel);
    if (added) program->second = lower(kernel(profile), core_);
    auto planned =
        std::make_shared<const Route>(plan_route(recorded, kernel(profile), program->second, layout_, pacer_));
    stops_ += planned->stops;
    return routes_[profile] = std::move(planned);
}

void Atlas::gather(ProfileId profile, SnapshotId snapshot, std::uint64_t instance,
                   std::vector<std::int32_t>& values) {
    if (snapshot == no_id)
        throw InputError(
            "memory.banks: the program computes addresses from data, but was run without keeping that data; "
            "expected ExecutionOptions::capture to be set");
    const KernelId id = recording_.profiles[profile].kernel;
    walkers_.try_emplace({id, snapshot}, recording_, id, snapshot).first->second.walk(instance, values);
}

}  // namespace spansim
