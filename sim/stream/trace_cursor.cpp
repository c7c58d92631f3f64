#include "sim/stream/trace_cursor.hpp"

#include <algorithm>

namespace spansim {
namespace {

std::uint64_t sign_extended(std::int32_t value) { return static_cast<std::uint64_t>(std::int64_t{value}); }

}  // namespace

void TraceCursor::open(TraceCache& cache, const Instance& instance) {
    if (instance.profile != instance_.profile) {
        trace_ = cache.trace(instance.profile);
        kernel_ = &cache.source().kernel(instance.profile);
        variables_.resize(2 * std::size_t{kernel_->index_count});
    }
    if (trace_->gathers && instance != instance_) gathered_ = cache.source().gather(instance);
    instance_ = instance;
    next_item_ = next_gathered_ = segment_end_ = 0;
    StreamSource::place_on_axes(*kernel_, instance.number, variables_);
}

const TraceItem* TraceCursor::advance(std::optional<std::uint64_t> position) {
    const std::vector<TraceItem>& items = trace_->items;
    while (next_item_ < items.size()) {
        const TraceItem& item = items[next_item_++];
        switch (item.kind) {
            case TraceItem::Kind::segment: {
                segment_end_ += item.accesses;
                const bool reached = !position || *position < segment_end_;
                if (reached) find_bases(item);
                next_gathered_ += item.gathered;
                if (reached) return &item;
                break;
            }
            case TraceItem::Kind::repeat:
                skip_passes(item, position ? std::min(item.passes, (*position - segment_end_) / item.accesses) : 0);
                break;
            case TraceItem::Kind::end_repeat: {
                const TraceItem& repeat = items[item.partner];
                if (++variables_[repeat.variable] < repeat.passes) next_item_ = item.partner + 1;
                break;
            }
            case TraceItem::Kind::computed_start:
                variables_[item.variable] = sign_extended((*gathered_)[next_gathered_++]);
                break;
        }
    }
    return nullptr;
}

void TraceCursor::skip_passes(const TraceItem& repeat, std::uint64_t passes) {
    variables_[repeat.variable] = passes;
    segment_end_ += passes * repeat.accesses;
    next_gathered_ += passes * repeat.gathered;
    if (passes == repeat.passes) next_item_ = repeat.partner + 1;
}

void TraceCursor::find_bases(const TraceItem& segment) {
    if (bases_.size() < segment.bases.size()) bases_.resize(segment.bases.size());
    std::uint64_t* value = bases_.data();
    for (const AddressBase& base : segment.bases) {
        std::uint64_t sum = 0;
        if (base.parent != no_id)
            sum = bases_[base.parent] +
                  base.element_bytes * sign_extended((*gathered_)[next_gathered_ + base.gathered]);
        for (const AddressBase::Term& term : base.terms) sum += term.bytes * variables_[term.variable];
        *value++ = sum;
    }
}

std::vector<std::size_t> TraceCursor::enclosing_repeats() const {
    std::vector<std::size_t> repeats;
    for (std::size_t place = 0; place < item(); ++place)
        if (const TraceItem& repeat = trace_->items[place];
            repeat.kind == TraceItem::Kind::repeat && repeat.partner > item())
            repeats.push_back(place);
    return repeats;
}

void TraceCursor::write_requests(std::uint32_t core, std::vector<Request>& requests) const {
    const std::vector<TracedAccess>& traced = segment().traced;
    requests.resize(traced.size());
    std::ranges::transform(traced, requests.begin(), [core, values = bases()](const TracedAccess& access) {
        return request_of(access, values, core);
    });
}

}  // namespace spansim
