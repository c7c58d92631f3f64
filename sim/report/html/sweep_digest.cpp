#include "sim/report/html/sweep_digest.hpp"

#include <algorithm>

namespace spansim {

std::optional<std::size_t> AxisSample::admit(std::span<const std::uint64_t> indexes) {
    const std::uint64_t index = indexes[axis_];
    // The last bin holds the last value alone, so that both ends of the axis show.
    const std::size_t bin = count_ == chosen_.size() ? index : index * (chosen_.size() - 1) / (count_ - 1);
    if (!chosen_[bin]) chosen_[bin] = index;
    return chosen_[bin] == index ? std::optional(bin) : std::nullopt;
}

Projection::Projection(AxisSample columns, std::optional<AxisSample> rows)
    : columns_(std::move(columns)),
      rows_(std::move(rows)),
      cells_(columns_.chosen().size() * (rows_ ? rows_->chosen().size() : 1)) {}

void Projection::add(std::span<const std::uint64_t> indexes, const SweepSample& sample) {
    const auto row = rows_ ? rows_->admit(indexes) : 0;
    const auto column = row ? columns_.admit(indexes) : std::nullopt;
    if (!column) return;
    auto& cell = cells_[*row * columns_.chosen().size() + *column];
    if (!cell) cell = Cell{sample, sample.tp};
    if (sample.tp < cell->fastest.tp) cell->fastest = sample;
    cell->slowest_tp = std::max(cell->slowest_tp, sample.tp);
}

}  // namespace spansim
