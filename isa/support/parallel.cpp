#include "isa/support/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace spansim {

int host_threads() { return tbb::this_task_arena::max_concurrency(); }

void share_out(std::int64_t count, std::int64_t least_share,
               const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& work) {
    const std::int64_t workers = std::min<std::int64_t>(count / least_share, host_threads());
    if (workers <= 1) return work(0, 0, count);
    const auto share = [&](std::int64_t worker) {
        work(worker, count * worker / workers, count * (worker + 1) / workers);
    };
    tbb::parallel_for(std::int64_t{0}, workers, share, tbb::static_partitioner());
}

void run_in_order(std::size_t most_pending, const std::function<Job()>& next) {
    // No exception passes through oneTBB, which would cancel loops halfway inside the jobs that are still running.
    // Isolation keeps a thread that waits inside one job from starting another on top of its thread-local state.
    const auto caught = [](const auto& action) {
        return tbb::this_task_arena::isolate([&]() -> std::exception_ptr {
            try {
                action();
                return nullptr;
            } catch (...) {
                return std::current_exception();
            }
        });
    };
    struct Pending {
        Job job;
        Delivery delivery;
        std::exception_ptr error;
    };
    bool is_exhausted = false;
    std::atomic<bool> has_failed = false;
    std::exception_ptr first_error;

    const auto take = [&](tbb::flow_control& control) {
        Pending pending;
        if (!is_exhausted && !has_failed) pending.error = caught([&] { pending.job = next(); });
        is_exhausted = !pending.job;
        if (is_exhausted && !pending.error) control.stop();
        return pending;
    };
    const auto work = [&](Pending pending) {
        if (pending.job && !has_failed) pending.error = caught([&] { pending.delivery = pending.job(); });
        return pending;
    };
    const auto deliver = [&](const Pending& pending) {
        if (has_failed) return;
        first_error = pending.error ? pending.error : caught(pending.delivery);
        has_failed = first_error != nullptr;
    };
    using enum tbb::filter_mode;
    tbb::parallel_pipeline(most_pending, tbb::make_filter<void, Pending>(serial_in_order, take) &
                                             tbb::make_filter<Pending, Pending>(parallel, work) &
                                             tbb::make_filter<Pending, void>(serial_in_order, deliver));
    if (first_error) std::rethrow_exception(first_error);
}

}  // namespace spansim
