#pragma once

#include <map>
#include <memory>

#include "isa/execute/gather_walker.hpp"
#include "sim/memory/route.hpp"

namespace spansim {

/// The routes and gathered values of one recording on one machine, each worked out when it is first needed.
class Atlas {
public:
    /// Both must outlive it.
    Atlas(const Recording& recording, const Machine& machine);

    Pacer& pacer() { return pacer_; }
    const KernelCode& kernel(ProfileId profile) const;
    std::shared_ptr<const Route> route(ProfileId profile);

    /// See GatherWalker::walk. Throws InputError if the recording kept no snapshot.
    void gather(ProfileId profile, SnapshotId snapshot, std::uint64_t instance, std::vector<std::int32_t>& values);
    void drop_walkers() { walkers_.clear(); }

private:
    const Recording& recording_;
    const CoreSettings& core_;
    Layout layout_;
    std::map<KernelId, TimedProgram> programs_;
    Pacer pacer_;
    std::unordered_map<ProfileId, std::shared_ptr<const Route>> routes_;
    std::size_t stops_ = 0;  ///< of `routes_`
    std::map<std::pair<KernelId, SnapshotId>, GatherWalker> walkers_;
};

}  // namespace spansim
