#include "sim/study/sweep/sweep.hpp"

#include <fmt/format.h>
#include <tbb/collaborative_call_once.h>
#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>

#include "isa/support/parallel.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"
#include "sim/study/baseline.hpp"

namespace spansim {
namespace {

/// A thread takes points in batches that last about this long, so that handing them over costs little.
constexpr auto batch_time = std::chrono::milliseconds(10);
constexpr std::uint64_t largest_batch = 256;
constexpr std::size_t batches_per_thread = 4;

/// A sweep with more machines than this starts without first looking for a valid one.
constexpr std::uint64_t most_machines_tried = 100'000;

/// One execution of the workload, shared by the threads that time its points.
class SharedExperiment {
public:
    SharedExperiment(const Subject& subject, Arguments arguments, const SweepOptions& options)
        : subject_(subject), arguments_(std::move(arguments)), options_(options) {}

    /// The first call executes the workload. Threads that call meanwhile help with its parallel loops.
    void execute() {
        tbb::collaborative_call_once(executed_, [&] {
            try {
                experiment_.emplace(subject_, arguments_, options_.method);
                baseline_ = time_baseline(*experiment_, simulators_.local(), options_.baseline);
            } catch (...) {
                error_ = std::current_exception();  // Otherwise each waiting thread would try again.
            }
        });
        if (error_) std::rethrow_exception(error_);
    }

    Outcome& outcome() { return experiment_->outcome(); }

    Result time(const Machine& machine) {
        Result result = experiment_->time(simulators_.local(), machine);
        result.baseline = baseline_;
        if (options_.finds_causes) experiment_->add_causes(simulators_.local(), result, CauseEffort::quick);
        return result;
    }

    /// The points in the next batch, as learnt from those timed so far.
    std::atomic<std::uint64_t> batch_size = 1;

private:
    const Subject& subject_;
    Arguments arguments_;
    const SweepOptions& options_;
    tbb::collaborative_once_flag executed_;
    std::exception_ptr error_;
    std::optional<Experiment> experiment_;
    std::optional<Baseline> baseline_;
    tbb::enumerable_thread_specific<Simulator> simulators_{[this] { return experiment_->simulator(); }};
};

/// Consecutive points of the shard that share an execution.
struct PointBatch {
    std::shared_ptr<SharedExperiment> experiment;
    bool starts_execution = false;
    std::uint64_t first = 0;
    std::uint64_t count = 0;
};

class Sweep {
public:
    Sweep(const Subject& subject, const Space& space, const SweepOptions& options, SweepObserver& observer)
        : subject_(subject), space_(space), options_(options), observer_(observer), next_(options.shard.index) {}

    void require_a_valid_machine() const {
        if (space_.points_per_execution() > most_machines_tried) return;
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

    /// Empty once every point has been taken.
    Job next_job() {
        if (next_ >= space_.size()) return {};
        const bool starts_execution = next_ >= execution_end_;
        if (starts_execution) {
            experiment_ = std::make_shared<SharedExperiment>(subject_, space_.arguments(next_), options_);
            if (!subject_.workload.thread_safe) experiment_->execute();
            execution_end_ = (next_ / space_.points_per_execution() + 1) * space_.points_per_execution();
        }
        const std::uint64_t left = divide_up(execution_end_ - next_, options_.shard.count);
        const PointBatch batch{experiment_, starts_execution, next_,
                               std::min(experiment_->batch_size.load(), left)};
        next_ += batch.count * options_.shard.count;
        return [this, batch]() -> Delivery {
            return [this, batch, points = time_batch(batch)]() mutable { deliver(batch, points); };
        };
    }

private:
    Machine machine(std::uint64_t point) const {
        Machine machine = space_.machine(point);
        require_timeable(subject_, machine);
        return machine;
    }

    bool meets_bounds(const Result& result, bool of_machine) const {
        return std::ranges::all_of(options_.where, [&](const Bound& bound) {
            return bound.quantity.is_of_machine() != of_machine || bound.is_met(result, "--where");
        });
    }

    SweepPoint time_point(std::uint64_t number, SharedExperiment& experiment) const {
        using enum SweepPoint::Status;
        SweepPoint point{number};
        // A fault in a machine costs only its point, but one in a bound ends the sweep.
        const auto is_valid = [&](const auto& action) {
            try {
                action();
            } catch (const InputError& error) {
                point = {number, invalid, {}, error.what()};
            }
            return point.status != invalid;
        };
        Result untimed;
        untimed.workload = subject_.workload.name;
        if (!is_valid([&] { untimed.machine = machine(number); })) return point;
        if (!meets_bounds(untimed, true)) return {number, out_of_bounds};
        if (!is_valid([&] { point.result = experiment.time(untimed.machine); })) return point;
        if (meets_bounds(*point.result, false))
            observer_.prepare(point);
        else
            point.status = out_of_bounds;
        return point;
    }

    std::vector<SweepPoint> time_batch(const PointBatch& batch) const {
        using Clock = std::chrono::steady_clock;
        batch.experiment->execute();
        const auto start = Clock::now();
        std::vector<SweepPoint> points;
        points.reserve(batch.count);
        for (std::uint64_t i = 0; i < batch.count; ++i)
            points.push_back(time_point(batch.first + i * options_.shard.count, *batch.experiment));
        // Points that were not timed say nothing of how long the next ones will take.
        const auto timed =
            std::ranges::count_if(points, [](const SweepPoint& point) { return point.result.has_value(); });
        if (timed == 0) return points;
        const std::uint64_t fitting = batch_time * timed / (Clock::now() - start + Clock::duration(1));
        batch.experiment->batch_size =
            std::clamp<std::uint64_t>(fitting, 1, std::min(2 * batch.count, largest_batch));
        return points;
    }

    void deliver(const PointBatch& batch, std::vector<SweepPoint>& points) {
        // The bar starts only now, so that a long first execution can show a bar of its own.
        if (!progress_)
            progress_.emplace("sweep", divide_up(space_.size() - options_.shard.index, options_.shard.count));
        if (batch.starts_execution) observer_.executed(batch.experiment->outcome());
        if (observer_.prints_rows()) progress_->erase();
        for (SweepPoint& point : points) {
            if (point.status == SweepPoint::Status::invalid) progress_->erase();
            observer_.receive(point);
        }
        observer_.flush();
        progress_->advance(batch.count);
    }

    const Subject& subject_;
    const Space& space_;
    const SweepOptions& options_;
    SweepObserver& observer_;
    std::uint64_t next_;               ///< the first point that no job has taken
    std::uint64_t execution_end_ = 0;  ///< one past the last point that `experiment_` serves
    std::shared_ptr<SharedExperiment> experiment_;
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

void sweep(const Subject& subject, const Space& space, const SweepOptions& options, SweepObserver& observer) {
    Sweep sweep(subject, space, options, observer);
    sweep.require_a_valid_machine();
    run_in_order(batches_per_thread * static_cast<std::size_t>(host_threads()), [&] { return sweep.next_job(); });
}

}  // namespace spansim
