#include "sim/memory/cores.hpp"

namespace spansim {

Cores::Cores(const Recording& recording, const Machine& machine)
    : machine_(machine),
      arbiter_(machine),
      atlas_(recording, machine),
      pending_(machine.cores),
      places_(machine.cores),
      requests_(machine.cores),
      by_array_(recording.arrays.size()) {}

void Cores::start(const PricedGraph& plan) {
    plan_ = &plan;
    jump(0);
    grants_ = 0;
    arbiter_.reset();
    atlas_.drop_walkers();
    by_bank_.assign(machine_.memory.banks, {});
    by_array_.assign(by_array_.size(), {});
}

void Cores::begin(std::uint32_t core, const Job& job) {
    place_at(core, job, job.first, job.range);
    leave_piece(core, job.start - now_);
}

void Cores::place_at(std::uint32_t core, const Job& job, std::uint64_t instance, std::size_t run) {
    Place& place = places_[core];
    place.snapshot = plan_->topology().graph().task(job.task).snapshot;
    place.instance = instance;
    place.end_instance = job.first + job.count;
    place.range = run;
    place.earliest_end = 0;
    open_instance(core);
}

void Cores::open_instance(std::uint32_t core) {
    Place& place = places_[core];
    place.cursor.open(atlas_, plan_->topology().profile(place.range), place.snapshot, place.instance);
    pending_[core].state = place.cursor.route().start;
}

/// Goes on to the core's next access or the end of its job. Its present piece ends in `delay` cycles.
[[gnu::noinline]] void Cores::leave_piece(std::uint32_t core, Cycles delay) {
    Place& place = places_[core];
    Pending& pending = pending_[core];
    while (true) {
        if (const Leg* piece = place.cursor.next_piece()) {
            for (const auto& [array, stops] : piece->stops_by_array) by_array_[array].granted += stops;
            const Pacer::Step step = atlas_.pacer().step(pending.state, 0, piece->lead);
            pending.state = step.state;
            delay = checked_add(delay, step.cycles);
            if (ask(core, *piece, 0, delay)) return;
        } else if (++place.instance < place.end_instance) {
            if (place.instance == plan_->topology().range_end(place.range)) ++place.range;
            open_instance(core);
        } else {
            pending.stop = nullptr;
            pending.due = std::max(checked_add(now_, delay), place.earliest_end);
            endings_.emplace(pending.due, core);
            pause_ = std::min(pause_, pending.due);
            return;
        }
    }
}

/// False if the stop is the piece's end.
bool Cores::ask(std::uint32_t core, const Leg& piece, std::size_t stop, Cycles delay) {
    if (stop + 1 == piece.stops.size()) return false;
    Pending& pending = pending_[core];
    pending.stop = &piece.stops[stop];
    pending.piece = &piece;
    pending.end = &piece.stops.back();
    pending.bases = places_[core].cursor.bases();
    pending.due = now_ + delay;
    requests_.add(now_, delay, {pending.bases[pending.stop->base] + pending.stop->offset + core});
    return true;
}

void Cores::run(Cycles limit, std::uint64_t grants) {
    if (machine_.core.pipeline == Pipeline::serial)
        run_cycles<Pipeline::serial>(limit, grants);
    else
        run_cycles<Pipeline::inorder>(limit, grants);
}

template <Pipeline Kind>
void Cores::run_cycles(Cycles limit, std::uint64_t grants) {
    // Copies, which the compiler can keep in registers across the stores below.
    Pending* const cores = pending_.data();
    RequestCounts* const by_bank = by_bank_.data();
    RequestCounts* const by_array = by_array_.data();
    Pacer& pacer = atlas_.pacer();

    pause_ = std::min(limit, endings_.empty() ? never : endings_.top().first);
    while (grants_ < grants) {
        const Cycles now = now_ = requests_.next(now_, pause_);
        if (now == pause_) return;
        Calendar<Request>::Writer writer(requests_, now);
        const auto granted = [&](Request request, std::uint32_t bank) __attribute__((always_inline)) {
            const std::uint32_t id = request.core();
            Pending& core = cores[id];
            const Stop* const stop = core.stop;
            const Stop* const next = ++core.stop;
            ++by_bank[bank].granted;
            Cycles delay = stop->gap;
            if constexpr (Kind == Pipeline::inorder) {
                const Pacer::Step step = pacer.step(core.state, now - core.due, stop->onward);
                delay = step.cycles;
                core.state = step.state;
            }
            if (next == core.end) [[unlikely]] {
                writer.flush();
                return leave_piece(id, delay);
            }
            core.due = now + delay;
            writer.add(delay, {core.bases[next->base] + next->offset + id});
        };
        const auto refused = [&](Request request, std::uint32_t bank) __attribute__((always_inline)) {
            const Pending& core = cores[request.core()];
            ++by_bank[bank].refused;
            ++by_array[core.piece->arrays[core.stop - core.piece->stops.data()]].refused;
            --grants_;
            writer.add(1, request);
        };
        const std::span<const Request> due = requests_.take(now);
        grants_ += due.size();
        arbiter_.arbitrate(due, granted, refused);
        writer.flush();
        now_ = now + 1;
    }
}

std::optional<std::uint32_t> Cores::take_finished() {
    if (endings_.empty() || endings_.top().first != now_) return std::nullopt;
    const std::uint32_t core = endings_.top().second;
    endings_.pop();
    return core;
}

double Cores::position(std::uint32_t core, const Job& job) const {
    const Pending& pending = pending_[core];
    const double wait = real(pending.due - std::min(pending.due, now_));
    if (pending.stop == nullptr) return real(job.ideal) - wait;
    const Place& place = places_[core];
    const double scale = instance_cycles(core, job) / real(place.cursor.route().length);
    return real(plan_->durations().of(job.task, job.range, job.first, place.instance - job.first)) +
           (real(place.cursor.piece_start() + pending.stop->time) - wait) * scale;
}

double Cores::instance_cycles(std::uint32_t core, const Job& job) const {
    return real(plan_->durations().of(job.task, places_[core].range, places_[core].instance, 1));
}

Period Cores::period(std::uint32_t core, const Job& job, double most) const {
    if (pending_[core].stop == nullptr || job.start >= now_) return {};
    const Place& place = places_[core];
    const double instance = instance_cycles(core, job);
    const std::uint64_t alike =
        std::min(place.end_instance, plan_->topology().range_end(place.range)) - place.instance;
    if (instance <= most && alike > 1) return {instance, alike - 1};
    Period period = place.cursor.period(most);
    period.cycles *= instance / real(place.cursor.route().length);
    return period;
}

void Cores::jump(Cycles now) {
    for (Pending& pending : pending_) pending.due += now - now_;
    now_ = now;
    requests_.clear();
    endings_ = {};
}

void Cores::resume(std::uint32_t core, const Job& job, double position) {
    if (job.start >= now_) return begin(core, job);
    const Durations& durations = plan_->durations();
    const auto before = [&](std::uint64_t count) {
        return real(durations.of(job.task, job.range, job.first, count));
    };
    std::uint64_t ended = 0;
    for (std::uint64_t step = std::bit_floor(job.count); step != 0; step /= 2)
        if (ended + step < job.count && before(ended + step) <= position) ended += step;

    const Pending interrupted = pending_[core];
    const std::uint64_t instance = job.first + ended;
    const std::size_t run = plan_->topology().range_of(job.task, instance);
    place_at(core, job, instance, run);
    Place& place = places_[core];
    place.earliest_end = job.start + job.ideal;
    const Cycles length = place.cursor.route().length;
    const Cycles duration = std::max<Cycles>(1, durations.of(job.task, run, instance, 1));
    const Cycles time = whole((position - before(ended)) * real(length) / real(duration));

    const Leg* piece = place.cursor.seek(time);
    if (piece == nullptr) return leave_piece(core, 0);
    const Cycles into = time - place.cursor.piece_start();
    const std::size_t stop = std::ranges::lower_bound(piece->stops, into, {}, &Stop::time) - piece->stops.begin();
    const Cycles delay = piece->stops[stop].time - into;
    Pending& pending = pending_[core];
    pending.state = piece->states[stop];
    if (!ask(core, *piece, stop, delay)) return leave_piece(core, delay);
    // Whole periods on, it is in the same state, and has been refused for as long.
    if (pending.stop == interrupted.stop && pending.due == std::max(interrupted.due, now_)) {
        pending.state = interrupted.state;
        pending.due = interrupted.due;
    }
}

void Cores::tidy() {
    if (!atlas_.pacer().crowded()) return;
    std::vector<Pacer::State> in_use;
    in_use.reserve(pending_.size());
    for (const Pending& pending : pending_) in_use.push_back(pending.state);
    atlas_.pacer().forget(in_use);
}

}  // namespace spansim
