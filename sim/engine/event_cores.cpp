#include "sim/engine/event_cores.hpp"

namespace spansim {

EventCores::EventCores(const Machine& machine, const Core& rules, TraceCache& traces)
    : traces_(traces),
      gaps_(rules, traces.gaps()),
      pending_(machine.cores),
      cursors_(machine.cores),
      requests_(machine.cores),
      waits_(machine.cores) {}

void EventCores::start(const Topology& topology, Memory& memory) {
    topology_ = &topology;
    memory_ = &memory;
    now_ = grants_ = 0;
    watched_ = no_id;
    requests_.clear();
    endings_ = {};
    previews_.resize(memory.looks_ahead() ? pending_.size() : 0);
}

void EventCores::begin(std::uint32_t core, const Job& job, Cycles delay) {
    cursors_[core].open(traces_, *topology_, job);
    pending_[core].state = {};
    enter_next_segment(core, delay);
    show_preview(core, false);
}

void EventCores::show_preview(std::uint32_t core, bool after_skip) {
    if (previews_.empty() || pending_[core].access == nullptr) return;
    previews_[core].open(cursors_[core], core, *status(core).access);
    memory_->preview(core, previews_[core], after_skip);
}

/// Goes on to the core's next access, or to the end of its job. Its present segment ends in `delay` cycles.
[[gnu::noinline]] void EventCores::enter_next_segment(std::uint32_t core, Cycles delay) {
    Pending& pending = pending_[core];
    const TraceItem* segment = nullptr;
    do {
        segment = cursors_[core].next_segment();
        if (segment == nullptr) return finish_later(core, delay);
        const GapTimer::Crossing lead = gaps_.cross(pending.state, 0, segment->lead);
        pending.state = lead.state;
        delay = checked_add(delay, lead.cycles);
    } while (segment->traced.empty());

    if (!gaps_.core_overlaps()) fixed_gaps_ = gaps_.fixed_cycles();
    point_at(core, 0);
    pending.due = checked_add(now_, delay);
    if (pending_.size() > 1) requests_.add(now_, delay, request_of(*pending.access, pending.bases, core));
    if (core == watched_) {
        watched_event_ = true;
        pause_ = std::min(pause_, now_ + 1);
    }
}

void EventCores::point_at(std::uint32_t core, std::size_t access) {
    const TraceCursor& cursor = cursors_[core].instance();
    const std::vector<TracedAccess>& traced = cursor.segment().traced;
    Pending& pending = pending_[core];
    pending.access = &traced[access];
    pending.end = traced.data() + traced.size();
    pending.bases = cursor.bases();
}

void EventCores::finish_later(std::uint32_t core, Cycles delay) {
    Pending& pending = pending_[core];
    pending.access = nullptr;
    pending.due = checked_add(now_, delay);
    endings_.emplace(pending.due, core);
    pause_ = std::min(pause_, pending.due);
}

std::optional<std::uint32_t> EventCores::take_finished() {
    if (endings_.empty() || endings_.top().first != now_) return std::nullopt;
    const std::uint32_t core = endings_.top().second;
    endings_.pop();
    return core;
}

void EventCores::run(Cycles limit, std::uint64_t grants) {
    pause_ = std::min(limit, endings_.empty() ? never : endings_.top().first);
    if (pending_.size() == 1 && pending_.front().access != nullptr)
        gaps_.core_overlaps() ? run_alone<true>(grants) : run_alone<false>(grants);
    else
        gaps_.core_overlaps() ? run_together<true>(grants) : run_together<false>(grants);
}

/// The core's access has been granted after `stall` cycles. Gives the cycles until its next one, or its segment's
/// end.
template <bool Overlaps>
[[gnu::always_inline]] inline Cycles EventCores::cross_gap(Pending& core, Cycles stall) {
    const GapId gap = (core.access++)->gap;
    if constexpr (!Overlaps) return fixed_gaps_[gap];
    const GapTimer::Crossing crossing = gaps_.cross(core.state, stall, gap);
    core.state = crossing.state;
    return crossing.cycles;
}

template <bool Overlaps>
void EventCores::run_together(std::uint64_t grants) {
    Pending* const cores = pending_.data();
    Cycles* const waits = waits_.data();
    while (grants_ < grants) {
        const Cycles now = now_ = requests_.next(now_, pause_);
        if (now == pause_) return;
        const std::span<const Request> due = requests_.take(now);
        memory_->serve(now, due, {waits, due.size()});

        Calendar<Request>::Writer writer(requests_, now);
        std::size_t waiting = 0;
        for (std::size_t i = 0; i < due.size(); ++i) {
            if (waits[i] != 0) {
                Request again = due[i];
                again.has_waited = true;
                writer.add(waits[i], again);
                ++waiting;
                continue;
            }
            const std::uint32_t id = due[i].core;
            Pending& core = cores[id];
            const Cycles delay = cross_gap<Overlaps>(core, now - core.due);
            if (core.access == core.end) [[unlikely]] {
                writer.flush();
                enter_next_segment(id, delay);
                continue;
            }
            core.due = now + delay;
            writer.add(delay, request_of(*core.access, core.bases, id));
        }
        writer.flush();
        grants_ += due.size() - waiting;
        now_ = now + 1;
    }
}

/// A lone core needs no calendar, and memory can serve most of a segment in one call.
template <bool Overlaps>
void EventCores::run_alone(std::uint64_t grants) {
    while (pending_.front().access != nullptr && grants_ < grants) {
        Pending core = pending_.front();
        cursors_.front().instance().write_requests(0, segment_requests_);
        std::span<Request> left = std::span(segment_requests_).last(core.end - core.access);
        grants_ += left.size();
        Cycles time = core.due;
        while (!left.empty()) {
            const std::size_t granted = memory_->grant_in_turn(time, left);
            for (std::size_t i = 0; i < granted; ++i) time += cross_gap<Overlaps>(core, 0);
            if (granted == left.size()) break;
            Cycles stall = 0, wait = 0;
            do {
                memory_->serve(time + stall, left.subspan(granted, 1), {&wait, 1});
                left[granted].has_waited = true;
                stall += wait;
            } while (wait != 0);
            time += stall + cross_gap<Overlaps>(core, stall);
            left = left.subspan(granted + 1);
        }
        now_ = time;
        pending_.front().state = core.state;
        enter_next_segment(0, 0);
    }
}

EventCores::Status EventCores::status(std::uint32_t core) const {
    const Pending& pending = pending_[core];
    Status status{cursors_[core], std::nullopt, pending.state, static_cast<std::int64_t>(pending.due - now_)};
    if (pending.access != nullptr)
        status.access = pending.access - cursors_[core].instance().segment().traced.data();
    return status;
}

void EventCores::move(std::uint32_t core, std::uint64_t shift, std::uint64_t instances, std::uint64_t accesses) {
    const Status before = status(core);
    cursors_[core].skip(shift, instances, before.position() + accesses);
    point_at(core, *before.access);
    show_preview(core, true);
}

void EventCores::update_requests(std::span<const Cycles> delays) {
    for (const auto& [cycle, old] : requests_.take_all(now_)) {
        Pending& core = pending_[old.core];
        const Cycles delay = delays.empty() ? 0 : delays[old.core];
        core.due += delay;
        Request request = request_of(*core.access, core.bases, old.core);
        // The preview of a core that has moved starts with this access, so memory must count it.
        request.has_waited = old.has_waited && previews_.empty();
        requests_.add(now_, cycle - now_ + delay, request);
    }
}

void EventCores::tidy() {
    if (!gaps_.is_full()) return;
    std::vector<GapTimer::State> in_use;
    in_use.reserve(pending_.size());
    for (const Pending& pending : pending_) in_use.push_back(pending.state);
    gaps_.forget(in_use);
}

}  // namespace spansim
