#include "sim/simulator.hpp"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <numeric>

#include "sim/core/counts_only.hpp"
#include "sim/engine/bulk_engine.hpp"
#include "sim/engine/run_sequence.hpp"
#include "sim/engine/tree_estimate.hpp"
#include "sim/machine/placement.hpp"

namespace spansim {
namespace {

/// sum += amount x times
void add_product(std::uint64_t& sum, std::uint64_t amount, std::uint64_t times) {
    sum = checked_add(sum, checked_multiply(amount, times));
}

void add_arithmetic(Arithmetic& sum, const OpCounts& ops, std::uint64_t times) {
    for (const OpInfo& entry : op_table) add_product(sum.floats, ops[entry.op] * entry.flops, times);
    const std::uint64_t overhead = std::min(ops[Op::fxadd], 2 * ops[Op::branch]);
    add_product(sum.integers, ops[Op::fxmult] + ops[Op::fxdiv] + ops[Op::fxadd] - overhead, times);
}

/// Each graph that ran, once, for a machine on which the order of runs and the host's writes make no difference.
std::vector<GraphRuns> distinct_runs_of(const Recording& recording) {
    std::vector<GraphId> stands_for(recording.graphs.size());
    std::iota(stands_for.begin(), stands_for.end(), 0);
    if (std::ranges::any_of(recording.graphs,
                            [](const GraphRecord& graph) { return !graph.host_written.empty(); })) {
        Recorder distinct;
        std::vector<GraphId> firsts;
        for (GraphId& id : stands_for) {
            GraphRecord graph = recording.graphs[id];
            graph.host_written.clear();
            const GraphId number = distinct.graph(std::move(graph));
            if (number == firsts.size()) firsts.push_back(id);
            id = firsts[number];
        }
    }
    std::vector<GraphRuns> runs(recording.graphs.size());
    for (const auto [graph, times] : recording.sequence) {
        const GraphId id = stands_for[graph];
        runs[id] = {id, checked_add(runs[id].times, times)};
    }
    std::erase_if(runs, [](const GraphRuns& entry) { return entry.times == 0; });
    return runs;
}

/// The banks or arrays with the most refusals, and none that had none.
std::vector<Hotspot> hottest(const std::vector<RequestCounts>& counts,
                             const std::function<std::string(std::size_t)>& name) {
    constexpr std::size_t most = 8;
    std::vector<std::size_t> order(counts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return counts[i].refused; });
    std::vector<Hotspot> spots;
    for (const std::size_t i : order)
        if (counts[i].refused != 0 && spots.size() < most)
            spots.push_back({name(i), counts[i].asked - counts[i].refused, counts[i].refused});
    return spots;
}

void describe_memory(const RunTotals& totals, const Recording& recording, Result& result) {
    const MemoryCounts& counts = totals.counts;
    if (!totals.estimated) {
        result.hot_banks = hottest(counts.by_bank, [](std::size_t bank) { return std::to_string(bank); });
        result.hot_arrays =
            hottest(counts.by_array, [&](std::size_t array) { return recording.arrays[array].name; });
    }
    for (ArrayId array = 0; array < counts.offchip_by_array.size(); ++array)
        if (const OffchipCounts& moved = counts.offchip_by_array[array]; moved.bytes != 0)
            result.offchip_arrays.push_back({recording.arrays[array].name, moved.traffic()});
    std::ranges::stable_sort(result.offchip_arrays, std::greater{},
                             [](const ArrayTraffic& array) { return array.offchip.bytes; });
}

/// The longest wait first. Locks of one name are one entry of Recording::lock_names.
std::vector<LockWait> lock_waits_of(const RunTotals& totals, const Recording& recording) {
    std::vector<LockWait> waits;
    for (std::size_t lock = 0; lock < totals.lock_waits.size(); ++lock)
        if (totals.lock_waits[lock] != 0) waits.push_back({recording.lock_names[lock], totals.lock_waits[lock]});
    std::ranges::stable_sort(waits, std::greater{}, &LockWait::cycles);
    return waits;
}

/// The machine that T1 is timed on, with every setting that cannot matter to one core at its default.
Machine one_core_of(const Machine& machine, bool offchip) {
    Machine one;
    one.core = machine.core;
    one.scheduler = machine.scheduler;
    if (!offchip && !conflicts_with_itself(machine)) return one;
    one.memory = machine.memory;
    one.offchip = machine.offchip;
    if (!conflicts_with_itself(machine))
        one.memory = {.padding = machine.memory.padding,
                      .size = machine.memory.size,
                      .line = machine.memory.line,
                      .ways = machine.memory.ways};
    return one;
}

}  // namespace

struct Simulator::State {
    State(const Recording& recorded, Engine chosen);

