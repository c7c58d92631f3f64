#pragma once

#include "sim/stream/access_trace.hpp"

namespace spansim {

/// Follows one instance through its AccessTrace, a segment at a time. A position is the number of accesses that the
/// instance has made.
class TraceCursor {
public:
    /// Stands before the instance's first segment.
    void open(TraceCache& cache, const Instance& instance);

    /// Null after the last.
    const TraceItem* next_segment() { return advance(std::nullopt); }
    /// Moves on to the segment that holds the access at this position, which must lie past the present segment.
    const TraceItem& seek(std::uint64_t position) { return *advance(position); }

    const Instance& instance() const { return instance_; }
    const AccessTrace& trace() const { return *trace_; }
    const KernelCode& kernel() const { return *kernel_; }
    std::span<const std::uint64_t> variables() const { return variables_; }

    /// These describe the present segment.
    std::size_t item() const { return next_item_ - 1; }
    const TraceItem& segment() const { return trace_->items[item()]; }
    std::uint64_t segment_position() const { return segment_end_ - segment().accesses; }
    const std::uint64_t* bases() const { return bases_.data(); }
    /// The repeats around it, the outermost first, as places among the trace's items.
    std::vector<std::size_t> enclosing_repeats() const;

    /// Replaces `requests` by the present segment's, as `core` makes them.
    void write_requests(std::uint32_t core, std::vector<Request>& requests) const;

private:
    const TraceItem* advance(std::optional<std::uint64_t> position);
    void skip_passes(const TraceItem& repeat, std::uint64_t passes);
    void find_bases(const TraceItem& segment);

    Instance instance_;
    std::shared_ptr<const AccessTrace> trace_;
    const KernelCode* kernel_ = nullptr;

    std::size_t next_item_ = 0;
    std::uint64_t segment_end_ = 0;
    std::vector<std::uint64_t> variables_, bases_;
    GatheredValues gathered_;
    std::size_t next_gathered_ = 0;
};

/// The request of a traced access, given the values of its segment's bases.
inline Request request_of(const TracedAccess& access, const std::uint64_t* bases, std::uint32_t core) {
    Request request = access.request;
    request.address += bases[access.base];
    request.core = static_cast<std::uint16_t>(core);
    return request;
}

}  // namespace spansim
