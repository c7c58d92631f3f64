#pragma once

#include "sim/memory/line_store.hpp"
#include "sim/schedule/topology.hpp"
#include "sim/stream/footprint.hpp"

namespace spansim {

/// Work that is not simulated: `count` instances of a task from `instance`, or `count` passes through a repeat of
/// that instance.
struct SkippedWork {
    TaskId task = 0;
    std::uint64_t instance = 0;
    std::uint64_t count = 0;

    struct Passes {
        std::size_t repeat = 0;
        std::uint64_t first = 0;
        std::uint64_t position = 0;  ///< of an access in any pass
    };
    std::optional<Passes> passes = {};
    std::uint64_t round = 1;  ///< this many instances run side by side, and are never parted

    std::uint64_t rounds() const { return count / round; }
};

/// Leaves a store about as skipped work would have left it, by using that work's lines with no regard to time.
/// Affine accesses cost a step for each line, however often they use it. Of other work only the end is followed.
class StoreWarmer {
public:
    /// All must outlive it.
    StoreWarmer(TraceCache& traces, const Topology& topology, LineStore& store);

    /// The pieces of work ran side by side. Gives about how many misses they had, if it can tell.
    std::optional<double> warm(std::span<const SkippedWork> works);
    /// Uses the lines of the few hundred accesses that an instance has made just before `position`.
    void warm_recent(const Instance& instance, std::uint64_t position);
    /// As if the whole graph had run.
    void warm_graph();

    /// Those of all warming so far.
    std::uint64_t misses() const { return misses_; }

private:
    Instance instance_of(TaskId task, std::uint64_t number) const;
    bool is_affine(const SkippedWork& work);
    std::vector<AddressBox> boxes_of(std::span<const SkippedWork> works, double from, double to);
    std::optional<double> warm_affine(std::span<const SkippedWork> works);
    double lines_in(std::span<const AddressBox> boxes) const;
    void touch_part(std::span<const SkippedWork> works, double from, double to);
    void touch(AddressBox box);
    void touch(const AddressBox& box, std::uint64_t first, std::size_t axes);
    void follow_end(const SkippedWork& work, std::uint64_t accesses);
    void follow(std::uint64_t from, std::uint64_t to);

    TraceCache& traces_;
    const Topology& topology_;
    LineStore& store_;
    Footprints footprints_;
    TraceCursor cursor_;
    std::uint64_t misses_ = 0;
};

}  // namespace spansim
