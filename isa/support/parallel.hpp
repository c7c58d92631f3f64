#pragma once

#include <cstdint>
#include <functional>

namespace spansim {

/// How many threads may work at once: the value of --threads, or all the host's.
int host_threads();

/// Calls work(worker, first, end) for even, consecutive shares of [0, count), each on a thread of its own and about
/// `least_share` long or longer. A worker tends to get the same thread each time, and so finds its share in its
/// cache.
void share_out(std::int64_t count, std::int64_t least_share,
               const std::function<void(std::int64_t worker, std::int64_t first, std::int64_t end)>& work);

/// A piece of work that may run beside others. It gives back the part that must run in order, such as printing.
using Delivery = std::function<void()>;
using Job = std::function<Delivery()>;

/// Takes jobs from `next` until it gives an empty one, runs them on all threads, and calls their deliveries in the
/// order in which the jobs were taken. Calls of `next` never overlap, nor do deliveries. At most `most_pending`
/// jobs are taken but not delivered. The first exception in that order ends the deliveries and is rethrown, so
/// the outcome does not depend on the number of threads.
void run_in_order(std::size_t most_pending, const std::function<Job()>& next);

}  // namespace spansim