    void prepare(const Machine& machine);
    void total_work();
    void time_one_core(const Machine& machine);
    RunTotals time_runs(const Machine& machine, Engine with);

    /// The machine as memory sees it. Vector registers are nothing to memory if no access uses them.
    Machine as_simulated(Machine machine) const {
        if (!has_vector_accesses) machine.core.simd = 0;
        return machine;
    }

    /// Only kernels have addresses.
    bool is_offchip(const Machine& machine) const {
        return machine.memory.size != 0 && !recording.kernels.empty() &&
               footprint(recording.arrays, machine.memory.padding) > machine.memory.size;
    }

    /// Whether accesses must be simulated: memory can stall them, or the engine always simulates them.
    bool needs_accesses(const Machine& machine, Engine with) const {
        const bool may_conflict = machine.cores > 1 || conflicts_with_itself(machine) || with == Engine::exact;
        return with == Engine::reference || is_offchip(machine) ||
               (machine.memory.banks != 0 && !recording.kernels.empty() && may_conflict);
    }

    const Recording& recording;
    Engine engine;
    std::vector<GraphRuns> distinct_runs;
    std::vector<Topology> topologies;  ///< by graph
    CountedTasks counted_tasks;

    // These hold for any number of cores, and are kept for as long as the settings behind them stay the same.
    std::optional<PricedRecording> priced;
    bool has_vector_accesses = false;
    Result common;
    std::optional<Policy> ranked_for;
    std::vector<PricedGraph> graphs;
    std::optional<Machine> one_core_machine;
    RunTotals one_core_totals{0};

    BulkEngine bulk;
};

Simulator::State::State(const Recording& recorded, Engine chosen)
    : recording(recorded), engine(chosen), distinct_runs(distinct_runs_of(recorded)), counted_tasks(recorded) {
    topologies.reserve(recording.graphs.size());
    for (const GraphRecord& graph : recording.graphs) topologies.emplace_back(graph);
}

/// Brings the prices and the graphs up to date with the machine. If it throws, the next call starts afresh.
void Simulator::State::prepare(const Machine& machine) {
    counted_tasks.require_countable_on(machine);
    const bool is_priced = ranked_for && priced->settings() == machine.core;
    if (is_priced && ranked_for == machine.scheduler.policy) return;
    ranked_for.reset();
    one_core_machine.reset();
    if (!is_priced) {
        priced.emplace(recording, machine.core);
        has_vector_accesses = priced->has_vector_accesses();
        total_work();
    }
    graphs.clear();
    const Durations::Price duration = [&](TaskId, ProfileId profile) { return priced->price(profile).duration; };
    for (const Topology& topology : topologies) graphs.emplace_back(topology, duration, machine.scheduler.policy);
    common.span = 0;
    for (const GraphRuns& runs : distinct_runs) add_product(common.span, graphs[runs.graph].span(), runs.times);
    ranked_for = machine.scheduler.policy;
}

void Simulator::State::total_work() {
    common = {};
    common.steps.resize(recording.steps.size());
    for (const GraphRuns& runs : distinct_runs) {
        const GraphRecord& graph = recording.graphs[runs.graph];
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const auto [profile, count] : graph.ranges(task)) {
                const std::uint64_t instances = checked_multiply(count, runs.times);
                const Price& price = priced->price(profile);
                StepResult& step = common.steps[graph.task(task).step];
                step.instances = checked_add(step.instances, instances);
                if (price.duration != recording.profiles[profile].stated) {
                    add_counts(step.ops, price.ops, instances);
                    add_arithmetic(step.arithmetic, recording.profiles[profile].ops, instances);
                }
                add_product(step.cycles.issuing, price.duration - price.waiting, instances);
                add_product(step.cycles.waiting, price.waiting, instances);
            }
    }
    for (StepId id = 0; id < recording.steps.size(); ++id) {
        StepResult& step = common.steps[id];
        step.step = recording.steps[id];
        add_counts(common.ops, step.ops);
        add_product(common.arithmetic.floats, step.arithmetic.floats, 1);
        add_product(common.arithmetic.integers, step.arithmetic.integers, 1);
        common.work = checked_add(common.work, checked_add(step.cycles.issuing, step.cycles.waiting));
    }
}

RunTotals Simulator::State::time_runs(const Machine& machine, Engine with) {
    if (needs_accesses(machine, with)) {
        GraphSimulator simulator(recording, *priced, graphs, machine, with);
        const bool offchip = is_offchip(machine);
        return time_sequence(simulator, offchip ? recording.sequence : distinct_runs, offchip);
    }
    RunTotals totals(recording.steps.size());
    for (const auto [id, times] : distinct_runs) {
        const PricedGraph& graph = graphs[id];
        const auto estimate =
            with == Engine::fast ? estimate_tree(graph, machine.scheduler, machine.cores) : std::nullopt;
        if (estimate)
            totals.add(topologies[id], *estimate, times);
        else
            totals.add(topologies[id], bulk.run(graph, graph.durations(), machine.scheduler, machine.cores), times);
    }
    return totals;
}

