#include <algorithm>
#include <utility>

#include "workloads/openmp/graphs.hpp"

namespace spansim::openmp {
namespace {

/// In place of a task: the point that a `post` has numbered, or will.
constexpr TaskId post_flag = TaskId{1} << 31;

/// A thread's own code goes before any task, and before the work that it shares further on.
constexpr std::int32_t thread_priority = std::numeric_limits<std::int32_t>::max();

class FlatBuilder {
public:
    explicit FlatBuilder(Strands& strands) : strands_(strands), log_(strands.log()) {}

    GraphRecord build(Words events) {
        // Tasks may nest as deeply as the program's own stack let them, so this does not recurse.
        frames_.push_back({Event::region, events});
        while (!frames_.empty()) {
            Words& rest = frames_.back().rest;
            if (rest.empty()) {
                close();
            } else {
                const Word word = rest.front();
                rest = rest.subspan(1);
                take(word);
            }
        }
        return finish();
    }

private:
    /// A list of events that is being read.
    struct Frame {
        Event kind;
        Words rest;
        std::int32_t priority = 0;
        std::uint32_t core = no_id;
        TaskId before = no_id;  ///< the strand that ended as it began
        std::size_t first_child = 0;
        bool reads_iterations = false;
    };

    struct Task {
        TaskRecord record;
        std::size_t ranges_end, predecessors_end;
    };

    struct Post {
        TaskId task = no_id;
        std::uint32_t lock_name = no_id;  ///< if it passes a lock from one thread to another
    };

    void take(Word word) {
        const std::uint32_t operand = word.operand();
        Frame& frame = frames_.back();
        if (frame.reads_iterations && word.event() != Event::iteration) return take_in_loop(word);
        switch (word.event()) {
            case Event::none: break;
            case Event::work:
            case Event::guarded: return add_strand(word);
            case Event::team: is_forked_ = true; [[fallthrough]];
            case Event::region: most_cores_ = operand; break;
            case Event::position:
                position_ = static_cast<std::int32_t>(operand);
                if (frame.kind == Event::thread) frame.priority = thread_priority - 2 * position_;
                break;
            case Event::join: return wait_for_tail(constructs_, 0);
            case Event::loop: return begin_loop(operand);
            case Event::priority: frame.priority = static_cast<std::int32_t>(operand); break;
            case Event::wait: return wait_for_tail(children_, frame.first_child);
            case Event::group: group_starts_.push_back(group_members_.size()); break;
            case Event::end_group:
                // A group may have begun before the last barrier.
                wait_for_tail(group_members_, group_starts_.back());
                if (group_starts_.size() > 1) group_starts_.pop_back();
                break;
            case Event::place: lock_name_ = strands_.lock_name(operand); break;
            case Event::post: post_at(operand) = {settle(), std::exchange(lock_name_, no_id)}; break;
            case Event::await: predecessors_.push_back(operand | post_flag); break;
            default: open(word);
        }
    }

    void open(Word word) {
        require_sound(names_list(word.event()));
        const Frame& parent = frames_.back();
        Frame frame{word.event(), log_.list(word.operand()), parent.priority, parent.core};
        frame.first_child = children_.size();
        switch (word.event()) {
            case Event::thread:
                predecessors_.clear();
                children_.clear();
                group_members_.clear();
                frame = {word.event(), frame.rest, thread_priority, threads_++};
                break;
            case Event::task:
                require_sound(!frame.rest.empty());
                if (Strands::is_strand(frame.rest.front())) add_strand(frame.rest.front());
                frame = {word.event(), frame.rest.subspan(1), 0, no_id, settle(), frame.first_child};
                break;
            case Event::single:
                frame.before = settle();
                if (is_forked_) float_to_any_core(frame.priority, frame.core);
                break;
            case Event::master:
                frame.before = settle();
                frame.core = 0;
                follow(master_last_);
                children_.insert(children_.end(), master_children_.begin(), master_children_.end());
                break;
            case Event::iteration:
                require_sound(parent.reads_iterations);
                if (loop_.core != no_id) {
                    add_loop();
                    frame.first_child = parent.first_child;
                } else {
                    frame.before = loop_before_;
                    frame.priority = loop_.priority;
                    follow_only(loop_before_);
                }
                break;
            default: require_sound(word.event() == Event::undeferred);
        }
        frames_.push_back(frame);
    }

