#include "sim/report/dot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "isa/support/text.hpp"
#include "sim/study/tasks.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_tasks = 5'000'000;

/// Text for the inside of a quoted string, where it can neither end the string nor act as an escape.
std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '"' || c == '\\') result += '\\';
        result += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
    }
    return result;
}

/// Graphviz also expands entities such as &lt; in a label.
std::string as_label(std::string_view escaped_text) {
    std::string result;
    for (const char c : escaped_text) result += c == '&' ? "&amp;" : std::string(1, c);
    return result;
}

class DotWriter {
public:
    DotWriter(const Recording& recording, std::vector<Cycles> durations)
        : recording_(recording), durations_(std::move(durations)) {}

    std::string text() && {
        print("digraph spansim {{\n  node [shape=box];\n");
        const bool staged =
            recording_.sequence.size() > 1 || (!recording_.sequence.empty() && recording_.sequence[0].times > 1);
        std::size_t stage = 0;
        for (const auto& [graph, times] : recording_.sequence) {
            if (staged) {
                print("  subgraph cluster_{0} {{\n    label=\"stage {0}, {1} {2}\";\n", ++stage, with_commas(times),
                      times == 1 ? "run" : "runs");
                print("    node [stage={}, runs={}];\n", stage, times);
            }
            write_graph(recording_.graphs[graph], staged ? "    " : "  ");
            if (staged) print("  }}\n");
        }
        return std::move(text_) + "}\n";
    }

private:
    template <class... Values>
    void print(fmt::format_string<Values...> format, Values&&... values) {
        fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
    }

    /// Tasks may share a name, but nodes may not.
    std::string new_id(const std::string& name) {
        std::string id = name;
        while (!uses_.try_emplace(id, 1).second) id = fmt::format("{} ({})", name, ++uses_[name]);
        return id;
    }

    void write_graph(const GraphRecord& graph, std::string_view indent) {
        std::vector<std::string> ids;
        for (TaskId task = 0; task < graph.size(); ++task) {
            const TaskRecord& settings = graph.task(task);
            const std::string name = escaped(task_name(recording_, graph, task));
            ids.push_back(new_id(name));
            print("{}\"{}\" [", indent, ids.back());
            const std::string cost = write_instances(graph.ranges(task), settings.duplicable);
            if (settings.priority != 0) print(", priority={}", settings.priority);
            if (settings.grain != 0) print(", grain={}", settings.grain);
            if (settings.policy) print(", policy=\"{}\"", policy_names[static_cast<std::size_t>(*settings.policy)]);
            print(", label=\"{}\\n{}\"];\n", as_label(name), cost);
        }
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const TaskId predecessor : graph.predecessors(task))
                print("{}\"{}\" -> \"{}\";\n", indent, ids[predecessor], ids[task]);
    }

    /// Writes the attributes for a task's instances, and gives their cost in words for its label.
    std::string write_instances(std::span<const InstanceRange> ranges, bool duplicable) {
        std::uint64_t instances = 0;
        Cycles longest = 0;
        bool equal = true;
        for (const auto& [profile, count] : ranges) {
            instances = checked_add(instances, count);
            longest = std::max(longest, durations_[profile]);
            equal = equal && durations_[profile] == durations_[ranges.front().profile];
        }
        print("size={}", longest);
        if (!duplicable && instances == 1) return with_commas(longest);
        print(", instances={}", instances);
        if (!equal) write_sizes(ranges);
        return fmt::format("{} x {}{}", with_commas(instances), equal ? "" : "up to ", with_commas(longest));
    }

    /// In pieces, since DOT parsers limit the length of one string.
    void write_sizes(std::span<const InstanceRange> ranges) {
        constexpr std::size_t in_a_piece = 16;
        print(", sizes=\"");
        for (std::size_t i = 0; i < ranges.size(); ++i) {
            if (i > 0) text_ += i % in_a_piece == 0 ? " \" +\n        \"" : " ";
            if (ranges[i].count > 1) print("{}*", ranges[i].count);
            print("{}", durations_[ranges[i].profile]);
        }
        print("\"");
    }

    const Recording& recording_;
    std::vector<Cycles> durations_;
    std::unordered_map<std::string, std::uint64_t> uses_;
    std::string text_;
};

}  // namespace

std::string to_dot(const Recording& recording, std::vector<Cycles> durations) {
    std::uint64_t tasks = 0;
    for (const GraphRuns& runs : recording.sequence) tasks += recording.graphs[runs.graph].size();
    if (tasks > most_tasks)
        throw InputError(fmt::format("the graph has {} tasks; expected at most {} to write as DOT",
                                     with_commas(tasks), with_commas(most_tasks)));
    return DotWriter(recording, std::move(durations)).text();
}

}  // namespace spansim
