#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sim/lower/core_code.hpp"

namespace spansim {

/// A core's whole state within one instance: the cycle from which each thing that an instruction can wait for is
/// free. The instance starts in cycle 0, with everything free.
class Scoreboard {
public:
    /// The entries that are not 0, as (place, cycle).
    using Pending = std::vector<std::pair<std::uint32_t, Cycles>>;

    explicit Scoreboard(CoreRegister registers, const Pending& pending = {}) : times_(first_register + registers) {
        for (const auto& [place, cycle] : pending) times_[place] = cycle;
    }

    /// The first cycle in which the next instruction may issue, whatever it is.
    Cycles& next_issue() { return times_[next_issue_place]; }
    Cycles next_issue() const { return times_[next_issue_place]; }
    /// The cycle in which all that has issued will have ended.
    Cycles& end() { return times_[end_place]; }
    Cycles end() const { return times_[end_place]; }
    Cycles& unit_free(Op unit) { return times_[first_unit + static_cast<std::size_t>(unit)]; }
    Cycles unit_free(Op unit) const { return times_[first_unit + static_cast<std::size_t>(unit)]; }
    Cycles& ready(CoreRegister reg) { return times_[first_register + reg]; }
    Cycles ready(CoreRegister reg) const { return times_[first_register + reg]; }

    /// Makes `next_issue` cycle 0 and forgets what lies before it, so that scoreboards with the same future are
    /// equal. Gives the cycles dropped.
    Cycles rebase() {
        const Cycles now = next_issue();
        for (Cycles& time : times_) time -= std::min(time, now);
        return now;
    }

    Pending pending() const {
        Pending entries;
        for (std::uint32_t place = 0; place < times_.size(); ++place)
            if (times_[place] != 0) entries.emplace_back(place, times_[place]);
        return entries;
    }

    bool operator==(const Scoreboard&) const = default;

private:
    static constexpr std::size_t next_issue_place = 0, end_place = 1, first_unit = 2;
    static constexpr std::size_t first_register = first_unit + op_table.size();

    std::vector<Cycles> times_;
};

}  // namespace spansim