    void close() {
        const Frame frame = frames_.back();
        frames_.pop_back();
        if (frame.kind == Event::region || frame.kind == Event::thread) return;
        if (frame.kind == Event::iteration && loop_.core != no_id) return;
        if (frame.kind != Event::undeferred) {
            const TaskId last = settle();
            follow_only(frame.before);
            if (frame.kind == Event::task) {
                children_.resize(frame.first_child);
                children_.push_back(last);
                group_members_.push_back(last);
                return;
            }
            constructs_.push_back(last);
            if (frame.kind == Event::master) {
                master_last_ = last;
                master_children_.assign(children_.begin() + frame.first_child, children_.end());
            }
        }
        if (!is_forked_ || frame.kind != Event::single) children_.resize(frame.first_child);
    }

    /// Work that any thread may take follows no strand. Its priority holds each core back until its thread is
    /// there.
    void float_to_any_core(std::int32_t& priority, std::uint32_t& core) {
        priority = thread_priority - 2 * position_ + 1;
        core = no_id;
        predecessors_.clear();
    }

    // ---- Loops ----

    void begin_loop(std::uint32_t site) {
        Frame& frame = frames_.back();
        require_sound(frame.kind == Event::region || frame.kind == Event::thread);
        frame.reads_iterations = true;
        loop_ = {strands_.step(site), frame.priority};
        loop_.duplicable = true;
        loop_.core = frame.core;
        if (is_forked_ && frame.kind == Event::region) float_to_any_core(loop_.priority, loop_.core);
        loop_before_ = settle();
    }

    void take_in_loop(Word word) {
        if (word.event() == Event::end_loop) {
            frames_.back().reads_iterations = false;
            if (loop_.core == no_id) follow_only(loop_before_);
            constructs_.push_back(add_loop());
            if (loop_.core == no_id) follow_only(loop_before_);
        } else if (word.event() == Event::schedule) {
            schedule_ = static_cast<Schedule>(word.operand());
        } else if (word.event() == Event::chunk) {
            set_schedule(word.operand());
        } else if (word.event() == Event::pattern) {
            Word last;
            for (const Word part : log_.list(word.operand())) add_iterations(part, last);
        } else {
            add_iterations(word, last_iteration_);
        }
    }

    void add_iterations(Word word, Word& last) {
        if (word.event() != Event::times) last = word;
        require_sound(Strands::is_strand(last));
        if (const ProfileId profile = strands_.of(last).profile; profile != no_id)
            append_instances(iterations_, profile, word.event() == Event::times ? word.operand() : 1);
    }

    void set_schedule(std::uint32_t chunk) {
        if (loop_.core != no_id) loop_.policy = Policy::list;
        if (loop_.core != no_id || schedule_ == Schedule::machine) return;
        const bool is_static = schedule_ == Schedule::blocks || schedule_ == Schedule::cyclic;
        loop_.policy = is_static ? Policy::static_blocks : Policy::list;
        if (schedule_ != Schedule::blocks) loop_.grain = std::max(chunk, 1U);
        if (schedule_ == Schedule::blocks) loop_.split = Split::remainder_first;
        if (schedule_ == Schedule::cyclic) loop_.split = Split::cyclic;
        if (schedule_ == Schedule::guided) loop_.split = Split::guided;
    }

    /// Makes a task of the iterations so far.
    TaskId add_loop() {
        if (iterations_.empty() && loop_.core != no_id) return no_id;
        const TaskId task = add_task(loop_, iterations_);
        iterations_.clear();
        return task;
    }

    // ---- Strands ----

    void add_strand(Word word) {
        const Strands::Strand strand = strands_.of(word);
        if (strand.profile == no_id) return;
        Frame& frame = frames_.back();
        TaskRecord record{last_step_ = strand.step, frame.priority};
        record.core = frame.core;
        if (is_forked_ && frame.core != no_id) record.policy = Policy::list;
        // Once a `master` block has core 0, it goes on as a task does, so that the tasks it creates cannot hold it
        // up.
        if (frame.kind == Event::master) frame.core = no_id;
        const InstanceRange instance{strand.profile, 1};
        add_task(record, {&instance, 1});
    }

