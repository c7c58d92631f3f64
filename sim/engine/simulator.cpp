#include "sim/simulator.hpp"

#include "sim/core/price.hpp"
#include "sim/engine/bulk_engine.hpp"
#include "sim/machine/placement.hpp"
#include "sim/memory/banked_engine.hpp"

namespace spansim {
namespace {

/// sum += amount x times
void accumulate(Cycles& sum, Cycles amount, std::uint64_t times) {
    sum = checked_add(sum, checked_multiply(amount, times));
}

void accumulate(CycleAccount& sum, const CycleAccount& cycles, std::uint64_t times) {
    for (const auto part : {&CycleAccount::issuing, &CycleAccount::waiting, &CycleAccount::memory,
                            &CycleAccount::scheduler, &CycleAccount::too_few, &CycleAccount::imbalance})
        accumulate(sum.*part, cycles.*part, times);
}

void add_arithmetic(Arithmetic& sum, const OpCounts& ops, std::uint64_t times) {
    for (const OpInfo& entry : op_table) accumulate(sum.floats, ops[entry.op] * entry.flops, times);
    const std::uint64_t overhead = std::min(ops[Op::fxadd], 2 * ops[Op::branch]);
    accumulate(sum.integers, ops[Op::fxmult] + ops[Op::fxdiv] + ops[Op::fxadd] - overhead, times);
}

}  // namespace

struct Simulator::State {
    State(const Recording& recorded, Engine chosen);

    void prepare(const Machine& machine);
    void total_work();
    void time_one_core(const SchedulerSettings& settings);

    /// One core meets no conflict, so only the exact engine goes through its accesses. Only kernels have any.
    bool arbitrates(const Machine& machine) const {
        return machine.memory.banks != 0 && !recording.kernels.empty() &&
               (machine.cores > 1 || engine == Engine::exact);
    }

    /// Calls visit(step, profile, instances) for each run of equal instances, counted over all graph runs.
    template <class Visit>
    void for_each_run(const Visit& visit) const {
        for (const GraphRuns& runs : distinct_runs) {
            const GraphRecord& graph = recording.graphs[runs.graph];
            for (TaskId task = 0; task < graph.size(); ++task)
                for (const InstanceRange& run : graph.ranges(task))
                    visit(graph.task(task).step, run.profile, checked_multiply(run.count, runs.times));
        }
    }

    const Recording& recording;
    Engine engine;
    std::vector<GraphRuns> distinct_runs;  ///< each graph that ran, once
    std::vector<Topology> topologies;      ///< by graph
    StepId step_without_kernel = no_id;

    // What holds for any number of cores, and the settings that it was worked out for.
    std::optional<CoreSettings> priced_for;
    std::optional<Policy> planned_for;
    std::optional<SchedulerSettings> t1_for;
    std::vector<Price> prices;       ///< by profile
    std::vector<PricedGraph> plans;  ///< by graph
    Result common;

