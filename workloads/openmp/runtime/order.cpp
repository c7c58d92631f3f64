#include "workloads/openmp/runtime/order.hpp"

#include <algorithm>

#include "workloads/openmp/runtime/trace.hpp"

namespace spansim::openmp {
namespace {

using Ranges = std::vector<Order::Range>;

void drop_from(Ranges& ranges, Segment first) {
    while (!ranges.empty() && ranges.back().first >= first) ranges.pop_back();
    if (!ranges.empty()) ranges.back().end = std::min(ranges.back().end, first);
}

void append_range(Ranges& ranges, Order::Range range) {
    if (!ranges.empty() && ranges.back().end == range.first)
        ranges.back().end = range.end;
    else
        ranges.push_back(range);
}

/// Makes `to` equal `from` for the segments from `first` on.
void copy_from(Ranges& to, const Ranges& from, Segment first) {
    drop_from(to, first);
    auto range = from.end();
    while (range != from.begin() && range[-1].end > first) --range;
    for (; range != from.end(); ++range) append_range(to, {std::max(range->first, first), range->end});
}

}  // namespace

Order::Owner Order::Span::owner_of(Segment segment) const {
    if (chunk == 0) return owner;
    const std::uint64_t iteration = owner.index + (segment - first);
    if (pinned && iteration < chunk) return {};
    return {owner.group, chunk == 1 ? iteration : iteration / chunk};
}

Order::Owner Order::owner_of(Segment segment) const {
    return std::ranges::upper_bound(spans_, segment, {}, &Span::first)[-1].owner_of(segment);
}

bool Order::barrier() {
    const bool restarts = next_ > no_loop / 2;
    if (restarts) next_ = 1;
    oldest_ = next_;
    spans_.clear();
    nodes_.clear();
    snapshots_.clear();
    return restarts;
}

void Order::reset(Thread& thread) const {
    thread.unjoined.clear();
    thread.orphans.clear();
    std::ranges::fill(thread.groups, oldest_);
    thread.acquired = thread.children_acquired = 0;
}

void Order::take_number() {
    if (next_ == no_loop)
        fail(Failure::refusal, "",
             "the race check has met 2^31 iterations and tasks with no barrier between them, which is its limit; "
             "use "
             "a smaller input, or --allow-races");
    now_ = next_++;
}

void Order::begin_segment() {
    take_number();
    if (spans_.empty() || spans_.back().chunk != 0 || spans_.back().owner != thread_->owner)
        spans_.push_back({now_, false, 0, thread_->owner});
}

void Order::switch_to(Thread& thread, Owner owner) {
    thread_ = &thread;
    thread.owner = owner;
    begin_segment();
    owner_first_ = now_;
}

void Order::begin_loop(std::uint32_t group, std::uint64_t chunk, bool pinned) {
    loop_first_ = next_;
    loop_group_ = group;
    loop_chunk_ = chunk;
    loop_pinned_ = pinned;
    iteration_ = 0;
    next_iteration();
}

void Order::next_iteration() {
    take_number();
    owner_first_ = now_;
    if (iteration_ == 0 || spans_.back().chunk == 0)
        spans_.push_back({now_, loop_pinned_, loop_chunk_, {loop_group_, iteration_}});
    ++iteration_;
    thread_->owner = spans_.back().owner_of(now_);
    thread_->acquired = thread_->children_acquired = 0;
}

void Order::begin_task(bool deferred) {
    thread_->tasks.push_back({next_, now_, thread_->acquired, thread_->children_acquired, releases_});
    thread_->children_acquired = 0;
    if (deferred) begin_segment();
}

void Order::end_task(bool deferred) {
    Thread& thread = *thread_;
    const Thread::Task task = thread.tasks.back();
    thread.tasks.pop_back();
    copy_from(thread.orphans, thread.unjoined, task.first);
    thread.children_acquired = merge(thread.children_acquired, task.parent_children_acquired);
    if (!deferred) return;

    drop_from(thread.unjoined, task.first);
    append_range(thread.unjoined, {task.first, next_});
    if (thread.acquired != task.parent_acquired)
        thread.children_acquired = merge(thread.children_acquired, thread.acquired);
    thread.acquired = task.parent_acquired;
    // The parent keeps its segment, so that its children make one range, unless a release has covered that segment.
    if (releases_ == task.releases_before)
        now_ = task.parent;
    else
        begin_segment();
}

void Order::wait_for_children() {
    copy_from(thread_->unjoined, thread_->orphans, in_task() ? thread_->tasks.back().first : oldest_);
    acquire(thread_->children_acquired);
}

void Order::end_group() {
    drop_from(thread_->unjoined, thread_->groups.back());
    drop_from(thread_->orphans, thread_->groups.back());
    thread_->groups.pop_back();
    acquire(thread_->children_acquired);
}

Order::Release Order::snapshot(Release earlier) {
    nodes_.push_back(
        {next_, now_, {thread_->acquired, earlier}, static_cast<std::uint32_t>(snapshots_.size()), 0, 0});
    snapshots_.insert(snapshots_.end(), thread_->unjoined.begin(), thread_->unjoined.end());
    return static_cast<Release>(nodes_.size());
}

Order::Release Order::release(Release earlier) {
    const Release made = snapshot(earlier);
    ++releases_;
    begin_segment();
    return made;
}

Order::Release Order::merge(Release a, Release b) {
    if (a == 0 || b == 0 || a == b) return std::max(a, b);
    const Release later = std::max(a, b), sooner = std::min(a, b);
    if (std::ranges::count(nodes_[later - 1].earlier, sooner) != 0) return later;
    nodes_.push_back({std::max(nodes_[a - 1].end, nodes_[b - 1].end),
                      0,
                      {later, sooner},
                      static_cast<std::uint32_t>(snapshots_.size()),
                      0,
                      0});
    return static_cast<Release>(nodes_.size());
}

bool Order::covers(Release release, Segment segment, const Owner& owner) const {
    const Node& node = nodes_[release - 1];
    if (node.known == segment) return true;
    if (node.own == 0) return false;
    const std::size_t end = release == nodes_.size() ? snapshots_.size() : nodes_[release].first_unjoined;
    return !contains(std::span(snapshots_).subspan(node.first_unjoined, end - node.first_unjoined), segment) &&
           owner_of(node.own) == owner;
}

[[gnu::noinline]] bool Order::follows(Segment segment, std::size_t most) {
    const Release start = thread_->acquired;
    if (start == 0) return false;
    const Owner owner = owner_of(segment);
    ++searches_;
    open_.assign(1, start);
    for (std::size_t i = 0; i < open_.size() && i < most; ++i) {
        Node& node = nodes_[open_[i] - 1];
        if (node.search == searches_ || node.end <= segment) continue;
        node.search = searches_;
        if (covers(open_[i], segment, owner)) {
            nodes_[start - 1].known = segment;
            return true;
        }
        for (const Release earlier : node.earlier)
            if (earlier != 0) open_.push_back(earlier);
    }
    return false;
}

}  // namespace spansim::openmp
