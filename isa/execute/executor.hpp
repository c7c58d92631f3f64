#pragma once

#include "isa/execute/plan.hpp"
#include "isa/execute/race_watch.hpp"
#include "isa/execute/snapshot_taker.hpp"
#include "isa/execute/storage.hpp"
#include "isa/program.hpp"

namespace spansim {

/// Runs planned graphs, each task by the quickest means that is safe for it, and records what they did.
class Executor {
public:
    explicit Executor(ExecutionOptions options) : options(std::move(options)) {}

    /// Whether an array must hold its right contents: for the results, or for the addresses that are captured.
    bool needs_contents(ArrayId array) const;
    bool computes(const detail::TaskPlan& task) const;

    /// Whether several runs can execute together, as one more axis of each task.
    bool can_batch(const detail::GraphPlan& plan) const;

    /// Computes what is needed, checks accesses, and leaves the tasks' ranges and snapshots in the graph's plan.
    /// More than one repetition requires `can_batch`.
    void execute(const detail::GraphDefinition& graph, const Batch& batch = {});

    /// Appends runs like the one just executed to the recording.
    void record(const detail::GraphDefinition& graph, const std::vector<ArrayId>& host_written,
                std::uint64_t times);

    const ExecutionOptions options;
    Recorder recorder;
    Storage storage{recorder.recording().arrays};
    SnapshotTaker snapshots{recorder, storage};

private:
    void count_by_hand(const detail::TaskDefinition& task, detail::TaskPlan& plan);
    void count_without_values(const detail::GraphDefinition& graph, TaskId id, RaceWatch& watch);
    void compute(const detail::GraphDefinition& graph, TaskId id, const Batch& batch, RaceWatch& watch);
    /// Runs instances in the reference interpreter, and appends their ranges if the task is dynamic.
    void interpret(const detail::GraphDefinition& graph, TaskId id, ReferenceInterpreter& interpreter,
                   std::uint64_t first, std::uint64_t end, RaceWatch& watch);
    ProfileId profile_of(KernelId kernel, const Path& path);
    void append_path(detail::TaskPart& part, const Path& path, std::uint64_t count);
};

}  // namespace spansim
