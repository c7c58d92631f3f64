#include "isa/program.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/execute/executor.hpp"

namespace spansim {

struct Program::State {
    explicit State(ExecutionOptions options) : executor(options) {}

    const std::vector<ArrayInfo>& arrays() const { return executor.recorder.recording().arrays; }

    detail::GraphPlan& plan_of(detail::GraphDefinition& graph) {
        if (!graph.plan || graph.plan->program.lock() != identity) {
            graph.plan = std::make_shared<detail::GraphPlan>(detail::plan_graph(graph.tasks, executor.recorder));
            graph.plan->program = identity;
            for (const auto& task : graph.plan->tasks)
                for (const ArrayId array : task.arrays_written) written_by_graphs[array] = true;
        }
        return *graph.plan;
    }

    /// Where no values are wanted, records the remaining runs at once. True if it did.
    bool skip_rest(const detail::GraphPlan& plan, std::uint64_t remaining) {
        if (executor.computes(plan) || !executor.settled(plan)) return false;
        executor.recorder.ran(*plan.recorded, remaining);
        return true;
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
    std::vector<bool> written_by_graphs;
    /// Inside a hook of run_independent, its place in the batch.
    std::optional<std::size_t> repetition;
};

Program::Program(ExecutionOptions options) : state_(std::make_unique<State>(options)) {}

Program::~Program() = default;

bool Program::computes_values() const { return state_->executor.options.values == Runs::all; }

bool Program::needs_inputs() const { return state_->executor.options.values != Runs::none; }

Recorder& Program::recorder() { return state_->executor.recorder; }

Recording Program::finish() && { return std::move(recorder()).finish(); }

detail::View Program::declare(ArrayInfo array, Shape shape) {
    auto view = detail::View::row_major(0, std::move(shape), 0);
    array.size = view.shape.empty() ? 1 : view.shape.front() * view.strides.front();
    view.array = recorder().array(std::move(array));
    state_->written_by_graphs.resize(view.array + 1);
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
    return state_->executor.storage.bytes(array, state_->repetition.value_or(0));
}

void Program::run(const Graph& graph) { repeat(graph, 1); }

void Program::repeat(const Graph& graph, std::uint64_t times, const Hook& before, const Hook& after) {
    State& state = *state_;
    auto& definition = *graph.definition_;
    for (std::uint64_t run = 0; run < times; ++run) {
        if (state.skip_rest(state.plan_of(definition), times - run)) return;
        if (before && state.executor.computes(*definition.plan)) before(run);
        state.plan_of(definition);  // The hook may have set a quota.
        state.executor.run(definition);
        if (after && computes_values()) after(run);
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

    Batch batch;
    for (std::uint64_t first = 0; first < times && !state.skip_rest(plan, times - first);
         first += batch.repetitions) {
        const bool together = computes_values() && executor.can_batch(plan);
        batch = {together ? std::min(state.batch_size(), times - first) : 1, first > 0};
        const auto call = [&](const Hook& hook) {
            for (state.repetition = 0; hook && *state.repetition < batch.repetitions; ++*state.repetition)
                hook(first + *state.repetition);
            state.repetition.reset();
            if (graph.definition_->plan.get() != &plan)
                throw InputError("a hook of run_independent changes its graph");
        };
        executor.storage.reset_scratch(batch.repetitions);
        if (executor.computes(plan)) call(before);
        executor.run(*graph.definition_, batch);
        if (computes_values()) call(after);
    }
}

}  // namespace spansim
