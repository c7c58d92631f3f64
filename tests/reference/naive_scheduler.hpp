#pragma once

// The scheduler's rules read literally: cycle by cycle, core by core, one dispatch at a time. For a recording of
// one run of one graph, whose profiles have only stated cycles.

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/result.hpp"

namespace spansim::test {

class NaiveScheduler {
public:
    NaiveScheduler(const Recording& recording, const Machine& machine)
        : steps(recording.steps.size()),
          occupancy(machine.cores),
          graph_(recording.graphs[0]),
          settings_(machine.scheduler),
          tasks_(graph_.size()),
          cores_(machine.cores) {
        for (TaskId id = 0; id < graph_.size(); ++id) cut_into_dispatches(id, recording);
        for (; !step_through_cycle(); ++length) count_cycle();
        if (pending_.scheduler != 0) step(last_to_end_).cycles.scheduler += pending_.scheduler;
    }

    struct StepFigures {
        CycleAccount cycles;
        Cycles first_start = ~Cycles{0}, last_end = 0;
    };

    Cycles length = 0;
    std::vector<StepFigures> steps;
    std::vector<std::vector<TaskId>> occupancy;  ///< by core and cycle; no_id for none

    Cycles longest_path_from(TaskId id) const {
        Cycles after = 0;
        for (TaskId other = 0; other < graph_.size(); ++other)
            if (std::ranges::count(graph_.predecessors(other), id) != 0)
                after = std::max(after, longest_path_from(other));
        return tasks_[id].longest + after;
    }

private:
    struct Piece {
        Cycles cycles = 0;
        std::size_t core = any_core;
    };
    struct Task {
        std::vector<Piece> pieces;
        std::uint64_t instances = 0, running = 0;
        Cycles longest = 0;
        bool ended = false;
        Cycles releases = 0;  ///< the cycle in which its successors learn that it has ended
    };
    struct Core {
        TaskId task = no_id;
        Cycles starts = 0, ends = 0;
    };
    static constexpr std::size_t any_core = ~std::size_t{0};

    Policy policy(TaskId id) const { return graph_.task(id).policy.value_or(settings_.policy); }
    StepFigures& step(TaskId id) { return steps[graph_.task(id).step]; }

    void cut_into_dispatches(TaskId id, const Recording& recording) {
        std::vector<Cycles> costs;
        for (const InstanceRange& run : graph_.ranges(id))
            costs.insert(costs.end(), run.count, recording.profiles[run.profile].stated);
        Task& task = tasks_[id];
        const std::size_t n = task.instances = costs.size();
        for (const Cycles cost : costs) task.longest = std::max(task.longest, cost);
        if (task.longest == 0) return;
        const auto cut = [&](std::size_t first, std::size_t end, std::size_t core) {
            if (first < end) task.pieces.push_back({0, core});
            for (; first < end; ++first) task.pieces.back().cycles += costs[first];
        };
        const std::size_t grain = graph_.task(id).grain != 0 ? graph_.task(id).grain : settings_.grain;
        if (policy(id) == Policy::static_blocks && graph_.task(id).duplicable)
            for (std::size_t c = 0; c < cores_.size(); ++c)
                cut(c * n / cores_.size(), (c + 1) * n / cores_.size(), c);
        else
            for (std::size_t first = 0; first < n; first += grain) cut(first, std::min(n, first + grain), any_core);
    }

    bool active(TaskId id) const {
        return !tasks_[id].ended && std::ranges::all_of(graph_.predecessors(id), [&](TaskId other) {
            return tasks_[other].ended && tasks_[other].releases <= length;
        });
    }

    bool in_barrier() const {
        for (TaskId id = 0; id < graph_.size(); ++id)
            for (const TaskId other : graph_.predecessors(id))
                if (tasks_[other].releases > length) return true;
        return false;
    }

    /// Whether anything ended.
    bool retire() {
        bool any = false;
        for (Core& core : cores_) {
            if (core.task == no_id || core.ends != length) continue;
            --tasks_[core.task].running;
            core.task = no_id;
            any = true;
        }
        for (TaskId id = 0; id < graph_.size(); ++id) {
            if (!active(id) || !tasks_[id].pieces.empty() || tasks_[id].running != 0) continue;
            tasks_[id].ended = any = true;
            if (tasks_[id].longest == 0) continue;
            tasks_[id].releases = length + settings_.barrier;
            step(id).last_end = length;
            first_to_end_ = std::min(first_to_end_, id);
        }
        return any;
    }

