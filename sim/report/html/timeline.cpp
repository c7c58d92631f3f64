#include "sim/report/html/timeline.hpp"

#include <algorithm>
#include <functional>

namespace spansim {

void Timeline::reach(Cycles end) {
    for (; divide_up(end, slot_length_) > most_slots; slot_length_ *= 2)
        for (auto& slots : core_cycles_)
            for (std::size_t i = 0; i < most_slots; ++i)
                slots[i] = i < most_slots / 2 ? slots[2 * i] + slots[2 * i + 1] : 0;
}

void Timeline::add(std::size_t layer, const Activity& activity) {
    const Cycles end = checked_add(length_, activity.end);
    reach(end);
    for (Cycles now = length_ + activity.start; now < end;) {
        const Cycles part = std::min(end - now, slot_length_ - now % slot_length_);
        const Cycles busy = activity.busy_before(now - length_ + part) - activity.busy_before(now - length_);
        core_cycles_[layer][now / slot_length_] += static_cast<double>(busy) * static_cast<double>(activity.cores);
        now += part;
    }
}

void Timeline::end_run(Cycles run_length) {
    length_ = checked_add(length_, run_length);
    reach(length_);
}

std::vector<double> Timeline::busy_cores(std::size_t layer) const {
    std::vector<double> means(divide_up(length_, slot_length_));
    for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = core_cycles_[layer][i] / static_cast<double>(std::min(slot_length_, length_ - i * slot_length_));
    return means;
}

double Timeline::peak() const {
    std::vector<double> sums(most_slots);
    for (std::size_t layer = 0; layer < core_cycles_.size(); ++layer) {
        const auto means = busy_cores(layer);
        std::transform(means.begin(), means.end(), sums.begin(), sums.begin(), std::plus{});
    }
    return *std::ranges::max_element(sums);
}

}  // namespace spansim
