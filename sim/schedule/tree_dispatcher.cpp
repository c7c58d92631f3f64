#include "sim/schedule/tree_dispatcher.hpp"

namespace spansim {

void TreeDispatcher::start(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores) {
    team_ = graph.team();
    tree_ = team_->tree();
    settings_ = settings;
    cores_ = graph.topology().graph().cores_used(cores);
    outside_cores_ = cores - cores_;
    busy_ = 0;
    now_ = allowance_renews_ = 0;
    allowance_ = settings.rate.dispatches;
    frames_.clear();
    unused_frames_.clear();
    ready_.clear();
    barriers_.clear();
    running_.clear();
    freed_.reset(cores_);
    ledger_.start(graph.topology());
    const auto root = tree_->entries_of(tree_->nodes.size() - 1);
    resume(add_frame({root.data(), root.data() + root.size()}));
}

std::uint32_t TreeDispatcher::add_frame(const Frame& frame) {
    if (unused_frames_.empty()) {
        frames_.push_back(frame);
        return static_cast<std::uint32_t>(frames_.size() - 1);
    }
    const std::uint32_t id = unused_frames_.back();
    unused_frames_.pop_back();
    frames_[id] = frame;
    return id;
}

void TreeDispatcher::resume(std::uint32_t first) {
    go_on(first);
    while (!resumable_.empty()) {
        const std::uint32_t id = resumable_.back();
        resumable_.pop_back();
        go_on(id);
    }
}

/// Gives false for a strand that takes no time.
bool TreeDispatcher::make_ready(std::uint32_t id, std::uint32_t strand) {
    Frame& frame = frames_[id];
    const std::uint64_t entry = std::uint64_t{frame.rank++} << 32 | id;
    if (team_->range(strand).cycles == 0) return false;
    frame.strand = strand;
    ready_.push_back(entry);
    auto place = ready_.end() - 1;
    for (; place != ready_.begin() && place[-1] < entry; --place) *place = place[-1];
    *place = entry;
    return true;
}

/// Follows a frame's entries until it has a strand ready, must wait, or ends.
void TreeDispatcher::go_on(std::uint32_t id) {
    using Entry = TaskTree::Entry;
    while (frames_[id].next != frames_[id].end) {
        Frame& frame = frames_[id];
        const auto [kind, operand] = *frame.next;
        if (kind == Entry::spawn) {
            const std::uint32_t lead = tree_->nodes[operand].lead;
            if (lead != no_id && !std::exchange(frame.has_run_lead, true) && make_ready(id, lead)) return;
            frame.has_run_lead = false;
            ++frame.next;
            ++frame.children;
            if (frame.group != no_id) ++frames_[frame.group].children;
            const auto entries = tree_->entries_of(operand);
            const Frame child{entries.data(), entries.data() + entries.size(), id, frame.group, 0, frame.rank};
            frame.rank += team_->strands(operand);
            resumable_.push_back(add_frame(child));
        } else if (kind == Entry::strand) {
            ++frame.next;
            if (make_ready(id, operand)) return;
        } else if (kind == Entry::group) {
            ++frame.next;
            const std::uint32_t group = add_frame({nullptr, nullptr, id, frame.group});
            frames_[id].group = group;
        } else {
            Frame& awaited = kind == Entry::wait ? frame : frames_[frame.group];
            awaited.waits = awaited.children != 0;
            if (awaited.waits) return;
            ++frame.next;
            if (kind == Entry::end_group) unused_frames_.push_back(std::exchange(frame.group, awaited.group));
        }
    }
    end(id);
}

void TreeDispatcher::end(std::uint32_t id) {
    Frame& frame = frames_[id];
    frame.has_ended = true;
    if (frame.children == 0) unused_frames_.push_back(id);
    if (frame.parent != no_id) lose_child(frame.parent);
    if (frame.group != no_id) lose_child(frame.group);
}

void TreeDispatcher::lose_child(std::uint32_t id) {
    Frame& frame = frames_[id];
    if (--frame.children != 0) return;
    if (frame.has_ended) unused_frames_.push_back(id);
    if (frame.waits) resumable_.push_back(frame.next == nullptr ? frame.parent : id);
}

/// Whether anything waits for the strand that a frame has just run.
bool TreeDispatcher::has_successor(const Frame& frame) const {
    if (frame.next != frame.end || frame.group != no_id) return true;
    if (frame.parent == no_id) return false;
    const Frame& parent = frames_[frame.parent];
    return std::any_of(parent.next, parent.end,
                       [](TaskTree::Entry entry) { return entry.kind == TaskTree::Entry::wait; });
}

void TreeDispatcher::advance(Cycles now) {
    if (now == now_) return;
    checked_multiply(now, cores_ + outside_cores_);  // No part of the cycle account can be larger than this.
    const std::uint64_t free = cores_ - busy_ + outside_cores_;
    const std::uint64_t queued = barriers_.empty() ? std::min<std::uint64_t>(cores_ - busy_, ready_.size()) : free;
    ledger_.pass(now_, (now - now_) * queued, (now - now_) * (free - queued), 0);
    now_ = now;
    allowance_ = now >= allowance_renews_ ? settings_.rate.dispatches : 0;
    for (; !barriers_.empty() && barriers_.front().passes == now; barriers_.pop_front())
        resume(barriers_.front().frame);
}

void TreeDispatcher::complete(TaskId task, CoreRange cores) {
    freed_.insert(cores.first);
    --busy_;
    ledger_.ended(task, now_);
    const std::uint32_t frame = running_[cores.first];
    if (settings_.barrier != 0 && has_successor(frames_[frame]))
        barriers_.push_back({checked_add(now_, settings_.barrier), frame});
    else
        resume(frame);
}

std::optional<Dispatch> TreeDispatcher::next(std::uint64_t) {
    const bool limited = settings_.rate.dispatches != 0;
    if (ready_.empty() || busy_ == cores_ || (limited && allowance_ == 0)) return std::nullopt;
    if (limited) {
        --allowance_;
        allowance_renews_ = checked_add(now_, settings_.rate.period);
    }
    std::uint32_t core = freed_.first();
    if (core == no_id) {
        core = static_cast<std::uint32_t>(running_.size());
        running_.emplace_back();
    } else {
        freed_.erase(core);
    }
    ++busy_;
    running_[core] = static_cast<std::uint32_t>(ready_.back());
    ready_.pop_back();
    const std::uint32_t strand = frames_[running_[core]].strand;
    const TaskId task = team_->range(strand).task;
    ledger_.dispatched(task, now_, settings_.latency);
    return Dispatch{task, {core, 1}, 0, 1, strand, checked_add(now_, settings_.latency)};
}

}  // namespace spansim