    std::vector<Piece>::iterator piece_for(TaskId id, std::size_t core) {
        return std::ranges::find_if(
            tasks_[id].pieces, [&](const Piece& piece) { return piece.core == core || piece.core == any_core; });
    }

    TaskId best_for(std::size_t core) {
        const auto merit = [&](TaskId id) {
            return std::tuple(policy(id) == Policy::critical_path ? longest_path_from(id) : 0,
                              graph_.task(id).priority);
        };
        TaskId best = no_id;
        for (TaskId id = 0; id < graph_.size(); ++id)
            if (active(id) && piece_for(id, core) != tasks_[id].pieces.end() &&
                (best == no_id || merit(id) > merit(best)))
                best = id;
        return best;
    }

    bool rate_allows() const {
        if (settings_.rate.dispatches == 0 || dispatch_cycles_.empty()) return true;
        if (dispatch_cycles_.back() != length) return length - dispatch_cycles_.back() >= settings_.rate.period;
        return static_cast<std::uint64_t>(std::ranges::count(dispatch_cycles_, length)) < settings_.rate.dispatches;
    }

    void dispatch() {
        for (std::size_t c = 0; c < cores_.size() && rate_allows(); ++c) {
            const TaskId id = cores_[c].task == no_id ? best_for(c) : no_id;
            if (id == no_id) continue;
            const auto piece = piece_for(id, c);
            cores_[c] = {id, length + settings_.latency, length + settings_.latency + piece->cycles};
            tasks_[id].pieces.erase(piece);
            ++tasks_[id].running;
            dispatch_cycles_.push_back(length);
            step(id).first_start = std::min(step(id).first_start, length - cycles_with_queue_);
            step(id).cycles.scheduler += pending_.scheduler;
            pending_.scheduler = cycles_with_queue_ = 0;
        }
    }

    /// Whether the graph has ended.
    bool step_through_cycle() {
        do {
            while (retire()) {
            }
            dispatch();
        } while (std::ranges::any_of(cores_,
                                     [&](const Core& core) { return core.task != no_id && core.ends == length; }));
        if (first_to_end_ != no_id) {
            step(first_to_end_).cycles.too_few += std::exchange(pending_.too_few, 0);
            step(first_to_end_).cycles.imbalance += std::exchange(pending_.imbalance, 0);
            last_to_end_ = std::exchange(first_to_end_, no_id);
        }
        return std::ranges::all_of(tasks_, &Task::ended);
    }

    void count_cycle() {
        std::uint64_t instances = 0, for_any_core = 0;
        std::vector<bool> has_pinned(cores_.size());
        for (TaskId id = 0; id < graph_.size(); ++id) {
            if (!active(id)) continue;
            instances += tasks_[id].instances;
            for (const Piece& piece : tasks_[id].pieces) {
                if (piece.core == any_core)
                    ++for_any_core;
                else
                    has_pinned[piece.core] = true;
            }
        }
        const bool barrier = in_barrier();
        std::uint64_t queued = 0, idle = 0;
        for (std::size_t c = 0; c < cores_.size(); ++c) {
            const Core& core = cores_[c];
            occupancy[c].push_back(core.task);
            if (core.task != no_id) {
                ++(length < core.starts ? step(core.task).cycles.scheduler : step(core.task).cycles.issuing);
            } else if (barrier) {
                ++queued;
            } else if (has_pinned[c] || for_any_core != 0) {
                ++queued;
                if (!has_pinned[c]) --for_any_core;
            } else {
                ++idle;
            }
        }
        const std::uint64_t too_few = !barrier && cores_.size() > instances ? cores_.size() - instances : 0;
        pending_.scheduler += queued;
        pending_.too_few += too_few;
        pending_.imbalance += idle - too_few;
        cycles_with_queue_ = queued != 0 ? cycles_with_queue_ + 1 : 0;
    }

    const GraphRecord& graph_;
    SchedulerSettings settings_;
    std::vector<Task> tasks_;
    std::vector<Core> cores_;
    std::vector<Cycles> dispatch_cycles_;
    CycleAccount pending_;
    Cycles cycles_with_queue_ = 0;
    TaskId first_to_end_ = no_id, last_to_end_ = no_id;
};

}  // namespace spansim::test
