#pragma once

#include <map>
#include <utility>

#include "sim/result.hpp"

namespace spansim {

/// One of an activity's bursts, as an activity with no gaps.
inline Activity burst_of(Activity activity, std::uint64_t index) {
    if (activity.gap == 0) return activity;
    const Cycles start = activity.start + index * activity.period();
    return {activity.task,  activity.first_core,
            activity.cores, activity.instances / activity.bursts,
            start,          start + activity.period() - activity.gap};
}

inline std::uint64_t burst_count(const Activity& activity) { return activity.gap == 0 ? 1 : activity.bursts; }

/// Joins what the same cores ran of one task without a break, since some engines report each instance.
class ActivityJoiner {
public:
    /// `joined` hears of each activity once nothing more can join it.
    explicit ActivityJoiner(ActivityObserver joined) : joined_(std::move(joined)) {}

    void add(const Activity& activity) {
        if (activity.gap != 0) return joined_(activity);
        const auto [entry, is_first] = latest_.try_emplace(activity.first_core, activity);
        if (is_first) return;
        Activity& before = entry->second;
        if (before.task != activity.task || before.cores != activity.cores || before.end != activity.start)
            return joined_(std::exchange(before, activity));
        before.end = activity.end;
        before.instances += activity.instances;
    }

    /// Call this at the end of a graph run.
    void flush() {
        for (const auto& entry : std::exchange(latest_, {})) joined_(entry.second);
    }

private:
    ActivityObserver joined_;
    std::map<std::uint64_t, Activity> latest_;  ///< by first core
};

}  // namespace spansim
