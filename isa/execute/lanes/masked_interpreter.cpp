#include "isa/execute/lanes/masked_interpreter.hpp"

#include <atomic>
#include <bit>
#include <deque>

#include "isa/execute/lanes/masked_warp.hpp"
#include "isa/support/parallel.hpp"

namespace spansim {
namespace {

/// Threads take this many warps at a time, as they become free, since instances may differ widely in length.
constexpr std::uint64_t warps_a_share = 4;

}  // namespace

/// Consecutive instances of one share that took the same Path.
struct NodeRange {
    PathTree::Node node;
    std::uint32_t count;
};

struct MaskedWorker {
    MaskedWorker(const LaneCode& code, std::span<const ArrayInfo> arrays) : warp(code, arrays) {}

    /// Executes the instances from `first` to `end`, and appends their ranges.
    bool execute(std::span<std::byte* const> memory, std::uint64_t first, std::uint64_t end) {
        for (; first < end; first += warp.width()) {
            const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(warp.width(), end - first));
            if (!warp.execute(memory, first, count)) return false;
            if (ranges.size() < used + count) ranges.resize(2 * (used + count));
            append_ranges({warp.nodes(), count});
        }
        return true;
    }

    /// The nodes may change at random from lane to lane, so this finds the changes without a branch on each.
    void append_ranges(std::span<const PathTree::Node> nodes) {
        NodeRange* next = &ranges[used];
        std::uint32_t start = 0;
        for (std::size_t first = 1; first < nodes.size(); first += 64) {
            std::uint64_t changes = 0;
            for (std::size_t lane = std::min(first + 64, nodes.size()); lane-- > first;)
                changes = 2 * changes + (nodes[lane] != nodes[lane - 1] ? 1 : 0);
            for (; changes != 0; changes &= changes - 1) {
                const auto end = static_cast<std::uint32_t>(first + std::countr_zero(changes));
                *next++ = {nodes[start], end - start};
                start = end;
            }
        }
        *next++ = {nodes[start], static_cast<std::uint32_t>(nodes.size() - start)};
        used = next - ranges.data();
    }

    MaskedWarp warp;
    std::vector<NodeRange> ranges;
    std::size_t used = 0;
    std::vector<ProfileId> profiles;  ///< by node, where already asked for
};

struct MaskedInterpreter::State {
    State(const KernelCode& kernel, std::span<const ArrayInfo> arrays)
        : arrays(arrays.begin(), arrays.end()), code(kernel, arrays), instances(kernel.instances()) {
        workers.emplace_back(code, this->arrays);
    }

    std::vector<ArrayInfo> arrays;
    LaneCode code;
    std::uint64_t instances;
    std::deque<MaskedWorker> workers;
};

MaskedInterpreter::MaskedInterpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays)
    : state_(std::make_unique<State>(kernel, arrays)) {}

MaskedInterpreter::~MaskedInterpreter() = default;

bool MaskedInterpreter::execute(std::span<std::byte* const> memory, const ProfileOf& profile_of,
                                std::vector<InstanceRange>& ranges) {
    struct Share {
        MaskedWorker* worker = nullptr;
        std::size_t first_range = 0, end_range = 0;
    };
    auto& [arrays, code, instances, workers] = *state_;
    const std::uint64_t total = instances, width = workers.front().warp.width();
    const std::uint64_t share_size = width * (total / width >= 16 * warps_a_share ? warps_a_share : 1);
    std::vector<Share> shares(divide_up(total, share_size));
    const auto threads = std::min<std::int64_t>(host_threads(), std::ssize(shares));
    while (std::ssize(workers) < threads) workers.emplace_back(code, arrays);

    std::atomic<std::size_t> next = 0;
    std::atomic<bool> in_bounds = true;
    share_out(threads, 1, [&](std::int64_t thread, auto, auto) {
        MaskedWorker& worker = state_->workers[thread];
        worker.used = 0;
        for (std::size_t share = next++; share < shares.size() && in_bounds; share = next++) {
            const std::size_t first_range = worker.used;
            if (!worker.execute(memory, share * share_size, std::min(total, (share + 1) * share_size)))
                in_bounds = false;
            shares[share] = {&worker, first_range, worker.used};
        }
        worker.profiles.resize(worker.warp.paths().size(), no_id);
    });
    if (!in_bounds) return false;

    std::size_t most_ranges = 0;
    for (const Share& share : shares) most_ranges += share.end_range - share.first_range;
    ranges.reserve(most_ranges);
    InstanceRange latest{no_id, 0};
    for (const auto& [worker, first, end] : shares) {
        ProfileId* profiles = worker->profiles.data();
        for (const auto [node, count] : std::span(worker->ranges).subspan(first, end - first)) {
            if (profiles[node] == no_id) profiles[node] = profile_of(worker->warp.paths().path_to(node));
            if (profiles[node] != latest.profile) {
                if (latest.count > 0) ranges.push_back({latest.profile, latest.count});
                latest = {profiles[node], 0};
            }
            latest.count += count;
        }
    }
    append_instances(ranges, latest.profile, latest.count);
    return true;
}

}  // namespace spansim
