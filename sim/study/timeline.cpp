#include "sim/study/timeline.hpp"

#include <algorithm>

namespace spansim {

void Timeline::extend(Cycles end) {
    length_ = std::max(length_, end);
    for (; divide_up(end, interval_) > most_intervals; interval_ *= 2)
        for (auto& sums : core_cycles_)
            for (std::size_t i = 0; i < most_intervals; ++i)
                sums[i] = i < most_intervals / 2 ? sums[2 * i] + sums[2 * i + 1] : 0;
}

void Timeline::add(std::size_t series, const Activity& activity, double share) {
    if (activity.end > length_) extend(activity.end);
    const double cores = share * static_cast<double>(activity.cores);
    for (Cycles now = activity.start; now < activity.end;) {
        const Cycles next = now + std::min(activity.end - now, interval_ - now % interval_);
        const Cycles busy = activity.busy_before(next) - activity.busy_before(now);
        core_cycles_[series][now / interval_] += static_cast<double>(busy) * cores;
        now = next;
    }
}

std::vector<double> Timeline::busy_cores(std::size_t series) const {
    std::vector<double> means(divide_up(length_, interval_));
    for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = core_cycles_[series][i] / static_cast<double>(std::min(interval_, length_ - i * interval_));
    return means;
}

}  // namespace spansim