    BulkEngine scheduler;
};

Simulator::State::State(const Recording& recorded, Engine chosen) : recording(recorded), engine(chosen) {
    std::vector<std::uint64_t> times(recording.graphs.size());
    for (const GraphRuns& runs : recording.sequence) times[runs.graph] = checked_add(times[runs.graph], runs.times);
    topologies.reserve(recording.graphs.size());
    for (GraphId graph = 0; graph < recording.graphs.size(); ++graph) {
        topologies.emplace_back(recording.graphs[graph]);
        if (times[graph] != 0) distinct_runs.push_back({graph, times[graph]});
    }
    step_without_kernel = first_step_without_kernel(recording);
}

/// Brings prices and plans up to date with the machine.
void Simulator::State::prepare(const Machine& machine) {
    require_kernels(recording, step_without_kernel, machine);
    if (priced_for != machine.core) {
        priced_for.reset();
        planned_for.reset();
        prices = price_profiles(recording, machine.core);
        total_work();
        priced_for = machine.core;
    }
    if (planned_for != machine.scheduler.policy) {
        planned_for.reset();
        t1_for.reset();
        plans.clear();
        const Durations::Price duration = [&](TaskId, ProfileId profile) { return prices[profile].duration; };
        for (const Topology& topology : topologies)
            plans.emplace_back(topology, duration, machine.scheduler.policy);
        common.span = 0;
        for (const GraphRuns& runs : distinct_runs) accumulate(common.span, plans[runs.graph].span(), runs.times);
        planned_for = machine.scheduler.policy;
    }
}

void Simulator::State::total_work() {
    common = {};
    common.steps.resize(recording.steps.size());
    for_each_run([&](StepId id, ProfileId profile, std::uint64_t instances) {
        const Price& price = prices[profile];
        StepResult& step = common.steps[id];
        step.instances = checked_add(step.instances, instances);
        if (price.duration != recording.profiles[profile].stated) {
            add_counts(step.ops, price.ops, instances);
            add_arithmetic(step.arithmetic, recording.profiles[profile].ops, instances);
            add_arithmetic(common.arithmetic, recording.profiles[profile].ops, instances);
        }
        accumulate(step.cycles.issuing, price.duration - price.waiting, instances);
        accumulate(step.cycles.waiting, price.waiting, instances);
        accumulate(common.work, price.duration, instances);
    });
    for (StepId id = 0; id < recording.steps.size(); ++id) {
        common.steps[id].step = recording.steps[id];
        add_counts(common.ops, common.steps[id].ops);
    }
}

/// One core never idles or meets a bank conflict, so it adds only the scheduler's cycles to the work.
void Simulator::State::time_one_core(const SchedulerSettings& settings) {
    if (t1_for == settings) return;
    t1_for.reset();
    for (StepResult& step : common.steps) step.t1 = step.cycles.busy();
    if (settings.latency != 0 || settings.rate.dispatches != 0 || settings.barrier != 0) {
        for (const GraphRuns& runs : distinct_runs) {
            const PricedGraph& plan = plans[runs.graph];
            const GraphTiming& run = scheduler.run(plan, plan.durations(), settings, 1);
            for (std::size_t place = 0; place < run.steps.size(); ++place)
                accumulate(common.steps[plan.topology().steps()[place]].t1, run.steps[place].cycles.scheduler,
                           runs.times);
        }
    }
    common.t1 = 0;
    for (const StepResult& step : common.steps) common.t1 = checked_add(common.t1, step.t1);
    t1_for = settings;
}

Simulator::Simulator(const Recording& recording, Engine engine)
    : state_(std::make_unique<State>(recording, engine)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

Result Simulator::time(const Machine& machine) {
    State& state = *state_;
    state.prepare(machine);
    state.time_one_core(machine.scheduler);

    Result result = state.common;
    result.machine = machine;
    result.footprint = footprint(state.recording.arrays, machine.memory.padding);
    std::optional<BankedEngine> banked;
    if (state.arbitrates(machine)) banked.emplace(state.recording, machine, state.engine, state.distinct_runs);
    for (const GraphRuns& runs : state.distinct_runs) {
        const PricedGraph& plan = state.plans[runs.graph];
        const GraphTiming& run =
            banked ? banked->run(plan, runs.times)
                   : state.scheduler.run(plan, plan.durations(), machine.scheduler, machine.cores);
        accumulate(result.tp, run.length, runs.times);
        for (std::size_t place = 0; place < run.steps.size(); ++place) {
            StepResult& step = result.steps[plan.topology().steps()[place]];
            accumulate(step.tp, run.steps[place].length(), runs.times);
            accumulate(step.cycles, run.steps[place].cycles, runs.times);
        }
    }
    if (banked) banked->describe(result);
    checked_multiply(result.tp, machine.cores);  // what the account adds up to
    for (const StepResult& step : result.steps) accumulate(result.cycles, step.cycles, 1);
    return result;
}

Cycles Simulator::observe(const Machine& machine, GraphId graph, const ActivityObserver& observer) {
    state_->prepare(machine);
    const PricedGraph& plan = state_->plans[graph];
    if (state_->arbitrates(machine)) {
        const GraphRuns once{graph, 1};
        return BankedEngine(state_->recording, machine, state_->engine, {&once, 1}).run(plan, 1, &observer).length;
    }
    return state_->scheduler.run(plan, plan.durations(), machine.scheduler, machine.cores, &observer).length;
}

std::vector<TaskId> Simulator::critical_path(const Machine& machine, GraphId graph) {
    state_->prepare(machine);
    return state_->plans[graph].critical_path();
}

std::vector<Cycles> Simulator::durations(const Machine& machine) {
    state_->prepare(machine);
    std::vector<Cycles> durations;
    for (const Price& price : state_->prices) durations.push_back(price.duration);
    return durations;
}

}  // namespace spansim
