#include "sim/memory/sampler.hpp"

#include <cmath>

namespace spansim {
namespace {

/// A window measures about this many grants, after half as many in which the cores settle.
constexpr double window_grants_per_core = 512;
constexpr double least_window_grants = 16384;
/// How many whole jobs a core must be simulated for, if leaps are never to move it within one.
constexpr double least_rounds_seen = 3;
/// How often in a row whole periods may give a short leap or none, before a leap ignores them.
constexpr int most_shortfalls = 6;
/// A leap ends when fewer than this share of its cores are still busy, since the rest then go faster.
constexpr double least_busy_share = 0.875;

}  // namespace

Sampler::Sampler(JobBoard& board, Cores& cores, const Machine& machine, double ratio)
    : board_(board),
      cores_(cores),
      hold_(machine.scheduler.latency),
      ratio_(ratio),
      core_paces_(machine.cores),
      positions_(machine.cores) {}

void Sampler::run(const Simulate& simulate) {
    while (!board_.done()) {
        // Windows vary, so as not to keep step with anything periodic in the program.
        const double window = std::max(least_window_grants, window_grants_per_core * board_.busy_cores());
        const std::uint64_t half = whole(window * (0.375 + 0.25 * random_.uniform()));
        const Cycles opened = board_.now();
        simulate(half);
        const Cycles settled = board_.now();
        const Readings start = read();
        simulate(half);
        const Readings middle = read();
        // The first cycles of a task say little about the rest, so no leap is longer than its age.
        const auto earned = [&] {
            return std::min(ratio_ * real(board_.now() - opened), real(board_.now() - board_.last_change()));
        };
        do {
            simulate(half);
        } while (board_.last_change() < settled && measure_paces(start, middle, read()) && !leap(earned()));
    }
}

/// Paces often drift or switch between regimes, so the leaps' own scatter would understate the error. This takes
/// that of a few long batches of them.
double Sampler::standard_error() const {
    double variance = 0;
    for (const auto& [change, leaps] : leaps_) {
        const std::size_t count = std::min<std::size_t>(leaps.size(), 4);
        if (count < 2) continue;
        std::vector<Reading> batches(count);
        Reading all;
        for (std::size_t i = 0; i < leaps.size(); ++i) {
            batches[i * count / leaps.size()] += leaps[i];
            all += leaps[i];
        }
        for (const Reading& batch : batches) {
            const double excess = batch.taken - batch.ideal * all.taken / all.ideal;
            variance += excess * excess * real(count) / real(count - 1);
        }
    }
    return leapt_ ? std::sqrt(variance) / real(board_.now()) : 0;
}

Sampler::Readings Sampler::read() const {
    Readings readings(board_.jobs().size());
    for (std::uint32_t core = 0; core < readings.size(); ++core) {
        const Job& job = board_.jobs()[core];
        Reading& reading = readings[core] = {real(board_.totals(core).ideal), real(board_.totals(core).taken)};
        if (job.task == no_id || job.start >= board_.now()) continue;
        reading.ideal += cores_.position(core, job);
        reading.taken += real(board_.now() - job.start);
    }
    return readings;
}

/// A core's own pace counts as far as the two halves of the window agree on which cores are the slow ones. False if
/// some task made no progress.
bool Sampler::measure_paces(const Readings& start, const Readings& middle, const Readings& end) {
    std::map<TaskId, std::vector<std::uint32_t>> tasks;
    for (std::uint32_t core = 0; core < end.size(); ++core)
        if (const TaskId task = board_.jobs()[core].task; task != no_id) tasks[task].push_back(core);

    task_paces_.clear();
    for (const auto& [task, cores] : tasks) {
        Reading sum;
        for (const std::uint32_t core : cores)
            sum += {end[core].ideal - start[core].ideal, end[core].taken - start[core].taken};
        if (sum.ideal <= 0 || sum.taken <= 0) return false;
        const double pace = task_paces_[task] = std::min(1.0, sum.ideal / sum.taken);

        const auto lead = [&](std::uint32_t core, const Readings& from, const Readings& to) {
            return to[core].ideal - from[core].ideal - pace * (to[core].taken - from[core].taken);
        };
        double agreement = 0;
        double spread = 0;
        for (const std::uint32_t core : cores) {
            agreement += 4 * lead(core, start, middle) * lead(core, middle, end);
            spread += lead(core, start, end) * lead(core, start, end);
        }
        const double trust = agreement > 0 ? agreement / spread : 0;
        for (const std::uint32_t core : cores) {
            const double own = lead(core, start, end) / std::max(1.0, end[core].taken - start[core].taken);
            core_paces_[core] = std::clamp(pace + trust * own, pace / 16, 1.0);
        }
    }
    return !tasks.empty();
}

/// Even a small shift of one core against another can knock them out of a pattern for good. So this prefers leaps
/// by whole periods, which leave every core where it was in its loop, and gives false to wait for one.
bool Sampler::leap(double length) {
    const std::vector<Job>& jobs = board_.jobs();
    double mean_pace = 0;
    for (std::uint32_t core = 0; core < jobs.size(); ++core) {
        if (jobs[core].task == no_id) continue;
        positions_[core] = cores_.position(core, jobs[core]);
        mean_pace += task_paces_.at(jobs[core].task) / board_.busy_cores();
    }
    const Cycles origin = board_.now();
    std::vector<Reading>& leaps = leaps_[board_.last_change()];

    const JobBoard::Rotation rotation = board_.rotation();
    if (!skip_rounds(rotation, length)) {
        if (worth_waiting_for(rotation, length)) return false;
        if (++shortfalls_ > most_shortfalls)
            coast(length);
        else if (!skip_periods(length))
            return false;
    }
    const double taken = real(board_.now() - origin);
    if (taken >= length / 2 || shortfalls_ > most_shortfalls) shortfalls_ = 0;
    if (taken > 0) leaps.push_back({taken * mean_pace, taken});

    leapt_ = true;
    cores_.jump(board_.now());
    for (std::uint32_t core = 0; core < jobs.size(); ++core)
        if (jobs[core].task != no_id) cores_.resume(core, jobs[core], positions_[core]);
    return true;
}

double Sampler::round_length(const Job& job) const {
    return real(hold_) + real(job.ideal) / task_paces_.at(job.task);
}

/// Leaps by rounds alone suit a task only if the windows between them will see several whole jobs.
bool Sampler::worth_waiting_for(const JobBoard::Rotation& rotation, double length) const {
    if (rotation.rounds == 0) return false;
    const Job& job = board_.jobs()[rotation.cores.front()];
    const std::uint64_t rounds = job.first / job.count / rotation.cores.size() + rotation.rounds;
    return real(rounds) > least_rounds_seen * (ratio_ + 1) && length < round_length(job);
}

/// Where cores take equal jobs in turn, whole rounds pass at no cost, and leave each core where it was in its job.
/// False if not even one fits in `length`, or before some other core's job ends.
bool Sampler::skip_rounds(const JobBoard::Rotation& rotation, double length) {
    if (rotation.rounds == 0) return false;
    const std::vector<Job>& jobs = board_.jobs();
    std::vector<std::uint32_t> others;
    for (std::uint32_t core = 0; core < jobs.size(); ++core) {
        if (jobs[core].task == no_id || std::ranges::binary_search(rotation.cores, core)) continue;
        others.push_back(core);
        length = std::min(length, (real(jobs[core].ideal) - positions_[core]) / core_paces_[core]);
    }
    const Job& job = jobs[rotation.cores.front()];
    const double round = round_length(job);
    if (job.ideal == 0 || length < round) return false;

    const auto rounds = static_cast<std::uint64_t>(std::min(real(rotation.rounds), length / round));
    const Cycles skipped = std::max(rounds * (hold_ + job.ideal), whole(real(rounds) * round));
    board_.skip_rounds(rotation, rounds, skipped);
    for (const std::uint32_t core : others) positions_[core] += real(skipped) * core_paces_[core];
    return true;
}

/// Moves every core on by whole periods of its own job. False if one has none left.
bool Sampler::skip_periods(double length) {
    if (board_.next_wakeup() != never) return false;
    const std::vector<Job>& jobs = board_.jobs();
    std::vector<Period> periods(jobs.size());
    double longest = 0;
    double room = length;
    for (std::uint32_t core = 0; core < jobs.size(); ++core) {
        if (jobs[core].task == no_id) continue;
        const double pace = task_paces_.at(jobs[core].task);
        const Period period = periods[core] = cores_.period(core, jobs[core], length * pace);
        if (period.left == 0) return false;
        longest = std::max(longest, period.cycles / pace);
        room = std::min(room, (real(period.left) + 0.25) * period.cycles / core_paces_[core]);
    }
    const double skipped = std::floor(room / longest) * longest;
    if (skipped == 0) return false;
    for (std::uint32_t core = 0; core < jobs.size(); ++core)
        if (const double cycles = periods[core].cycles; cycles != 0)
            positions_[core] += std::round(skipped * core_paces_[core] / cycles) * cycles;
    board_.advance(checked_add(board_.now(), whole(skipped)));
    return true;
}

/// Goes from one job's end to the next, for `length` cycles or until the paces no longer hold.
void Sampler::coast(double length) {
    const std::vector<Job>& jobs = board_.jobs();
    const Cycles origin = board_.now();
    const Cycles horizon = checked_add(origin, whole(length));
    const double least_busy = least_busy_share * board_.busy_cores();

    // Ends are also kept with their fractions of a cycle, from `origin`, so that short jobs gather no rounding
    // error.
    std::vector<double> ends(jobs.size(), -1);
    using Ending = std::pair<Cycles, std::uint32_t>;
    std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
    const auto expect_end = [&](std::uint32_t core, double end) {
        ends[core] = end;
        const auto cycle = checked_add(origin, whole(std::ceil(end)));
        endings.emplace(std::max(cycle, jobs[core].start + jobs[core].ideal), core);
    };
    for (std::uint32_t core = 0; core < jobs.size(); ++core)
        if (jobs[core].task != no_id)
            expect_end(core, (real(jobs[core].ideal) - positions_[core]) / core_paces_[core]);

    bool paces_hold = true;
    while (paces_hold && board_.now() < horizon) {
        board_.advance(std::min({horizon, board_.next_wakeup(), endings.empty() ? never : endings.top().first}));
        for (; !endings.empty() && endings.top().first == board_.now(); endings.pop())
            board_.complete(endings.top().second);
        const double now = real(board_.now() - origin);
        while (const auto core = board_.dispatch()) {
            const auto measured = task_paces_.find(jobs[*core].task);
            const bool known = measured != task_paces_.end();
            paces_hold = paces_hold && known;
            core_paces_[*core] = known ? measured->second : 1;
            const double start = (known && ends[*core] > now - 1 ? ends[*core] : now) + real(hold_);
            expect_end(*core, start + real(jobs[*core].ideal) / core_paces_[*core]);
        }
        const bool draining = board_.busy_cores() < least_busy && board_.next_wakeup() == never;
        paces_hold = paces_hold && board_.last_change() <= origin && !draining;
    }
    for (std::uint32_t core = 0; core < jobs.size(); ++core)
        positions_[core] = real(jobs[core].ideal) - (ends[core] - real(board_.now() - origin)) * core_paces_[core];
}

}  // namespace spansim
