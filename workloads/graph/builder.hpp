#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim::graph_file {

/// A file with more tasks than this has one step for all of them, in place of a step for each.
inline constexpr std::size_t most_steps = 200;

/// Throws InputError: "PATH:LINE: problem".
[[noreturn]] void refuse(const std::string& path, std::size_t line, std::string_view problem);

/// Throws InputError, which names the format, if a text is XML or JSON.
void refuse_other_formats(const std::string& path, std::string_view text);

/// Records the tasks of a file, whatever its format.
class GraphBuilder {
public:
    /// `tasks` is how many the whole file holds; `edges` only reserves memory.
    GraphBuilder(Recorder& recorder, std::string path, std::size_t tasks, std::size_t edges = 0);

    /// The profile of an instance that costs `cycles` and nothing more.
    ProfileId costing(Cycles cycles);

    /// Tasks are numbered from 0 as they are added. Every predecessor must have been added before `run`.
    void add(std::string name, std::size_t line, TaskRecord task, std::span<const InstanceRange> instances,
             std::span<const TaskId> predecessors);

    /// Records runs of the tasks added so far, and starts a new graph. Throws InputError if they have a cycle.
    void run(std::uint64_t times = 1);

private:
    Recorder& recorder_;
    std::string path_;
    StepId shared_step_ = no_id;
    std::vector<ProfileId> by_small_cost_;
    GraphRecord graph_;
    std::vector<std::uint32_t> lines_;
    bool in_order_ = true;  ///< every task follows its predecessors, so there can be no cycle
};

}  // namespace spansim::graph_file
