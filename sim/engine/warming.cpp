#include "sim/engine/warming.hpp"

#include <cmath>

namespace spansim {
namespace {

/// Work that uses this many times the store's lines leaves nothing of what came before it.
constexpr double stores_filled = 3;
/// Work is warmed in up to this many parts, so that its arrays age together.
constexpr double most_parts = 6;
/// Instances whose paths change more often than this are followed one by one.
constexpr std::size_t most_ranges = 64;

/// The units of `work` between two fractions of it.
SkippedWork part_of(SkippedWork work, double from, double to) {
    const auto units = [&](double fraction) {
        return static_cast<std::uint64_t>(fraction * static_cast<double>(work.count));
    };
    const std::uint64_t first = units(from), end = to >= 1 ? work.count : units(to);
    (work.passes ? work.passes->first : work.instance) += first;
    work.count = end - first;
    return work;
}

}  // namespace

StoreWarmer::StoreWarmer(TraceCache& traces, const Topology& topology, LineStore& store)
    : traces_(traces), topology_(topology), store_(store), footprints_(store.line_bytes().value()) {}

Instance StoreWarmer::instance_of(TaskId task, std::uint64_t number) const {
    return {topology_.profile(topology_.range_of(task, number)), topology_.graph().task(task).snapshot, number};
}

bool StoreWarmer::is_affine(const SkippedWork& work) {
    const std::uint64_t last = work.passes ? work.instance : work.instance + work.count - 1;
    return !traces_.source().needs_gathered_values(instance_of(work.task, work.instance).profile) &&
           topology_.range_of(work.task, last) - topology_.range_of(work.task, work.instance) < most_ranges;
}

void StoreWarmer::warm(std::span<const SkippedWork> works) {
    std::vector<SkippedWork> affine, irregular;
    double longest = 0;
    for (const SkippedWork& work : works) {
        if (work.count == 0) continue;
        (is_affine(work) ? affine : irregular).push_back(work);
        longest = std::max(longest, static_cast<double>(work.count));
    }

    const auto capacity = static_cast<double>(store_.capacity());
    double from = 0;
    std::vector<AddressBox> boxes = boxes_of(affine, from, 1);
    while (lines_in(boxes) > 2 * stores_filled * capacity && (1 - from) * longest > 1)
        boxes = boxes_of(affine, from = (1 + from) / 2, 1);
    const auto parts = static_cast<int>(std::clamp(2 * lines_in(boxes) / capacity, 1.0, most_parts));
    for (int part = 0; part < parts; ++part) {
        if (parts > 1)
            boxes = boxes_of(affine, from + (1 - from) * part / parts,
                             part + 1 == parts ? 1 : from + (1 - from) * (part + 1) / parts);
        // The smallest boxes are the most used, so they go last.
        std::ranges::stable_sort(boxes, std::greater{}, [&](const AddressBox& box) { return lines_in({&box, 1}); });
        for (const AddressBox& box : boxes) touch(box);
    }

    // Most accesses use only a word of a line.
    const std::uint64_t accesses =
        store_.capacity() * std::max<std::uint64_t>(4, store_.line_bytes().value() / sizeof(Word));
    for (const SkippedWork& work : irregular)
        follow_end(work, divide_up<std::uint64_t>(accesses, irregular.size()));
}

void StoreWarmer::warm_graph() {
    for (const TaskId task : topology_.sorted()) {
        const SkippedWork work{task, 0, topology_.instances(task)};
        warm({&work, 1});
    }
}

std::vector<AddressBox> StoreWarmer::boxes_of(std::span<const SkippedWork> works, double from, double to) {
    std::vector<AddressBox> boxes;
    for (const SkippedWork& whole : works) {
        const SkippedWork work = part_of(whole, from, to);
        if (work.passes && work.count != 0) {
            cursor_.open(traces_, instance_of(work.task, work.instance));
            cursor_.seek(work.passes->position);
            footprints_.add_passes(cursor_, work.passes->repeat, work.passes->first, work.count, boxes);
            continue;
        }
        for (std::uint64_t first = work.instance, end = first + work.count; first < end;) {
            const std::uint64_t alike =
                std::min(end, topology_.range_end(topology_.range_of(work.task, first))) - first;
            cursor_.open(traces_, instance_of(work.task, first));
            footprints_.add_instances(cursor_, alike, boxes);
            first += alike;
        }
    }
    std::sort(boxes.begin(), boxes.end());
    boxes.erase(std::unique(boxes.begin(), boxes.end()), boxes.end());
    return boxes;
}

double StoreWarmer::lines_in(std::span<const AddressBox> boxes) const {
    double lines = 0;
    for (const AddressBox& box : boxes) lines += box.lines(store_.line_bytes().value());
    return lines;
}

/// Only the end of a box that would fill the store several times is used.
void StoreWarmer::touch(AddressBox box) {
    const double kept = stores_filled * static_cast<double>(store_.capacity()) / lines_in({&box, 1});
    if (kept < 1) {
        const std::uint64_t stride = box.axes.empty() ? 1 : box.axes.back().stride;
        std::uint64_t& count = box.axes.empty() ? box.bytes : box.axes.back().count;
        const auto dropped = static_cast<std::uint64_t>((1 - kept) * static_cast<double>(count - 1));
        box.first += dropped * stride;
        count -= dropped;
    }
    touch(box, box.first, box.axes.size());
}

void StoreWarmer::touch(const AddressBox& box, std::uint64_t first, std::size_t axes) {
    if (axes != 0) {
        const auto [stride, count] = box.axes[axes - 1];
        for (std::uint64_t step = 0; step < count; ++step) touch(box, first + step * stride, axes - 1);
        return;
    }
    const std::uint64_t last = store_.line_bytes().quotient(first + box.bytes - 1);
    for (std::uint64_t line = store_.line_bytes().quotient(first); line <= last; ++line)
        store_.touch(line, box.array, box.writes);
}

void StoreWarmer::warm_recent(const Instance& instance, std::uint64_t position) {
    constexpr std::uint64_t recent_accesses = 512;
    cursor_.open(traces_, instance);
    follow(position - std::min(position, recent_accesses), position);
}

/// Follows about the last `accesses` accesses of some work.
void StoreWarmer::follow_end(const SkippedWork& work, std::uint64_t accesses) {
    if (work.passes) {
        const auto [repeat, first, position] = *work.passes;
        cursor_.open(traces_, instance_of(work.task, work.instance));
        cursor_.seek(position);
        const TraceItem& item = cursor_.trace().items[repeat];
        const std::uint64_t end =
            position + (first + work.count - cursor_.variables()[item.variable]) * item.accesses;
        cursor_.open(traces_, cursor_.instance());
        return follow(end - std::min({end, accesses, work.count * item.accesses}), end);
    }
    const std::uint64_t end = work.instance + work.count;
    std::uint64_t first = end, found = 0;
    while (first > work.instance && found < accesses)
        found += traces_.trace(instance_of(work.task, --first).profile)->accesses + 1;
    for (std::uint64_t number = first; number < end; ++number) {
        cursor_.open(traces_, instance_of(work.task, number));
        follow(number == first ? found - std::min(found, accesses) : 0, cursor_.trace().accesses);
    }
}

/// Uses the lines of the accesses between two positions of the instance that the cursor has just opened.
void StoreWarmer::follow(std::uint64_t from, std::uint64_t to) {
    if (from >= to) return;
    for (const TraceItem* segment = &cursor_.seek(from); segment != nullptr; segment = cursor_.next_segment()) {
        const std::uint64_t start = cursor_.segment_position();
        if (start >= to) return;
        for (std::uint64_t position = std::max(from, start); position < std::min(to, start + segment->accesses);
             ++position) {
            const Request request = request_of(segment->traced[position - start], cursor_.bases(), 0);
            store_.touch(store_.line_bytes().quotient(request.address), request.array, request.writes);
        }
    }
}

}  // namespace spansim
