#include "sim/stream/footprint.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace spansim {

double AddressBox::lines(std::uint64_t line_bytes) const {
    auto count = static_cast<double>(divide_up(bytes, line_bytes));
    for (const Axis& axis : axes) count *= static_cast<double>(axis.count);
    return count;
}

void Footprints::add_instances(const TraceCursor& cursor, std::uint64_t count, std::vector<AddressBox>& boxes) {
    const std::vector<std::int64_t>& extents = cursor.kernel().extents;
    std::vector<std::uint64_t> place(extents.size());
    // Each turn takes the largest block of instances that starts at `first` and is a box on the axes.
    for (std::uint64_t first = cursor.instance().number, end = first + count; first < end;) {
        StreamSource::place_on_axes(cursor.kernel(), first, place);
        std::vector<ValueRange> variables(cursor.variables().size());
        std::uint64_t block = 1;
        bool is_growing = true;
        for (std::size_t axis = extents.size(); axis-- > 0;) {
            const auto extent = static_cast<std::uint64_t>(extents[axis]);
            variables[axis] = {place[axis], is_growing ? std::min(extent - place[axis], (end - first) / block) : 1};
            block *= variables[axis].count;
            is_growing = is_growing && variables[axis].count == extent;
        }
        add_items(cursor, 0, cursor.trace().items.size(), std::move(variables), boxes);
        first += block;
    }
}

void Footprints::add_passes(const TraceCursor& cursor, std::size_t repeat, std::uint64_t first, std::uint64_t count,
                            std::vector<AddressBox>& boxes) {
    std::vector<ValueRange> variables;
    for (const std::uint64_t value : cursor.variables()) variables.push_back({value, 1});
    const TraceItem& item = cursor.trace().items[repeat];
    variables[item.variable] = {first, count};
    add_items(cursor, repeat + 1, item.partner, std::move(variables), boxes);
}

void Footprints::add_items(const TraceCursor& cursor, std::size_t first, std::size_t end,
                           std::vector<ValueRange> variables, std::vector<AddressBox>& boxes) {
    for (std::size_t place = first; place < end; ++place) {
        const TraceItem& item = cursor.trace().items[place];
        if (item.kind == TraceItem::Kind::repeat) variables[item.variable] = {0, item.passes};
        if (item.traced.empty()) continue;
        for (const Pattern& pattern : patterns_of(cursor, place)) {
            AddressBox& box = boxes.emplace_back(pattern.box);
            for (const auto [variable, bytes] : item.bases[pattern.base].terms) {
                const ValueRange range = variables[variable];
                const bool falls = static_cast<std::int64_t>(bytes) < 0;
                box.first += bytes * (falls ? range.first + range.count - 1 : range.first);
                if (range.count > 1) box.axes.push_back({falls ? 0 - bytes : bytes, range.count});
            }
            join_axes(box);
        }
    }
}

/// Drops each axis that only lengthens the runs or the axis before it, so that no line is named many times.
void Footprints::join_axes(AddressBox& box) const {
    std::vector<AddressBox::Axis> axes = std::exchange(box.axes, {});
    std::ranges::sort(axes);
    for (const auto [stride, count] : axes) {
        AddressBox::Axis* inner = box.axes.empty() ? nullptr : &box.axes.back();
        if (inner == nullptr && stride < box.bytes + line_bytes_)
            box.bytes += stride * (count - 1);
        else if (inner != nullptr && stride % inner->stride == 0 && stride / inner->stride <= inner->count)
            inner->count += stride / inner->stride * (count - 1);
        else
            box.axes.push_back({stride, count});
    }
}

void Footprints::merge(std::vector<AddressBox>& boxes) const {
    // A box is rows along its outermost axis. Boxes that can merge sort together, by their place within a row.
    const auto row_bytes = [](const AddressBox& box) {
        return box.axes.empty() ? ~std::uint64_t{0} : box.axes.back().stride;
    };
    const auto kind = [&](const AddressBox& box) {
        return std::tuple(box.array, box.writes, box.axes.size(), row_bytes(box));
    };
    std::ranges::stable_sort(boxes, {}, [&](const AddressBox& box) {
        return std::tuple(kind(box), box.first % row_bytes(box), box.first);
    });
    std::vector<AddressBox> merged;
    for (AddressBox& box : boxes)
        if (merged.empty() || kind(merged.back()) != kind(box) || !absorb(merged.back(), box))
            merged.push_back(std::move(box));
    boxes = std::move(merged);
}

bool Footprints::absorb(AddressBox& box, const AddressBox& next) const {
    const AddressBox::Axis single_row{~std::uint64_t{0}, 1};
    const auto [stride, rows] = box.axes.empty() ? single_row : box.axes.back();
    const std::uint64_t row = box.first / stride, next_row = next.first / stride;
    const std::uint64_t next_end = next_row + (next.axes.empty() ? 1 : next.axes.back().count);
    const std::uint64_t offset = next.first % stride - box.first % stride;
    if (offset >= box.bytes + line_bytes_ || next_row > row + rows || row > next_end) return false;
    if (!box.axes.empty() && !std::equal(box.axes.begin(), box.axes.end() - 1, next.axes.begin())) return false;
    box.bytes = std::max(box.bytes, offset + next.bytes);
    box.first -= (row - std::min(row, next_row)) * stride;
    if (!box.axes.empty()) box.axes.back().count = std::max(row + rows, next_end) - std::min(row, next_row);
    return true;
}

const std::vector<Footprints::Pattern>& Footprints::patterns_of(const TraceCursor& cursor, std::size_t item) {
    const auto [entry, added] = patterns_.try_emplace({cursor.instance().profile, item});
    std::vector<Pattern>& patterns = entry->second;
    if (!added) return patterns;

    const auto kind = [](const Pattern& pattern) {
        return std::tuple(pattern.base, pattern.box.array, pattern.box.writes);
    };
    std::vector<Pattern> accesses;
    for (const auto& [request, base, gap] : cursor.trace().items[item].traced)
        accesses.push_back(
            {base, {request.address, request.more_bytes + std::uint64_t{1}, {}, request.array, request.writes}});
    std::ranges::sort(accesses, {}, [&](const Pattern& access) {
        return std::tuple(kind(access), static_cast<std::int64_t>(access.box.first));
    });

    std::vector<Pattern> runs;
    for (const Pattern& access : accesses) {
        AddressBox* run = !runs.empty() && kind(runs.back()) == kind(access) ? &runs.back().box : nullptr;
        if (run != nullptr && access.box.first - run->first < run->bytes + line_bytes_)
            run->bytes = std::max(run->bytes, access.box.first - run->first + access.box.bytes);
        else
            runs.push_back(access);
    }
    for (const Pattern& run : runs) {
        if (!patterns.empty() && kind(patterns.back()) == kind(run) && patterns.back().box.bytes == run.box.bytes) {
            AddressBox& box = patterns.back().box;
            if (box.axes.empty()) box.axes.push_back({run.box.first - box.first, 1});
            if (run.box.first == box.first + box.axes[0].stride * box.axes[0].count) {
                ++box.axes[0].count;
                continue;
            }
        }
        patterns.push_back(run);
    }
    return patterns;
}

}  // namespace spansim
