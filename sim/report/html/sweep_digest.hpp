#pragma once

// What a sweep's report keeps of any number of points, in bounded memory.

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/support/random.hpp"
#include "sim/result.hpp"

namespace spansim {

struct SweepAxis {
    std::string key;
    std::uint64_t count = 1;
    std::function<std::string(std::uint64_t)> value;  ///< by index, from 0
};

/// The figures of one point.
struct SweepSample {
    Cycles tp = 0, t1 = 0, work = 0, span = 0;
    std::uint64_t cores = 1;
    bool estimated = false;
    CycleAccount cycles = {};

    double speedup() const { return tp == 0 ? 1 : static_cast<double>(t1) / static_cast<double>(tp); }
    double efficiency() const { return speedup() / static_cast<double>(cores); }
    double work_speedup() const { return tp == 0 ? 1 : static_cast<double>(work) / static_cast<double>(tp); }
};

/// Chooses at most `most` values of one axis: it cuts the axis into that many bins, and from each takes the
/// first value that it meets. So a sweep with gaps, such as a shard, still has points to show.
class AxisSample {
public:
    AxisSample(std::size_t axis, std::uint64_t count, std::size_t most)
        : axis_(axis), count_(count), chosen_(std::min<std::uint64_t>(count, most)) {}

    /// The bin that the point stands for, if its value is a chosen one.
    std::optional<std::size_t> admit(std::span<const std::uint64_t> indexes);

    std::size_t axis() const { return axis_; }
    /// The index on the axis, by bin.
    const std::vector<std::optional<std::uint64_t>>& chosen() const { return chosen_; }

private:
    std::size_t axis_;
    std::uint64_t count_;
    std::vector<std::optional<std::uint64_t>> chosen_;
};

/// A sweep seen along one or two axes. The points that differ only on other axes share a cell.
class Projection {
public:
    struct Cell {
        SweepSample fastest;
        Cycles slowest_tp = 0;
    };

    explicit Projection(AxisSample columns, std::optional<AxisSample> rows = {});

    void add(std::span<const std::uint64_t> indexes, const SweepSample& sample);

    const AxisSample& columns() const { return columns_; }
    const std::optional<AxisSample>& rows() const { return rows_; }
    const std::optional<Cell>& cell(std::size_t column, std::size_t row = 0) const {
        return cells_[row * columns_.chosen().size() + column];
    }

private:
    AxisSample columns_;
    std::optional<AxisSample> rows_;
    std::vector<std::optional<Cell>> cells_;
};

/// At most `most` of the items offered, each equally likely to stay; the same ones on every run.
template <class Item>
class Reservoir {
public:
    explicit Reservoir(std::size_t most) : most_(most) {}

    /// Calls `make` only for an item that is kept.
    template <class Make>
    void offer(const Make& make) {
        if (++offered_ <= most_)
            items_.push_back(make());
        else if (const auto place = random_.below(offered_); place < most_)
            items_[place] = make();
    }

    const std::vector<Item>& items() const { return items_; }
    std::uint64_t offered() const { return offered_; }

private:
    std::size_t most_;
    std::uint64_t offered_ = 0;
    std::vector<Item> items_;
    Random random_{1};
};

}  // namespace spansim
