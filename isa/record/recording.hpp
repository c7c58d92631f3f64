#pragma once

// What a program did, with no latencies, core count or addresses: execute once, time many.

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

using StepId = std::uint32_t;
using KernelId = std::uint32_t;
using ProfileId = std::uint32_t;
using PageId = std::uint32_t;
using SnapshotId = std::uint32_t;
using TaskId = std::uint32_t;
using GraphId = std::uint32_t;

inline constexpr std::uint32_t no_id = std::numeric_limits<std::uint32_t>::max();

enum class Policy : std::uint8_t { list, critical_path, static_blocks };
inline constexpr std::array<std::string_view, 3> policy_names{"list", "critical-path", "static"};

enum class Phase : std::uint8_t { none, forward, backward, update };
inline constexpr std::array<std::string_view, 4> phase_names{"", "forward", "backward", "update"};

/// A row of the results: all the tasks of one name.
struct Step {
    std::string name;
    Phase phase = Phase::none;
    std::string group;  ///< steps of one group, such as "matrix products", are also totalled together
};

/// What one instance ran. On a serial core it lasts `stated` plus the latencies of `ops`.
struct Profile {
    OpCounts ops;             ///< with all loop overhead, that of the instance included, and no unrolling
    Cycles stated = 0;        ///< the cost of a task from a graph file
    KernelId kernel = no_id;  ///< without one, `ops` has no order or addresses: only serial cores on ideal memory
    Path path;
    /// Without a kernel: how many of the `fxadd` are compares that only a branch reads, if that is known.
    std::optional<std::uint64_t> branch_compares = {};

    bool operator==(const Profile&) const = default;
};

/// Consecutive instances that ran the same.
struct InstanceRange {
    ProfileId profile = 0;
    std::uint64_t count = 0;  ///< at least 1

    bool operator==(const InstanceRange&) const = default;
};

/// A fixed-size part of an array's contents, packed; see isa/record/page.hpp.
using SnapshotPage = std::vector<std::uint32_t>;

/// The contents, as a task began, of the arrays that its computed subscripts depend on. GatherWalker reads it.
struct Snapshot {
    std::vector<std::pair<ArrayId, std::vector<PageId>>> arrays;

    bool operator==(const Snapshot&) const = default;
};

/// OpenMP's ways to cut a task into dispatches.
enum class Split : std::uint8_t {
    by_policy,
    remainder_first,  ///< under `static`: one block for each core, the longer blocks on the lowest cores
    cyclic,           ///< under `static`: `grain` instances to each core in turn, and one dispatch for each core
    guided            ///< a dispatch has the instances that are left over the cores, but at least `grain`
};

struct TaskRecord {
    StepId step = 0;
    std::int32_t priority = 0;
    std::uint32_t grain = 0;            ///< 0: the machine's
    std::optional<Policy> policy = {};  ///< none: the machine's
    bool duplicable = false;
    SnapshotId snapshot = no_id;  ///< for a kernel with gathers, if ExecutionOptions::capture asked for it
    Split split = Split::by_policy;
    std::uint32_t core = no_id;  ///< if set, all its instances are one dispatch for this core, modulo the cores
    /// If set, the task has no instances and stands for a lock of this name passing from one thread to another.
    std::uint32_t hands_over = no_id;

    bool operator==(const TaskRecord&) const = default;
};

struct TeamRecord;

/// One run of a task graph. Tasks are numbered in declaration order; a predecessor may have a higher number,
/// but there is no cycle. Flat, so that a million tasks cost no more allocations than one.
class GraphRecord {
public:
    TaskId add(const TaskRecord& task, std::span<const InstanceRange> ranges,
               std::span<const TaskId> predecessors) {
        tasks_.push_back(task);
        ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
        predecessors_.insert(predecessors_.end(), predecessors.begin(), predecessors.end());
        range_starts_.push_back(ranges_.size());
        predecessor_starts_.push_back(predecessors_.size());
        return size() - 1;
    }

    void reserve(std::size_t tasks, std::size_t edges) {
        tasks_.reserve(tasks);
        ranges_.reserve(tasks);
        predecessors_.reserve(edges);
        range_starts_.reserve(tasks + 1);
        predecessor_starts_.reserve(tasks + 1);
    }

