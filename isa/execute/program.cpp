#include "isa/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "isa/execute/executor.hpp"

namespace spansim {

struct Program::State {
    explicit State(ExecutionOptions options) : executor(std::move(options)) {}

    const std::vector<ArrayInfo>& arrays() const { return executor.recorder.recording().arrays; }

    detail::GraphPlan& plan_of(detail::GraphDefinition& graph) {
        if (!graph.plan || graph.plan->program.lock() != identity) {
            graph.plan = std::make_shared<detail::GraphPlan>(detail::plan_graph(graph.tasks, executor.recorder));
            graph.plan->program = identity;
            for (TaskId id = 0; id < graph.tasks.size(); ++id)
                if (auto& task = graph.plan->tasks[id];
                    !graph.tasks[id].counted && executor.computes(task) && !executor.options.reference)
                    choose_interpreter(graph.tasks[id].kernel, arrays(), task);
            for (const auto& task : graph.plan->tasks)
                for (const ArrayId array : task.arrays_written) written_by_graphs[array] = true;
        }
        return *graph.plan;
    }

    /// The first fill of an array is left out, unless a hook does it: then all the runs of a repeat are alike.
    void note_host_write(ArrayId array) {
        if (in_hook || used_by_runs[array]) host_written.insert(array);
    }

    /// A host that is told, after the first run, that it need not fill its arrays may leave out writes that count.
    bool note_need(bool needed) {
        if (!needed && !executor.recorder.recording().sequence.empty()) saw_all_host_writes = false;
        return needed;
    }

    /// Whether the `before` hook is to be called. Throws NeedsValues if only the `after` hook can tell what the
    /// host writes, since that hook reads results.
    bool calls_before(const detail::GraphDefinition& graph, const Hook& before, const Hook& after) {
        if (executor.options.values == Runs::all) return before != nullptr;
        if (!graph.inputs.empty())
            return before &&
                   std::ranges::any_of(graph.inputs, [&](ArrayId input) { return executor.needs_contents(input); });
        if (executor.options.capture == Runs::none) {
            if (before || after) saw_all_host_writes = false;
            return false;
        }
        if (after)
            throw NeedsValues("a graph with an `after` hook and no Graph::input needs values for its addresses");
        return before != nullptr;
    }

    /// Calls a hook, and holds it to what its graph's inputs promise.
    void call(const Hook& hook, std::uint64_t run, const detail::GraphDefinition& graph, bool is_before) {
        if (graph.inputs.empty() && !is_before) return hook(run);
        std::set<ArrayId> earlier = std::exchange(host_written, {});
        in_hook = true;
        hook(run);
        in_hook = false;
        for (const ArrayId array : host_written)
            if (!graph.inputs.empty() && !(is_before && std::ranges::binary_search(graph.inputs, array)))
                throw InputError(
                    fmt::format("a hook writes '{}', but a graph with Graph::input promises that only its "
                                "`before` hook writes, and only those inputs",
                                arrays()[array].name));
        host_written.merge(earlier);
    }

    /// For GraphRecord::host_written of the next run.
    std::vector<ArrayId> take_host_written(const detail::GraphDefinition& graph) {
        std::vector<ArrayId> written;
        std::ranges::set_union(host_written, graph.inputs, std::back_inserter(written));
        host_written.clear();
        return written;
    }

    void execute(const detail::GraphDefinition& graph, const Batch& batch = {}) {
        if (!graph.plan->has_run)
            for (const auto& task : graph.plan->tasks)
                for (const ArrayId array : task.arrays_used) used_by_runs[array] = true;
        executor.execute(graph, batch);
    }

    /// Whether further runs would be recorded as the latest was, provided that no hook is called.
    bool changes_nothing(const detail::GraphPlan& plan) const {
        return executor.options.values == Runs::none &&
               std::ranges::none_of(plan.tasks, [&](const auto& task) { return executor.computes(task); });
    }

    /// As many repetitions as keep their scratch arrays in the host's cache.
    std::uint64_t batch_size() const {
        constexpr std::int64_t cache_bytes = 4 << 20;
        std::int64_t bytes = 1;
        for (const ArrayInfo& array : arrays())
            if (array.scratch) bytes += array.bytes();
        return std::clamp<std::int64_t>(cache_bytes / bytes, 1, 4096);
    }

