#pragma once

#include "tests/support/support.hpp"
#include "workloads/graph/formats.hpp"

namespace spansim::test {

/// What a reader records for a file of this text, called "g".
inline Recording recording_of(decltype(graph_file::read_stg) read, std::string_view text) {
    const Folder folder;
    Recorder recorder;
    read(folder.write("g", text), recorder);
    return std::move(recorder).finish();
}

inline std::string refusal_of(decltype(graph_file::read_stg) read, std::string_view text) {
    return message_of<InputError>([&] { recording_of(read, text); });
}

/// The first graph, a word a task: "name:cost", "xN" after the cost of several instances, "<P" for each
/// predecessor.
inline std::string sketch(const Recording& recording) {
    const GraphRecord& graph = recording.graphs.at(0);
    const auto name = [&](TaskId task) { return recording.steps[graph.task(task).step].name; };
    std::string text;
    for (TaskId task = 0; task < graph.size(); ++task) {
        text += (task == 0 ? "" : " ") + name(task);
        for (const auto& [profile, count] : graph.ranges(task)) {
            text += ":" + std::to_string(recording.profiles[profile].stated);
            if (count > 1) text += "x" + std::to_string(count);
        }
        for (const TaskId predecessor : graph.predecessors(task)) text += "<" + name(predecessor);
    }
    return text;
}

}  // namespace spansim::test
