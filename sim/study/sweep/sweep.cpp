#include "sim/study/sweep/sweep.hpp"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

using Clock = std::chrono::steady_clock;

/// Points go to a thread in batches that take about this long, be a point a microsecond or a minute.
constexpr auto batch_time = std::chrono::milliseconds(10);
constexpr std::uint64_t largest_batch = 256;

/// How far to look for a valid machine before starting anyway.
constexpr std::uint64_t most_points_tried = 100'000;

struct Batch {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    /// For each point, its result or why it has none.
    std::vector<std::variant<Result, std::string>> results = {};
};

class Sweep {
public:
    Sweep(const Subject& subject, const Space& space, const Shard& shard, SweepObserver& observer)
        : subject_(subject), space_(space), shard_(shard), observer_(observer) {}

    void require_a_valid_machine() const {
        if (space_.points_per_execution() > most_points_tried) return;
        std::string first_reason;
        for (std::uint64_t point = 0; point < space_.points_per_execution(); ++point) {
            try {
                machine(point);
                return;
            } catch (const InputError& error) {
                if (point == 0) first_reason = error.what();
            }
        }
        throw InputError(fmt::format("no point is a valid machine; at {}: {}", space_.describe(0), first_reason));
    }

    void run(const Method& method) {
        const std::uint64_t together = space_.points_per_execution();
        for (next_ = shard_.index; next_ < space_.size();) {
            Experiment experiment(subject_, space_.arguments(next_), method);
            observer_.executed(experiment);
            // Only now, so that a long first execution can show a bar of its own.
            if (!progress_) progress_.emplace("sweep", divide_up(space_.size() - shard_.index, shard_.count));
            time_until((next_ / together + 1) * together, experiment);
        }
    }

private:
    Machine machine(std::uint64_t point) const {
        Machine machine = space_.machine(point);
        require_timeable(subject_, machine);
        return machine;
    }

    void time_until(std::uint64_t end, const Experiment& experiment) {
        tbb::enumerable_thread_specific<Simulator> simulators([&] { return experiment.simulator(); });
        batch_size_ = 1;
        const auto take = [&](tbb::flow_control& control) {
            if (next_ >= end) {
                control.stop();
                return Batch{};
            }
            Batch batch{next_, std::min(batch_size_.load(), divide_up(end - next_, shard_.count))};
            next_ += batch.count * shard_.count;
            return batch;
        };
        const auto time = [&](Batch batch) {
            // A thread that waits inside the simulator must not start another batch on the same one.
            tbb::this_task_arena::isolate([&] { time_batch(batch, experiment, simulators.local()); });
            return batch;
        };
        using enum tbb::filter_mode;
        tbb::parallel_pipeline(
            4 * static_cast<std::size_t>(host_threads()),
            tbb::make_filter<void, Batch>(serial_in_order, take) & tbb::make_filter<Batch, Batch>(parallel, time) &
                tbb::make_filter<Batch, void>(serial_in_order, [&](const Batch& batch) { deliver(batch); }));
    }

    void time_batch(Batch& batch, const Experiment& experiment, Simulator& simulator) {
        const auto start = Clock::now();
        batch.results.reserve(batch.count);
        for (std::uint64_t i = 0; i < batch.count; ++i) {
            try {
                batch.results.emplace_back(experiment.time(simulator, machine(batch.first + i * shard_.count)));
            } catch (const InputError& error) {
                batch.results.emplace_back(error.what());
            }
        }
        const std::uint64_t fitting = batch_time * batch.count / (Clock::now() - start + Clock::duration(1));
        batch_size_ = std::clamp<std::uint64_t>(fitting, 1, std::min(2 * batch.count, largest_batch));
    }

    void deliver(const Batch& batch) {
        if (observer_.prints_rows()) progress_->erase();
        std::uint64_t point = batch.first;
        for (const auto& entry : batch.results) {
            if (const auto* result = std::get_if<Result>(&entry)) {
                observer_.timed(point, *result);
            } else {
                progress_->erase();
                observer_.left_out(point, std::get<std::string>(entry));
            }
            point += shard_.count;
        }
        observer_.pause();
        progress_->advance(batch.count);
    }

    const Subject& subject_;
    const Space& space_;
    Shard shard_;
    SweepObserver& observer_;
    std::uint64_t next_ = 0;
    std::atomic<std::uint64_t> batch_size_ = 1;
    std::optional<Progress> progress_;
};

}  // namespace

Shard read_shard(std::string_view text) {
    const auto parts = split(text, "/");
    const std::int64_t number = parse_integer(parts.front()).value_or(0);
    const std::int64_t count = parse_integer(parts.back()).value_or(0);
    if (parts.size() != 2 || number < 1 || number > count || static_cast<std::uint64_t>(count) > most_points)
        throw InputError(fmt::format("--shard: found {}, expected K/N with 1 <= K <= N <= {}, such as 1/4",
                                     quoted_excerpt(text), with_commas(most_points)));
    return {static_cast<std::uint64_t>(number - 1), static_cast<std::uint64_t>(count)};
}

void sweep(const Subject& subject, const Space& space, const Method& method, const Shard& shard,
           SweepObserver& observer) {
    Sweep sweep(subject, space, shard, observer);
    sweep.require_a_valid_machine();
    sweep.run(method);
}

}  // namespace spansim
