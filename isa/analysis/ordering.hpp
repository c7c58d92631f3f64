#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

struct TaskOrder {
    /// Every task after its predecessors, and otherwise in declaration order. Incomplete if there is a cycle.
    std::vector<TaskId> sorted;
    /// Empty, or the tasks of one cycle: each is a predecessor of the next, and the last of the first.
    std::vector<TaskId> cycle;
};

/// Takes time in proportion to the tasks and edges, and does not recurse.
TaskOrder sort_tasks(const GraphRecord& graph);

/// "a -> b -> a", with the middle of a long cycle left out.
std::string describe_cycle(std::span<const TaskId> cycle, const std::function<std::string(TaskId)>& name_of);

/// Which tasks must end before which others start.
class Ancestry {
public:
    static constexpr std::size_t most_tasks = 16'384;

    /// Throws InputError for more than `most_tasks`.
    Ancestry(const GraphRecord& graph, std::span<const TaskId> sorted);

    bool precedes(TaskId earlier, TaskId later) const {
        return (bits_[later * words_ + earlier / 64] >> (earlier % 64) & 1) != 0;
    }

private:
    std::size_t words_;
    std::vector<std::uint64_t> bits_;
};

}  // namespace spansim
