#include "sim/engine/warming.hpp"

#include <cmath>

namespace spansim {
namespace {

/// Work is warmed in parts that each use at most this share of the store, so that no part misses twice on one line.
constexpr double part_share = 0.85;
/// Only the last parts are warmed. The first of them fill the store, and the others show how often the rest missed.
constexpr int filling_parts = 2, counted_parts = 2;
constexpr std::uint64_t least_followed = 1 << 15;
/// Instances whose paths change more often than this are followed one by one.
constexpr std::size_t most_ranges = 64;

/// The units of `work` between two fractions of it.
SkippedWork part_of(SkippedWork work, double from, double to) {
    const auto units = [&](double fraction) {
        return static_cast<std::uint64_t>(fraction * static_cast<double>(work.rounds()) + 1e-6) * work.round;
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

std::optional<double> StoreWarmer::warm(std::span<const SkippedWork> works) {
    std::vector<SkippedWork> affine, irregular;
    for (const SkippedWork& work : works)
        if (work.count != 0) (is_affine(work) ? affine : irregular).push_back(work);
    const std::optional<double> misses = warm_affine(affine);

    // It takes about this many accesses to fill the store, since most use only a word of a line. Following more
    // than a small share of the work would cost as much as simulating it.
    const std::uint64_t filling =
        store_.capacity() * std::max<std::uint64_t>(4, store_.line_bytes().value() / sizeof(Word));
    for (const SkippedWork& work : irregular) {
        const AccessTrace& trace = *traces_.trace(instance_of(work.task, work.instance).profile);
        const std::uint64_t unit = work.passes ? trace.items[work.passes->repeat].accesses : trace.accesses;
        const std::uint64_t affordable = std::max(least_followed / irregular.size(), unit * work.count / 16);
        follow_end(work, std::min(filling / irregular.size(), affordable) + 1);
    }
    return irregular.empty() ? misses : std::nullopt;
}

std::optional<double> StoreWarmer::warm_affine(std::span<const SkippedWork> works) {
    if (works.empty()) return 0;
    const auto longest = static_cast<double>(std::ranges::max(works, {}, &SkippedWork::rounds).rounds());
    const auto fits = [&](double parts) {
        return lines_in(boxes_of(works, 1 - 1 / parts, 1)) <= part_share * static_cast<double>(store_.capacity());
    };
    double parts = 1;
    // Parts of whole rounds are equal in size.
    while (parts < longest && !fits(parts)) parts = longest / std::max(1.0, std::floor(longest / parts / 2));
    const bool can_count = parts < longest || fits(parts);

    const int warmed = std::min(static_cast<int>(std::min(std::ceil(parts), 8.0)),
                                can_count ? filling_parts + counted_parts : filling_parts);
    const bool is_whole = warmed >= parts;
    std::uint64_t misses_before = 0;
    for (int left = warmed; left > 0; --left) {
        if (left == (is_whole ? warmed : counted_parts)) misses_before = misses_;
        touch_part(works, std::max(0.0, 1 - left / parts), 1 - (left - 1) / parts);
    }
    if (!can_count) return std::nullopt;
    return static_cast<double>(misses_ - misses_before) * (is_whole ? 1 : parts / counted_parts);
}

/// Arrays that are streamed side by side age together. So a part goes in slices, unless each would use most lines
/// again.
void StoreWarmer::touch_part(std::span<const SkippedWork> works, double from, double to) {
    constexpr int slices = 8;
    const double slice = (to - from) / slices;
    const std::vector<AddressBox> whole = boxes_of(works, from, to);
    if (slices * lines_in(boxes_of(works, to - slice, to)) > 1.5 * lines_in(whole)) {
        for (const AddressBox& box : whole) touch(box);
        return;
    }
    for (int i = slices; i > 0; --i)
        for (const AddressBox& box : boxes_of(works, i == slices ? from : to - i * slice, to - (i - 1) * slice))
            touch(box);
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
    footprints_.merge(boxes);
    // The smallest boxes tend to be the most used, so they go last.
    std::ranges::stable_sort(boxes, std::greater{}, [&](const AddressBox& box) { return lines_in({&box, 1}); });
    return boxes;
}

double StoreWarmer::lines_in(std::span<const AddressBox> boxes) const {
    double lines = 0;
    for (const AddressBox& box : boxes) lines += box.lines(store_.line_bytes().value());
    return lines;
}

/// Only the end of a box that would fill the store more than twice is used.
void StoreWarmer::touch(AddressBox box) {
    const double kept = 2 * static_cast<double>(store_.capacity()) / lines_in({&box, 1});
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
        misses_ += store_.touch(line, box.array, box.writes) ? 1 : 0;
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
            misses_ +=
                store_.touch(store_.line_bytes().quotient(request.address), request.array, request.writes) ? 1 : 0;
        }
    }
}

}  // namespace spansim
