#pragma once

#include <utility>

#include "sim/engine/job_table.hpp"
#include "sim/memory/memory.hpp"
#include "sim/stream/trace_cursor.hpp"

namespace spansim {

/// Follows a job through the traces of its instances, a segment at a time.
class JobCursor {
public:
    /// Stands before the job's first segment. The cache and the topology must outlive it.
    void open(TraceCache& cache, const Topology& topology, const Job& job) {
        cache_ = &cache;
        topology_ = &topology;
        snapshot_ = topology.graph().task(job.task).snapshot;
        next_instance_ = job.first;
        end_instance_ = job.first + job.count;
        range_ = job.range;
        open_next_instance();
    }

    /// Null after the job's last.
    const TraceItem* next_segment() {
        const TraceItem* segment = instance_.next_segment();
        for (; segment == nullptr && next_instance_ < end_instance_; segment = instance_.next_segment())
            open_next_instance();
        return segment;
    }

    const TraceCursor& instance() const { return instance_; }
    /// The range that holds the present instance.
    std::size_t range() const { return range_; }
    std::uint64_t next_instance() const { return next_instance_; }
    std::uint64_t instances_left() const { return end_instance_ - next_instance_; }

    /// Leaves out the job's next `instances`, after moving the whole job on by `shift` instances. Where the present
    /// instance has a twin that far ahead, it becomes that twin. Then the cursor goes to the segment that holds the
    /// access at `position`.
    void skip(std::uint64_t shift, std::uint64_t instances, std::uint64_t position) {
        next_instance_ += shift + instances;
        end_instance_ += shift;
        Instance present = instance_.instance();
        if (next_instance_ <= topology_->range_end(range_)) present.number = next_instance_ - 1;
        instance_.open(*cache_, present);
        instance_.seek(position);
    }

private:
    void open_next_instance() {
        while (next_instance_ >= topology_->range_end(range_)) ++range_;
        instance_.open(*cache_, {topology_->profile(range_), snapshot_, next_instance_++});
    }

    TraceCache* cache_ = nullptr;
    const Topology* topology_ = nullptr;
    SnapshotId snapshot_ = no_id;
    std::uint64_t next_instance_ = 0, end_instance_ = 0;
    std::size_t range_ = 0;
    TraceCursor instance_;
};

/// Shows a memory the rest of a job, through a cursor of its own.
class TracePreview final : public AccessPreview {
public:
    /// Starts at one of the accesses of the segment at which `cursor` stands.
    void open(const JobCursor& cursor, std::uint32_t core, std::size_t first_access) {
        cursor_ = cursor;
        core_ = core;
        first_access_ = first_access;
    }

    std::span<const Request> next_accesses() override {
        if (!first_access_) {
            const TraceItem* segment = cursor_.next_segment();
            while (segment != nullptr && segment->traced.empty()) segment = cursor_.next_segment();
            if (segment == nullptr) return {};
        }
        cursor_.instance().write_requests(core_, requests_);
        return std::span(requests_).subspan(std::exchange(first_access_, std::nullopt).value_or(0));
    }

private:
    JobCursor cursor_;
    std::uint32_t core_ = 0;
    std::optional<std::size_t> first_access_;  ///< set until the first segment has been shown
    std::vector<Request> requests_;
};

}  // namespace spansim
