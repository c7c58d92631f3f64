// The team engine against a loop over cycles, and task trees against the graphs that they stand for.

#include <fmt/format.h>

#include <deque>
#include <random>
#include <utility>

#include "isa/record/team.hpp"
#include "sim/simulator.hpp"
#include "tests/sim/machines.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

Profile lasting(Cycles cycles) {
    Profile profile;
    profile.stated = cycles;
    return profile;
}

/// An iteration works, holds one lock, and works again.
struct GuardedIteration {
    Cycles before, held, after;
    std::uint32_t lock;
};

Recording guarded_loop(const std::vector<GuardedIteration>& iterations, std::uint32_t chunk) {
    Recorder recorder;
    auto team = std::make_shared<TeamRecord>();
    team->locks = 2;
    std::vector<InstanceRange> ranges;
    for (const auto [before, held, after, lock] : iterations) {
        ranges.push_back({recorder.distinct_profile(lasting(before + held + after)), 1});
        const std::uint32_t name = recorder.lock_name("lock");
        team->lock_steps[ranges.back().profile] = {
            {recorder.profile(lasting(before)), lock, name, LockStep::Kind::acquire},
            {recorder.profile(lasting(held)), lock, name, LockStep::Kind::release}};
    }
    TaskRecord loop{recorder.step({"loop", Phase::none, {}}), 0, chunk, Policy::static_blocks, true};
    loop.split = Split::cyclic;
    GraphRecord graph;
    graph.add(loop, ranges, {});
    graph.team = team;
    recorder.ran(recorder.graph(std::move(graph)));
    return std::move(recorder).finish();
}

/// TP and the core-cycles of waiting. In each cycle the cores ask in order, and a free lock goes to the first in
/// line.
std::pair<Cycles, Cycles> step_guarded_loop(const std::vector<GuardedIteration>& iterations, std::uint32_t chunk,
                                            std::uint32_t cores) {
    std::vector<std::deque<GuardedIteration>> left(cores);
    for (std::size_t i = 0; i < iterations.size(); ++i) left[i / chunk % cores].push_back(iterations[i]);
    std::array<std::deque<std::uint32_t>, 2> lines;  // The first in a line holds its lock.
    Cycles now = 0, waited = 0;
    for (; !std::ranges::all_of(left, [](const auto& own) { return own.empty(); }); ++now) {
        for (std::uint32_t core = 0; core < cores; ++core) {
            if (left[core].empty()) continue;
            GuardedIteration& iteration = left[core].front();
            auto& line = lines[iteration.lock];
            if (iteration.before != 0) {
                --iteration.before;
            } else if (iteration.held != 0) {
                if (std::ranges::count(line, core) == 0) line.push_back(core);
                if (line.front() == core)
                    --iteration.held;
                else
                    ++waited;
            } else if (--iteration.after == 0) {
                left[core].pop_front();
            }
        }
        for (auto& line : lines)
            if (!line.empty() && left[line.front()].front().held == 0) line.pop_front();
    }
    return {now, waited};
}

TEST_CASE("locks go to cores in the order in which they ask") {
    std::mt19937 random(3);
    const auto up_to = [&](std::uint32_t most) { return 1 + static_cast<std::uint32_t>(random() % most); };
    for (int trial = 0; trial < 300; ++trial) {
        std::vector<GuardedIteration> iterations(up_to(30));
        for (GuardedIteration& iteration : iterations) iteration = {up_to(9), up_to(6), up_to(3), up_to(2) - 1};
        if (trial % 3 == 0) iterations.assign(iterations.size(), GuardedIteration(iterations[0]));
        const std::uint32_t chunk = up_to(3), cores = up_to(7);
        const Recording recording = guarded_loop(iterations, chunk);
        const Result result = Simulator(recording, Engine::fast).time(machine_with(fmt::format("cores={}", cores)));
        const auto [tp, waited] = step_guarded_loop(iterations, chunk, cores);
        CHECK(result.tp == tp);
        CHECK(result.cycles.locks == waited);
        CHECK(result.cycles.total() == cores * tp);
        CHECK((result.lock_waits.empty() ? 0 : result.lock_waits[0].cycles) == waited);
    }
}

/// Makes a random TaskTree, and beside it the graph that has a task for each strand.
class TreeMaker {
public:
    explicit TreeMaker(std::uint32_t seed) : random_(seed) { add_node(4, {}); }

    Recording flat() const { return recording_of(flat_); }

    Recording tree() const {
        std::vector<InstanceRange> ranges;
        for (TaskId task = 0; task < flat_.size(); ++task) ranges.push_back(flat_.ranges(task)[0]);
        GraphRecord summary;
        summary.add({0, 0, 1, Policy::list, true}, ranges, {});
        summary.team = std::make_shared<TeamRecord>(TeamRecord{{}, 0, tree_});
        return recording_of(summary);
    }

private:
    static constexpr std::uint32_t longest_strand = 9;