/// One core never idles, so only the scheduler and memory add to its work. Where neither can, nothing is timed.
void Simulator::State::time_one_core(const Machine& machine) {
    const Machine one = one_core_of(machine, is_offchip(machine));
    const auto timed_settings = [](const Machine& m) { return std::tie(m.core, m.scheduler, m.memory, m.offchip); };
    if (one_core_machine && timed_settings(*one_core_machine) == timed_settings(one)) return;
    const SchedulerSettings& scheduler = one.scheduler;
    const bool has_overhead =
        scheduler.latency != 0 || scheduler.rate.dispatches != 0 || scheduler.barrier != 0 || needs_addresses(one);
    one_core_totals = has_overhead ? time_runs(one, engine) : RunTotals(recording.steps.size());
    one_core_machine = one;
}

Simulator::Simulator(const Recording& recording, Engine engine)
    : state_(std::make_unique<State>(recording, engine)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

Result Simulator::time(const Machine& machine) {
    State& state = *state_;
    state.prepare(machine);
    Result result = state.common;
    result.machine = machine;
    result.footprint = footprint(state.recording.arrays, machine.memory.padding);
    result.uses_offchip = state.is_offchip(machine);

    const Machine simulated = state.as_simulated(machine);
    RunTotals totals(0);
    const auto time_one_core = [&] { state.time_one_core(simulated); };
    const auto time_all_cores = [&] { totals = state.time_runs(simulated, state.engine); };
    if (!result.uses_offchip) {
        time_one_core();
        time_all_cores();
    } else if (machine.cores == 1) {
        time_one_core();
        totals = state.one_core_totals;
    } else {
        state.priced->programs();  // The two threads only read them.
        tbb::this_task_arena::isolate([&] { tbb::parallel_invoke(time_all_cores, time_one_core); });
    }
    const RunTotals& one_core = state.one_core_totals;
    result.tp = totals.tp;
    checked_multiply(result.tp, machine.cores);  // The cycle account adds up to this.
    for (StepId id = 0; id < result.steps.size(); ++id) {
        StepResult& step = result.steps[id];
        step.t1 = checked_add(step.cycles.busy(), one_core.steps[id].cycles.total());
        step.tp = totals.steps[id].tp;
        step.cycles.add(totals.steps[id].cycles);
        step.offchip = totals.steps[id].offchip;
        result.t1 = checked_add(result.t1, step.t1);
        result.cycles.add(step.cycles);
        result.offchip = {checked_add(result.offchip.misses, step.offchip.misses),
                          checked_add(result.offchip.bytes, step.offchip.bytes)};
    }
    result.estimated = totals.estimated || one_core.estimated;
    result.tp_error = totals.estimated ? totals.error / static_cast<double>(totals.tp) : 0;
    result.lock_waits = lock_waits_of(totals, state.recording);
    describe_memory(totals, state.recording, result);
    if (machine.memory.size != 0 && (state.recording.kernels.empty() || state.counted_tasks.any()))
        result.notes.emplace_back(
            "memory.size and the off-chip settings have no effect on tasks that have no addresses.");
    return result;
}

Cycles Simulator::observe(const Machine& machine, GraphId graph, const ActivityObserver& observer) {
    State& state = *state_;
    state.prepare(machine);
    const Machine simulated = state.as_simulated(machine);
    if (!state.needs_accesses(simulated, state.engine))
        return state.bulk
            .run(state.graphs[graph], state.graphs[graph].durations(), machine.scheduler, machine.cores, &observer)
            .length;
    std::optional<LineStore> store;
    if (state.is_offchip(machine)) store.emplace(machine.memory);
    GraphSimulator simulator(state.recording, *state.priced, state.graphs, simulated, state.engine);
    return simulator.run(graph, store ? &*store : nullptr, &observer).timing.length;
}

std::vector<TaskId> Simulator::critical_path(const Machine& machine, GraphId graph) {
    state_->prepare(machine);
    return state_->graphs[graph].critical_path();
}

std::vector<Cycles> Simulator::durations(const Machine& machine) {
    state_->prepare(machine);
    std::vector<Cycles> durations;
    for (ProfileId profile = 0; profile < state_->recording.profiles.size(); ++profile)
        durations.push_back(state_->priced->price(profile).duration);
    return durations;
}

}  // namespace spansim
