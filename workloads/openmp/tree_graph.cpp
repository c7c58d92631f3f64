#include <algorithm>
#include <map>

#include "workloads/openmp/graphs.hpp"

namespace spansim::openmp {
namespace {

using TreeEntry = TaskTree::Entry;

class TreeBuilder {
public:
    explicit TreeBuilder(Strands& strands) : strands_(strands), log_(strands.log()) {}

    std::optional<GraphRecord> build(Words events) {
        // A list names only lists before it, so one pass down finds all the tasks, and one pass up makes their
        // nodes.
        times_.resize(log_.list_ends.size());
        if (!count(events, 1, false)) return std::nullopt;
        for (auto list = static_cast<std::uint32_t>(times_.size()); list-- > 0;)
            if (times_[list] != 0 && !count(log_.list(list), times_[list], true)) return std::nullopt;

        GraphRecord graph = summary();
        tree_.entries.reserve(entries_);
        tree_.nodes.reserve(std::ranges::count_if(times_, [](std::uint32_t times) { return times != 0; }) +
                            blocks_ + 1);
        nodes_ = std::move(times_);
        for (std::uint32_t list = 0; list < nodes_.size(); ++list) {
            if (nodes_[list] == 0) continue;
            const Words words = log_.list(list);
            nodes_[list] = add_node(words.subspan(1));
            if (Strands::is_strand(words.front())) tree_.nodes.back().lead = range_of(words.front());
        }
        add_node(events);

        auto team = strands_.locks_of(graph);
        if (!team) team = std::make_shared<TeamRecord>();
        team->tree = std::move(tree_);
        graph.team = std::move(team);
        graph.most_cores = events.front().operand();
        return graph;
    }

private:
    struct Use {
        std::uint64_t times = 0;
        std::uint32_t range = no_id;
    };

    /// A thread or a block runs beside the code that reaches it, as a task does.
    static bool is_block(Event event) {
        return event == Event::thread || event == Event::single || event == Event::master;
    }

    /// Notes how often the strands and tasks of a list run. Gives false for an event that a tree cannot hold.
    bool count(Words words, std::uint32_t times, bool is_task) {
        int groups = 0;
        require_sound(!words.empty() || !is_task);
        entries_ += words.size() - (is_task ? 1 : 0);
        for (const Word word : words) {
            const Event event = word.event();
            groups += (event == Event::group ? 1 : 0) - (event == Event::end_group ? 1 : 0);
            masters_ += event == Event::master ? 1 : 0;
            if (groups < 0 || masters_ > 1) return false;
            if (Strands::is_strand(word)) {
                uses_[word.bits].times += times;
            } else if (event == Event::task) {
                times_[word.operand()] += times;
            } else if (is_block(event)) {
                ++blocks_;
                if (is_task || !count(log_.list(word.operand()), 1, false)) return false;
            } else {
                using enum Event;
                constexpr std::array others{none, region, team, position, join, wait, group, end_group};
                if (std::ranges::find(others, event) == others.end()) return false;
            }
        }
        return groups == 0;
    }

    /// A task for each step, with a range for each of its strands.
    GraphRecord summary() {
        std::vector<std::uint32_t> words;
        words.reserve(uses_.size());
        for (const auto& use : uses_) words.push_back(use.first);
        std::ranges::sort(words);
        std::map<StepId, std::vector<Word>> by_step;
        for (const std::uint32_t bits : words)
            if (const auto word = std::bit_cast<Word>(bits); strands_.of(word).profile != no_id)
                by_step[strands_.of(word).step].push_back(word);

        GraphRecord graph;
        std::uint32_t range = 0;
        for (const auto& [step, strands] : by_step) {
            std::vector<InstanceRange> ranges;
            for (const Word word : strands) {
                ranges.push_back({strands_.of(word).profile, uses_[word.bits].times});
                uses_[word.bits].range = range++;
            }
            graph.add({step, 0, 1, Policy::list, true}, ranges, {});
        }
        return graph;
    }

    std::uint32_t range_of(Word strand) { return uses_[strand.bits].range; }

    std::uint32_t add_node(Words words) {
        std::vector<std::uint32_t> blocks;
        for (const Word word : words)
            if (is_block(word.event())) blocks.push_back(add_node(log_.list(word.operand())));
        auto block = blocks.begin();
        for (const Word word : words) {
            const Event event = word.event();
            if (Strands::is_strand(word) && range_of(word) != no_id) add(TreeEntry::strand, range_of(word));
            if (event == Event::task) add(TreeEntry::spawn, nodes_[word.operand()]);
            if (is_block(event)) add(TreeEntry::spawn, *block++);
            if (event == Event::wait || event == Event::join) add(TreeEntry::wait, 0);
            if (event == Event::group) add(TreeEntry::group, 0);
            if (event == Event::end_group) add(TreeEntry::end_group, 0);
        }
        tree_.nodes.push_back({static_cast<std::uint32_t>(tree_.entries.size())});
        return static_cast<std::uint32_t>(tree_.nodes.size() - 1);
    }

    void add(TreeEntry::Kind kind, std::uint32_t operand) { tree_.entries.push_back({kind, operand}); }

    Strands& strands_;
    const Log& log_;
    std::vector<std::uint32_t> times_, nodes_;     ///< by list, of those that are tasks
    std::unordered_map<std::uint32_t, Use> uses_;  ///< by a strand's event
    std::size_t entries_ = 0, blocks_ = 0, masters_ = 0;
    TaskTree tree_;
};

}  // namespace

std::optional<GraphRecord> tree_graph(Words events, Strands& strands) { return TreeBuilder(strands).build(events); }

}  // namespace spansim::openmp
