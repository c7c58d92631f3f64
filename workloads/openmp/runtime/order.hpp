#pragma once

// Which earlier code the pragmas allow to run at the same time as the code that is running now.

#include <cstdint>
#include <vector>

namespace spansim::openmp {

/// A stretch of one task's or one iteration's code. Segments are numbered as they begin.
using Segment = std::uint32_t;

/// Knows of each segment since the last barrier whether it happens before the present one. It does if the same
/// thread is sure to run both, unless it belongs to a task that has not been waited for; or if a chain of releases
/// and acquires leads from it. A task runs as it is created, so it and its descendants are a range of segments.
class Order {
public:
    /// Stands for all that happened before a release. 0 stands for nothing.
    using Release = std::uint32_t;

    /// Code with equal owners runs on one thread, whatever the size of the team.
    struct Owner {
        std::uint32_t group = 0;  ///< 0 for threads by their numbers; else a construct, or loops that are cut alike
        std::uint64_t index = 0;

        bool operator==(const Owner&) const = default;
    };

    struct Range {
        Segment first, end;
    };

    /// What one thread knows.
    struct Thread {
        struct Task {
            Segment first, parent;
            Release parent_acquired, parent_children_acquired;
            std::uint32_t releases_before;
        };

        Owner owner;
        std::vector<Range> unjoined;  ///< tasks that have run but have not been waited for
        std::vector<Range>
            orphans;              ///< those of them that their parents left behind, which `taskwait` does not join
        std::vector<Task> tasks;  ///< those that it is inside
        std::vector<Segment> groups;  ///< where each open `taskgroup` began
        Release acquired = 0, children_acquired = 0;
    };

    enum class Relation : std::uint8_t { before, other_thread, unjoined_task };

    Segment now() const { return now_; }
    /// All segments below this one ended before the last barrier.
    Segment oldest() const { return oldest_; }
    bool in_task() const { return !thread_->tasks.empty(); }
    bool has_unjoined_tasks() const { return !thread_->unjoined.empty(); }
    bool has_unjoined_tasks_after(Segment segment) const {
        return has_unjoined_tasks() && thread_->unjoined.back().end > segment;
    }
    bool has_acquired() const { return thread_->acquired != 0; }
    /// Whether a segment is an earlier iteration of the loop that is running.
    bool in_this_loop(Segment segment) const { return segment >= loop_first_; }
    bool same_thread(Segment segment) const { return owner_of(segment) == thread_->owner; }

    /// Leaves out chains of releases.
    Relation relation(Segment segment) const {
        if (contains(thread_->unjoined, segment)) return Relation::unjoined_task;
        if (segment >= owner_first_) return Relation::before;
        if (segment >= loop_first_ && loop_chunk_ == 1) return Relation::other_thread;
        return same_thread(segment) ? Relation::before : Relation::other_thread;
    }

    /// Whether a chain of releases leads here from a segment. It gives up after looking at `most` releases.
    bool follows(Segment segment, std::size_t most = SIZE_MAX);

    /// Forgets all that went before. Gives true if segments are numbered from the start again.
    bool barrier();
    /// Forgets what a thread knew before the last barrier.
    void reset(Thread& thread) const;
    void switch_to(Thread& thread, Owner owner);
    void set_owner(Owner owner) { switch_to(*thread_, owner); }

    /// Each `chunk` iterations have one owner. If `pinned`, the first ones are thread 0's.
    void begin_loop(std::uint32_t group, std::uint64_t chunk, bool pinned);
    void next_iteration();
    void end_loop() { loop_first_ = no_loop; }

    void begin_task(bool deferred);
    void end_task(bool deferred);
    void wait_for_children();
    void begin_group() { thread_->groups.push_back(next_); }
    void end_group();

    /// All that has happened before now, together with an earlier release. The present segment ends.
    Release release(Release earlier);
    /// The same at the end of a task, for later tasks of its parent.
    Release release_to_siblings() { return snapshot(0); }
    void acquire(Release release) { thread_->acquired = merge(thread_->acquired, release); }

private:
    static constexpr Segment no_loop = ~Segment{0};

    /// The owner of the segments from `first` on. With a `chunk`, each is the next iteration from `owner.index` on.
    struct Span {
        Segment first;
        bool pinned;
        std::uint64_t chunk;
        Owner owner;

        Owner owner_of(Segment segment) const;
    };

    struct Node {
        Segment end;  ///< it covers no segment from this one on
        Segment own;  ///< the segment that released; 0 if it only joins the two below
        Release earlier[2];
        std::uint32_t first_unjoined;  ///< in `snapshots_`, up to the next node's
        Segment known;                 ///< a segment that a search has found it to follow
        std::uint32_t search;          ///< the last that came by
    };

    template <class Ranges>
    static bool contains(const Ranges& ranges, Segment segment) {
        if (ranges.empty() || segment >= ranges.back().end) return false;
        std::size_t low = 0, high = ranges.size() - 1;
        while (low < high) {
            const std::size_t middle = (low + high) / 2;
            if (segment < ranges[middle].end)
                high = middle;
            else
                low = middle + 1;
        }
        return segment >= ranges[low].first;
    }

    Owner owner_of(Segment segment) const;
    void take_number();
    void begin_segment();
    Release snapshot(Release earlier);
    Release merge(Release a, Release b);
    bool covers(Release release, Segment segment, const Owner& owner) const;

    Thread* thread_ = nullptr;
    Segment oldest_ = 1, next_ = 1, now_ = 0;
    Segment owner_first_ = 0;  ///< the segments from this one on have the present owner
    std::vector<Span> spans_;
    Segment loop_first_ = no_loop;
    std::uint64_t loop_chunk_ = 0, iteration_ = 0;
    std::uint32_t loop_group_ = 0;
    bool loop_pinned_ = false;
    std::vector<Node> nodes_;
    std::vector<Range> snapshots_;
    std::vector<Release> open_;  ///< of a search
    std::uint32_t searches_ = 0, releases_ = 0;
};

}  // namespace spansim::openmp