    TaskId add_task(const TaskRecord& record, std::span<const InstanceRange> ranges) {
        std::ranges::sort(predecessors_);
        std::ranges::unique_copy(predecessors_, std::back_inserter(edges_));
        ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
        tasks_.push_back({record, ranges_.size(), edges_.size()});
        const auto task = static_cast<TaskId>(tasks_.size() - 1);
        require_sound(task < post_flag);
        follow_only(task);
        return task;
    }

    /// The one task that the next strand follows, which is an empty one if it must follow several.
    TaskId settle() {
        if (predecessors_.size() > 1) return add_task({last_step_}, {});
        return predecessors_.empty() ? no_id : predecessors_.front();
    }

    void follow(TaskId task) {
        if (task != no_id) predecessors_.push_back(task);
    }

    void follow_only(TaskId task) {
        predecessors_.clear();
        follow(task);
    }

    void wait_for_tail(std::vector<TaskId>& tasks, std::size_t first) {
        for (; tasks.size() > first; tasks.pop_back()) follow(tasks.back());
    }

    // ---- Posts ----

    Post& post_at(std::uint32_t number) {
        if (number >= posts_.size()) posts_.resize(number + 1);
        return posts_[number];
    }

    /// The task that a predecessor stands for; no_id for none. One that passes a lock on gets a task that says so.
    TaskId resolve(TaskId task) {
        for (std::size_t hops = 0; task != no_id && task >= post_flag; ++hops) {
            require_sound(hops <= posts_.size());
            Post& post = post_at(task - post_flag);
            if (post.lock_name != no_id && post.task != no_id) {
                TaskRecord record{last_step_};
                record.hands_over = std::exchange(post.lock_name, no_id);
                follow_only(post.task);
                post.task = add_task(record, {});
            }
            task = post.task;
        }
        return task;
    }

    GraphRecord finish() {
        GraphRecord graph;
        graph.reserve(tasks_.size(), edges_.size());
        std::vector<TaskId> predecessors;
        for (std::size_t id = 0, range = 0, edge = 0; id < tasks_.size(); ++id) {
            Task task = tasks_[id];
            for (predecessors.clear(); edge < task.predecessors_end; ++edge)
                if (const TaskId predecessor = resolve(edges_[edge]); predecessor != no_id)
                    predecessors.push_back(predecessor);
            std::ranges::sort(predecessors);
            predecessors.erase(std::unique(predecessors.begin(), predecessors.end()), predecessors.end());
            if (task.record.step == no_id) task.record.step = last_step_ != no_id ? last_step_ : loop_.step;
            graph.add(task.record, std::span(ranges_).subspan(range, task.ranges_end - range), predecessors);
            range = task.ranges_end;
        }
        graph.most_cores = most_cores_;
        graph.team = strands_.locks_of(graph);
        return graph;
    }

    Strands& strands_;
    const Log& log_;
    bool is_forked_ = false;
    std::uint32_t most_cores_ = 0, threads_ = 0, lock_name_ = no_id;
    std::int32_t position_ = 0;
    StepId last_step_ = no_id;

    std::vector<Frame> frames_;
    std::vector<TaskId> predecessors_;  ///< of the next strand
    // Stacks, of which each frame or group owns the part from its own start.
    std::vector<TaskId> children_, group_members_;
    std::vector<std::size_t> group_starts_{0};
    std::vector<TaskId> constructs_;  ///< their ends, since the last `join`
    /// What one `master` block leaves to the next, since the same thread runs both.
    TaskId master_last_ = no_id;
    std::vector<TaskId> master_children_;
    std::vector<Post> posts_;

    TaskRecord loop_;
    Schedule schedule_ = Schedule::machine;
    TaskId loop_before_ = no_id;
    std::vector<InstanceRange> iterations_;
    Word last_iteration_;

    std::vector<Task> tasks_;
    std::vector<InstanceRange> ranges_;
    std::vector<TaskId> edges_;
};

}  // namespace

GraphRecord flat_graph(Words events, Strands& strands) { return FlatBuilder(strands).build(events); }

}  // namespace spansim::openmp
