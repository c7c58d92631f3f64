#pragma once

#include <algorithm>
#include <deque>

#include "sim/engine/window.hpp"

namespace spansim {

/// Corrects windows for misses that come in bursts, such as those of a task's first round, or of the one instance
/// in sixteen that is first to use each line. A window then sees far more misses than the skipped work has, or far
/// fewer. Warming the store counts the misses of that work, and the windows so far say what they cost.
///
/// Traffic is in misses for each unit of work, and a cost is a core's cycles for each unit of work.
class MissCosts {
public:
    /// While tasks start up, every core waits at once, and the lines of earlier tasks are written back.
    void add(const Window& window, bool is_starting_up) {
        windows_.push_front({window.traffic(), window.cost(), is_starting_up});
        if (windows_.size() > most_windows) windows_.pop_back();
    }

    /// Whether to believe the traffic that warming has counted. It cannot see conflict misses, so where a store has
    /// several sets it is not believed if each recent window has more.
    bool believes(double counted, const Machine& machine) const {
        const auto end = windows_.begin() + std::min(recent_windows, std::ssize(windows_));
        return machine.memory.ways == 0 ||
               counted >= 0.9 * std::ranges::min_element(windows_.begin(), end, {}, &Point::traffic)->traffic;
    }

    /// The cost that a window would have had with other traffic. It lies on the line to the latest window on the
    /// far side of that traffic. If there is none, further misses are taken to come so close together that nothing
    /// hides them.
    double cost_with(double traffic, const Window& window, const Machine& machine) const {
        const Point own{window.traffic(), window.cost()};
        if (traffic == own.traffic) return own.cost;
        const double by_channel =
            traffic * window.busy_cores * as_real(machine.memory.line) / machine.offchip.bandwidth;
        const bool falls = traffic < own.traffic;
        const auto is_beyond = [&](const Point& other) {
            return falls ? other.traffic <= traffic : other.traffic >= traffic;
        };
        const auto beyond = std::ranges::find_if(windows_, is_beyond);
        if (!falls && (beyond == windows_.end() || beyond->is_starting_up)) {
            double slope = unhidden_slope(own, machine, window.busy_cores);
            if (beyond != windows_.end())
                slope = std::clamp((beyond->cost - own.cost) / (beyond->traffic - own.traffic), 0.0, slope);
            return std::max(by_channel, own.cost + slope * (traffic - own.traffic));
        }
        const Point other = beyond != windows_.end() ? *beyond : Point{0, 1};

        return std::max(
            {1.0, by_channel,
             own.cost + (other.cost - own.cost) * (traffic - own.traffic) / (other.traffic - own.traffic)});
    }

private:
    static constexpr std::size_t most_windows = 64;
    static constexpr std::ptrdiff_t recent_windows = 5;

    struct Point {
        double traffic = 0, cost = 1;
        bool is_starting_up = false;
    };

    static double unhidden_slope(const Point& own, const Machine& machine, double cores) {
        const double line_cycles = as_real(machine.memory.line) / machine.offchip.bandwidth;
        const double in_flight = as_real(std::max<std::uint64_t>(1, machine.offchip.lookahead));
        const double slope =
            std::max(cores * line_cycles, (as_real(machine.offchip.latency) + line_cycles) / in_flight);
        // A window with many misses of its own shows what each really costs.
        return own.traffic * slope > 0.2 ? std::min(2 * slope, std::max(0.0, own.cost - 1) / own.traffic) : slope;
    }

    std::deque<Point> windows_;  ///< the latest first
};

}  // namespace spansim
