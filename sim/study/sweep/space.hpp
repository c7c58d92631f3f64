#pragma once

#include <span>
#include <string>
#include <vector>

#include "isa/workload.hpp"
#include "sim/settings.hpp"
#include "sim/study/sweep/value_list.hpp"

namespace spansim {

/// A key that a sweep varies, and its values.
struct Axis {
    /// In the order in which axes nest, slowest first.
    enum class Kind : std::uint8_t { option, machine, setting, cores };

    std::string key;
    ValueList values;
    Kind kind = Kind::option;
    const Setting* setting = nullptr;  ///< null for the kinds `option` and `machine`
};

/// The points of a sweep: the product of its axes, numbered row-major from 0. Workload options change slowest, so
/// the points of one execution are consecutive, and cores change fastest.
class Space {
public:
    /// `machines` are not yet resolved; with several, `machine_names` label them. `varied` are KEY=LIST, for
    /// settings and workload options. Throws InputError for a bad list, an unknown key or value, a key that is
    /// varied twice, and more than `most_points` points.
    Space(Arguments arguments, std::vector<Machine> machines, const std::vector<std::string>& machine_names,
          const std::vector<std::string>& varied);

    std::span<const Axis> axes() const { return axes_; }
    std::uint64_t size() const { return size_; }
    std::uint64_t points_per_execution() const { return points_per_execution_; }

    /// The point's index on each axis.
    std::vector<std::uint64_t> coordinates(std::uint64_t point) const;

    Arguments arguments(std::uint64_t point) const;

    /// The point's resolved machine. Throws InputError if it is not a valid one.
    Machine machine(std::uint64_t point) const;

    /// The keys of all axes but `cores`, and their values at a point.
    std::vector<std::string> keys() const;
    std::vector<std::string> values(std::uint64_t point) const;

    /// Such as "memory.banks=6 cores=4".
    std::string describe(std::uint64_t point) const;

    /// Unresolved machines that between them have every feature, such as banks or a clock, that any point has.
    std::vector<Machine> sample_machines() const;

private:
    Axis read_axis(const std::string& assignment) const;
    std::uint64_t index_on(std::size_t axis, std::uint64_t point) const {
        return point / strides_[axis] % axes_[axis].values.size();
    }
    std::string value_on(std::size_t axis, std::uint64_t point) const {
        return axes_[axis].values[index_on(axis, point)];
    }

    Arguments arguments_;
    std::vector<Machine> machines_;
    std::vector<Axis> axes_;
    std::vector<std::uint64_t> strides_;
    std::uint64_t size_ = 1;
    std::uint64_t points_per_execution_ = 1;
};

/// The two sides of KEY=VALUE. Throws InputError, which names `option` and shows `example`, for any other text.
std::pair<std::string, std::string> split_assignment(std::string_view text, std::string_view option,
                                                     std::string_view example);

}  // namespace spansim
