#include "workloads/openmp/log_reader.hpp"

#include <algorithm>
#include <set>

#include "workloads/openmp/protocol.hpp"

namespace spansim::openmp {
namespace {

/// The run-time shares its memory with the user's program, so nothing in a log is taken on trust.
class LogReader {
public:
    LogReader(std::FILE* file, Recorder& recorder) : file_(file), recorder_(recorder) {}

    Remarks read() {
        const auto header = next<LogHeader>();
        step_names_ = texts(header.steps);
        steps_.assign(step_names_.size(), no_id);
        Remarks remarks;
        std::set<std::string> seen;
        for (std::string& note : texts(header.notes))
            if (seen.insert(note).second) remarks.notes.push_back(std::move(note));
        const auto calls = texts(header.uncounted);
        const std::set<std::string> uncounted(calls.begin(), calls.end());
        remarks.uncounted.assign(uncounted.begin(), uncounted.end());
        remarks.counted = header.counted != 0;
        if (header.refusals != 0) throw InputError(texts(1).front());

        for (std::uint64_t i = 0; i < header.profiles; ++i)
            profiles_.push_back(recorder_.profile({next<OpCounts>(), 0, no_id, {}}));
        std::vector<GraphId> graphs;
        for (std::uint64_t i = 0; i < header.graphs; ++i) graphs.push_back(recorder_.graph(graph()));
        for (std::uint64_t i = 0; i < header.graph_runs; ++i) {
            const auto run = next<LogRun>();
            require(run.id < graphs.size());
            recorder_.ran(graphs[run.id], run.count);
        }
        if (has_static_loop_)
            remarks.notes.emplace_back(
                "Static loops (the default) ignore scheduler.policy and scheduler.grain; schedule(runtime) follows "
                "them");
        return remarks;
    }

private:
    static void require(bool sound) {
        if (!sound)
            throw ProgramFault(
                "the program's counts are missing or damaged; it must end by returning from main or calling exit, "
                "and write only to its own memory");
    }

    template <class Item>
    Item next() {
        Item item;
        require(fread_unlocked(&item, sizeof item, 1, file_) == 1);
        return item;
    }

    std::vector<std::string> texts(std::uint64_t count) {
        std::vector<std::string> result;
        while (result.size() < count) {
            std::string& text = result.emplace_back();
            while (const char letter = next<char>()) text += letter;
        }
        return result;
    }

    /// Steps are recorded as they are met, which leaves out those that never ran.
    StepId step(std::uint32_t site) {
        require(site < steps_.size());
        if (steps_[site] == no_id) steps_[site] = recorder_.step({step_names_[site], Phase::none, {}});
        return steps_[site];
    }

    GraphRecord graph() {
        GraphRecord graph;
        std::vector<InstanceRange> runs;
        std::vector<TaskId> predecessors;
        const auto tasks = next<TaskId>();
        require(tasks <= (log_limit_mebibytes << 20) / sizeof(LogTask));
        graph.reserve(tasks, tasks);
        while (graph.size() < tasks) {
            const auto task = next<LogTask>();
            runs.clear();
            for (std::uint32_t i = 0; i < task.runs; ++i) {
                const auto run = next<LogRun>();
                require(run.id < profiles_.size());
                append_instances(runs, profiles_[run.id], run.count);
            }
            predecessors.clear();
            while (predecessors.size() < task.predecessors) {
                predecessors.push_back(next<TaskId>());
                require(predecessors.back() < graph.size());
            }
            TaskRecord record{step(task.step), task.priority, task.grain, {}, task.duplicable != 0};
            if (task.schedule == Schedule::blocks) record.policy = Policy::static_blocks;
            has_static_loop_ |= task.schedule == Schedule::blocks;
            if (task.schedule == Schedule::chunks) record.policy = Policy::list;
            graph.add(record, runs, predecessors);
        }
        return graph;
    }

    std::FILE* file_;
    Recorder& recorder_;
    std::vector<std::string> step_names_;
    std::vector<StepId> steps_;
    std::vector<ProfileId> profiles_;
    bool has_static_loop_ = false;
};

}  // namespace

Remarks read_log(std::FILE* log, Recorder& recorder) {
    std::rewind(log);
    return LogReader(log, recorder).read();
}

}  // namespace spansim::openmp