    static Recording recording_of(const GraphRecord& graph) {
        Recorder recorder;
        recorder.step({"tasks", Phase::none, {}});
        for (Cycles cycles = 1; cycles <= longest_strand; ++cycles) recorder.profile(lasting(cycles));
        recorder.ran(recorder.graph(graph));
        return std::move(recorder).finish();
    }

    /// Gives the last strand of the node, and then those of all that it spawned.
    std::vector<TaskId> add_node(int depth, std::vector<TaskId> before) {
        using Entry = TaskTree::Entry;
        std::vector<Entry> entries;
        std::vector<TaskId> children, ends{0};
        const auto add_strand = [&] {
            const InstanceRange range{static_cast<ProfileId>(random_() % longest_strand), 1};
            std::ranges::sort(before);
            before = {flat_.add({}, {&range, 1}, before)};
            entries.push_back({Entry::strand, before[0]});
        };
        add_strand();
        for (auto parts = depth == 0 ? 0 : 1 + random_() % 3; parts != 0; --parts) {
            const bool is_group = random_() % 4 == 0;
            if (is_group) entries.push_back({Entry::group, 0});
            const std::vector<TaskId> spawned = add_node(depth - 1, before);
            entries.push_back({Entry::spawn, static_cast<std::uint32_t>(tree_.nodes.size() - 1)});
            ends.insert(ends.end(), spawned.begin(), spawned.end());
            if (!is_group) children.push_back(spawned[0]);
            add_strand();
            if (!is_group && random_() % 2 == 0) continue;
            entries.push_back({is_group ? Entry::end_group : Entry::wait, 0});
            for (const TaskId end : is_group ? spawned : std::exchange(children, {})) before.push_back(end);
            add_strand();
        }
        tree_.entries.insert(tree_.entries.end(), entries.begin(), entries.end());
        tree_.nodes.push_back({static_cast<std::uint32_t>(tree_.entries.size())});
        ends[0] = before[0];
        return ends;
    }

    std::mt19937 random_;
    TaskTree tree_;
    GraphRecord flat_;
};

TEST_CASE("a task tree is timed as the graph that it stands for") {
    for (std::uint32_t seed = 0; seed < 30; ++seed) {
        const TreeMaker maker(seed);
        const Recording flat = maker.flat(), tree = maker.tree();
        for (const char* settings : {"cores=3", "cores=64", "cores=5 scheduler.latency=2",
                                     "cores=4 scheduler.rate=1/3", "cores=4 scheduler.barrier=4"}) {
            INFO(seed, " ", std::string(settings));
            const Result expected = Simulator(flat, Engine::reference).time(machine_with(settings));
            const Result result = Simulator(tree, Engine::exact).time(machine_with(settings));
            CHECK(result.span == expected.span);
            CHECK(result.t1 == expected.t1);
            CHECK(result.tp == expected.tp);
            CHECK(result.cycles.scheduler == expected.cycles.scheduler);
            CHECK(result.cycles.idle() == expected.cycles.idle());
        }
    }
}

TEST_CASE("the estimate of a large task tree is within its stated error") {
    using Entry = TaskTree::Entry;
    constexpr std::uint32_t depth = 7, children = 6;
    TaskTree tree;
    std::uint64_t strands = 0;
    for (std::uint32_t node = 0; node <= depth; ++node) {
        for (std::uint32_t child = 0; node != 0 && child < children; ++child)
            tree.entries.push_back({Entry::spawn, node - 1});
        tree.entries.insert(tree.entries.end(), {{Entry::wait, 0}, {Entry::strand, 0}});
        tree.nodes.push_back({static_cast<std::uint32_t>(tree.entries.size())});
        strands = strands * children + 1;
    }
    Recorder recorder;
    const InstanceRange range{recorder.profile(lasting(3)), strands};
    GraphRecord summary;
    summary.add({recorder.step({"tasks", Phase::none, {}}), 0, 1, Policy::list, true}, {&range, 1}, {});
    summary.team = std::make_shared<TeamRecord>(TeamRecord{{}, 0, tree});
    recorder.ran(recorder.graph(summary));
    const Recording recording = std::move(recorder).finish();
    for (const char* settings : {"cores=7", "cores=16 scheduler.latency=2"}) {
        const Result exact = Simulator(recording, Engine::exact).time(machine_with(settings));
        const Result fast = Simulator(recording, Engine::fast).time(machine_with(settings));
        CHECK(fast.estimated);
        CHECK(fast.tp_error <= 0.001);
        CHECK(std::abs(static_cast<double>(exact.tp) / static_cast<double>(fast.tp) - 1) <= fast.tp_error);
        CHECK(fast.t1 == exact.t1);
        CHECK(fast.cycles.scheduler == exact.cycles.scheduler);
        CHECK(fast.cycles.total() == fast.machine.cores * fast.tp);
    }
    CHECK(!Simulator(recording, Engine::fast).time(machine_with("cores=1000")).estimated);
}

}  // namespace
}  // namespace spansim::test
