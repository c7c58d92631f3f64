#include "workloads/openmp/graphs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"

namespace spansim::openmp {
namespace {

/// Above the first, a graph is kept as a tree if it can be, and reports show only its steps. The second is the most
/// that a flat graph may have, and the third the most that a tree may.
constexpr double many_strands = 100'000, most_flat_strands = 20'000'000, most_tree_strands = 2'000'000'000;

/// The order of graph runs shows only in a timeline, which has no room for more than the first of them.
constexpr std::uint64_t most_alternating_runs = 10'000;

class GraphRecorder {
public:
    GraphRecorder(const Log& log, Recorder& recorder) : log_(log), recorder_(recorder), strands_(log, recorder) {
        sizes_.reserve(log.list_ends.size());
        for (std::uint32_t list = 0; list < log.list_ends.size(); ++list) sizes_.push_back(size_of(log.list(list)));
    }

    std::vector<std::string> run() {
        for (const LogRun& run : log_.runs) {
            const Words words = log_.list(run.list);
            const auto region = std::ranges::find_if_not(words, Strands::is_strand);
            const std::array graphs{graph_of({words.begin(), region}), graph_of({region, words.end()})};
            const std::uint64_t alternating = std::min<std::uint64_t>(run.times, most_alternating_runs);
            for (std::uint64_t turn = 0; turn <= alternating; ++turn)
                for (const GraphId graph : graphs)
                    if (graph != no_id) recorder_.ran(graph, turn < alternating ? 1 : run.times - alternating);
        }
        std::vector<std::string> notes;
        if (has_static_loop_)
            notes.emplace_back(
                "Static loops (the default) ignore scheduler.policy and scheduler.grain; schedule(runtime) follows "
                "them");
        if (has_tree_)
            notes.push_back(
                fmt::format("A graph of over {} tasks is timed under the list policy, and is drawn as its steps",
                            with_commas(static_cast<std::uint64_t>(many_strands))));
        return notes;
    }

private:
    /// About how many tasks a flat graph would have.
    float size_of(Words words) const {
        double size = 0;
        bool in_loop = false;
        for (const Word word : words) {
            if (word.event() == Event::loop || word.event() == Event::end_loop)
                in_loop = word.event() == Event::loop;
            if (Strands::is_strand(word))
                size += in_loop ? 0 : 1;
            else if (names_list(word.event()) && word.event() != Event::pattern)
                size += sizes_[word.operand()];
        }
        return static_cast<float>(size);
    }

    /// no_id if nothing ran.
    GraphId graph_of(Words events) {
        const std::string_view bytes(reinterpret_cast<const char*>(events.data()), events.size_bytes());
        const auto [entry, added] = graphs_.try_emplace(bytes, no_id);
        if (!added) return entry->second;
        GraphRecord graph = build(events);
        bool has_instances = false;
        for (TaskId task = 0; task < graph.size(); ++task) {
            has_instances |= !graph.ranges(task).empty();
            has_static_loop_ |= graph.task(task).policy == Policy::static_blocks;
        }
        if (has_instances) entry->second = recorder_.graph(std::move(graph));
        return entry->second;
    }

    GraphRecord build(Words events) {
        const double size = size_of(events);
        if (size > many_strands && size <= most_tree_strands)
            if (auto tree = tree_graph(events, strands_)) {
                has_tree_ = true;
                return std::move(*tree);
            }
        if (size > most_flat_strands)
            throw InputError(
                fmt::format("the program has about {:.0f} million tasks between two barriers, and the limit is "
                            "{:.0f} million, or "
                            "{:.0f} million with no loop, `depend` or `priority` among them; use a smaller input, "
                            "or larger tasks",
                            size / 1e6, most_flat_strands / 1e6, most_tree_strands / 1e6));
        return flat_graph(events, strands_);
    }

    const Log& log_;
    Recorder& recorder_;
    Strands strands_;
    std::vector<float> sizes_;  ///< by list
    std::unordered_map<std::string_view, GraphId> graphs_;
    bool has_static_loop_ = false, has_tree_ = false;
};

}  // namespace

std::vector<std::string> record_graphs(const Log& log, Recorder& recorder) {
    return GraphRecorder(log, recorder).run();
}

}  // namespace spansim::openmp