    TaskId size() const { return static_cast<TaskId>(tasks_.size()); }
    const TaskRecord& task(TaskId id) const { return tasks_[id]; }
    TaskRecord& task(TaskId id) { return tasks_[id]; }

    /// The task's instances in order; none for a quota of 0.
    std::span<const InstanceRange> ranges(TaskId id) const {
        return {ranges_.data() + range_starts_[id], ranges_.data() + range_starts_[id + 1]};
    }
    std::span<const TaskId> predecessors(TaskId id) const {
        return {predecessors_.data() + predecessor_starts_[id], predecessors_.data() + predecessor_starts_[id + 1]};
    }

    bool operator==(const GraphRecord&) const = default;

    /// By task, where tasks have names other than their steps'; otherwise empty.
    std::vector<std::string> names;
    /// If not 0, only this many cores take part, and the others are idle.
    std::uint32_t most_cores = 0;
    /// Null unless it has locks or is a tree: see team.hpp.
    std::shared_ptr<const TeamRecord> team;

    std::uint32_t cores_used(std::uint64_t cores) const {
        return static_cast<std::uint32_t>(most_cores != 0 && most_cores < cores ? most_cores : cores);
    }
    /// The arrays that the host fills before this run, sorted. An array that no earlier run used may be left out.
    std::vector<ArrayId> host_written;

private:
    std::vector<TaskRecord> tasks_;
    std::vector<InstanceRange> ranges_;
    std::vector<TaskId> predecessors_;
    std::vector<std::size_t> range_starts_{0};
    std::vector<std::size_t> predecessor_starts_{0};
};

struct GraphRuns {
    GraphId graph = 0;
    std::uint64_t times = 0;
};

/// Kernels, profiles, pages, snapshots and graphs each stand once, so equal ids mean equal things. Where snapshots
/// were captured, runs of one GraphId have equal addresses.
struct Recording {
    std::vector<ArrayInfo> arrays;  ///< in declaration order
    std::vector<Step> steps;
    std::vector<KernelCode> kernels;
    std::vector<Profile> profiles;
    std::vector<SnapshotPage> pages;
    std::vector<Snapshot> snapshots;
    std::vector<GraphRecord> graphs;
    std::vector<GraphRuns> sequence;      ///< the graph runs, one after another
    std::vector<std::string> lock_names;  ///< such as "critical at sum.c:12"
    /// If not 0, the program asked how many cores it had, and the recording holds only for that many.
    std::uint64_t cores = 0;
};

/// Builds a Recording. A workload whose tasks are not kernels, such as a graph file, uses it directly.
class Recorder {
public:
    Recorder();
    Recorder(Recorder&&) noexcept;
    ~Recorder();

    ArrayId array(ArrayInfo array);

    /// Each of these gives the id of an equal item if there is one. Steps are equal by name.
    StepId step(Step step);
    KernelId kernel(KernelCode kernel);
    ProfileId profile(Profile profile);
    PageId page(SnapshotPage page);
    SnapshotId snapshot(Snapshot snapshot);
    GraphId graph(GraphRecord graph);

    /// A profile with an id of its own, for instances that differ from others in their locks.
    ProfileId distinct_profile(Profile profile);
    std::uint32_t lock_name(const std::string& name);
    void holds_only_for(std::uint64_t cores) { recording_.cores = cores; }

    /// Appends runs of a graph to the sequence.
    void ran(GraphId graph, std::uint64_t times = 1);

    const Recording& recording() const { return recording_; }
    Recording finish() && { return std::move(recording_); }

private:
    struct Tables;

    Recording recording_;
    std::unique_ptr<Tables> tables_;
};

/// Adds instances to the end of a task's ranges.
inline void append_instances(std::vector<InstanceRange>& ranges, ProfileId profile, std::uint64_t count = 1) {
    if (count == 0) return;
    if (ranges.empty() || ranges.back().profile != profile) ranges.push_back({profile, 0});
    ranges.back().count += count;
}

}  // namespace spansim
