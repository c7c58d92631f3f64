#pragma once

#include <algorithm>

#include "sim/schedule/index_set.hpp"

namespace spansim {

struct CoreRange {
    std::uint32_t first = 0;
    std::uint32_t count = 1;

    std::uint32_t end() const { return first + count; }
};

/// The cores that run nothing, as ranges, so that taking or releasing many costs no more than one.
class FreeCores {
public:
    void reset(std::uint32_t cores) {
        starts_.reset(cores + 1);
        if (ends_.size() < cores) ends_.resize(cores);
        count_ = 0;
        release({0, cores});
    }

    std::uint32_t count() const { return count_; }
    std::uint32_t lowest() const { return starts_.first(); }

    bool contains(std::uint32_t core) const {
        const std::uint32_t start = starts_.at_or_before(core);
        return start != no_id && core < ends_[start];
    }

    void release(CoreRange cores) {
        add(cores.first, cores.end());
        count_ += cores.count;
    }

    /// Takes up to `most` consecutive cores, starting at `first`, which must be free.
    CoreRange take(std::uint32_t first, std::uint64_t most) {
        const std::uint32_t start = first == lowest() ? first : starts_.at_or_before(first);
        std::uint32_t end = ends_[start];
        for (; end - first < most && starts_.contains(end); end = ends_[end]) starts_.erase(end);
        const CoreRange taken{first, static_cast<std::uint32_t>(std::min<std::uint64_t>(most, end - first))};
        if (taken.end() < end) add(taken.end(), end);
        if (start < first)
            ends_[start] = first;
        else
            starts_.erase(start);
        count_ -= taken.count;
        return taken;
    }

    /// Where cores are interchangeable, only their number is kept. All must be free before the first of these calls
    /// and after the last, since the ranges stay as they were.
    CoreRange take_any(std::uint64_t most) {
        const auto taken = static_cast<std::uint32_t>(std::min<std::uint64_t>(most, count_));
        count_ -= taken;
        return {0, taken};
    }
    void release_any(std::uint32_t cores) { count_ += cores; }

private:
    void add(std::uint32_t start, std::uint32_t end) {
        starts_.insert(start);
        ends_[start] = end;
    }

    IndexSet starts_;
    std::vector<std::uint32_t> ends_;  ///< by start
    std::uint32_t count_ = 0;
};

}  // namespace spansim