    Executor executor;
    std::shared_ptr<void> identity = std::make_shared<char>();
    std::vector<bool> written_by_graphs, used_by_runs;  ///< by ArrayId
    std::set<ArrayId> host_written;                     ///< since the latest run
    bool in_hook = false, saw_all_host_writes = true;
    /// Inside a hook of run_independent, its place in the batch.
    std::optional<std::size_t> repetition;
};

Program::Program(ExecutionOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Program::~Program() = default;

bool Program::computes_values() const { return state_->executor.options.values == Runs::all; }

bool Program::needs_inputs() const {
    return state_->note_need(computes_values() || state_->executor.options.capture == Runs::all);
}

bool Program::needs_contents(ArrayId array) const {
    const bool needed = state_->executor.needs_contents(array);
    // The host would have filled the array, and off-chip memory must know that.
    if (!needed) state_->note_host_write(array);
    return needed;
}

bool Program::saw_all_host_writes() const { return state_->saw_all_host_writes; }

Recorder& Program::recorder() { return state_->executor.recorder; }

Recording Program::finish() && { return std::move(recorder()).finish(); }

detail::View Program::declare(ArrayInfo array, Shape shape) {
    auto view = detail::View::row_major(0, std::move(shape), 0);
    array.size = view.shape.empty() ? 1 : view.shape.front() * view.strides.front();
    view.array = recorder().array(std::move(array));
    state_->written_by_graphs.resize(view.array + 1);
    state_->used_by_runs.resize(view.array + 1);
    return view;
}

std::span<std::byte> Program::host_bytes(ArrayId array, bool writing) {
    const ArrayInfo& info = state_->arrays().at(array);
    if (!writing && !computes_values() && state_->written_by_graphs[array])
        throw NeedsValues(
            fmt::format("--timing-only cannot be used: the program reads the values of '{}'", info.name));
    if (writing && state_->repetition && !info.scratch)
        throw InputError(
            fmt::format("a hook of run_independent writes '{}', which is not a scratch array", info.name));
    if (writing) {
        state_->note_host_write(array);
        state_->executor.snapshots.note_host_access(array);
    }
    return state_->executor.storage.bytes(array, state_->repetition.value_or(0));
}

void Program::run(const Graph& graph) { repeat(graph, 1); }

void Program::repeat(const Graph& graph, std::uint64_t times, const Hook& before, const Hook& after) {
    State& state = *state_;
    auto& definition = *graph.definition_;
    const bool fills = state.calls_before(definition, before, after);
    for (std::uint64_t run = 0; run < times; ++run) {
        if (fills) state.call(before, run, definition, true);
        const detail::GraphPlan& plan = state.plan_of(definition);  // The hook may have set a quota.
        state.execute(definition);
        state.executor.record(definition, state.take_host_written(definition), 1);
        if (!fills && state.changes_nothing(plan)) {
            if (run + 1 < times) state.executor.record(definition, definition.inputs, times - run - 1);
            return;
        }
        if (after && computes_values()) state.call(after, run, definition, false);
    }
}

void Program::run_independent(const Graph& graph, std::uint64_t times, const Hook& before, const Hook& after) {
    State& state = *state_;
    Executor& executor = state.executor;
    const detail::GraphPlan& plan = state.plan_of(*graph.definition_);
    for (TaskId task = 0; task < plan.tasks.size(); ++task)
        for (const ArrayId array : plan.tasks[task].arrays_written)
            if (!state.arrays()[array].scratch)
                throw ProgramFault(fmt::format(
                    "race between independent repetitions: task '{}' writes '{}', which is not a scratch array",
                    graph.definition_->tasks[task].step.name, state.arrays()[array].name));

    const auto& definition = *graph.definition_;
    const bool fills = state.calls_before(definition, before, after);
    if (!fills && state.changes_nothing(plan)) {
        executor.storage.reset_scratch(1);
        return repeat(graph, times);
    }
    const auto call = [&](const Hook& hook, std::uint64_t first, std::size_t repetition, bool is_before) {
        state.repetition = repetition;
        state.call(hook, first + repetition, definition, is_before);
        state.repetition.reset();
        if (definition.plan.get() != &plan) throw InputError("a hook of run_independent changes its graph");
    };
    std::vector<std::vector<ArrayId>> host_written;
    for (std::uint64_t first = 0; first < times; first += host_written.size()) {
        const Batch batch{executor.can_batch(plan) ? std::min(state.batch_size(), times - first) : 1, first > 0};
        executor.storage.reset_scratch(batch.repetitions);
        host_written.clear();
        for (std::size_t repetition = 0; repetition < batch.repetitions; ++repetition) {
            if (fills) call(before, first, repetition, true);
            host_written.push_back(state.take_host_written(definition));
        }
        state.execute(definition, batch);
        for (std::size_t repetition = 0; repetition < batch.repetitions; ++repetition) {
            executor.record(definition, host_written[repetition], 1);
            if (after && computes_values()) call(after, first, repetition, false);
        }
    }
}

}  // namespace spansim
