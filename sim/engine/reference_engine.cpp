// The machine of docs/model.md, with no short cuts. An instance is a stream of instructions; a core says when each
// issues; memory says when a request is served; the scheduler says which instances go to which core.

#include "sim/engine/reference_engine.hpp"

#include "sim/memory/memory.hpp"
#include "sim/stream/instruction_stream.hpp"

namespace spansim {
namespace {

/// The instances of one job, in order.
class JobInstances {
public:
    JobInstances() = default;
    JobInstances(const Topology& topology, const Job& job) : topology_(&topology), job_(job), next_(job.first) {}

    std::optional<Instance> next() {
        if (next_ == job_.first + job_.count) return std::nullopt;
        const ProfileId profile = topology_->profile(topology_->range_of(job_.task, next_));
        return Instance{profile, topology_->graph().task(job_.task).snapshot, next_++};
    }

private:
    const Topology* topology_ = nullptr;
    Job job_;
    std::uint64_t next_ = 0;
};

/// Reads a job's accesses from streams of its own, for a memory that fetches ahead.
class StreamPreview final : public AccessPreview {
public:
    StreamPreview(StreamSource& source, std::uint32_t core, const JobInstances& instances)
        : source_(source), core_(core), instances_(instances) {}

    std::span<const Request> next_accesses() override {
        while (true) {
            if (stream_ && stream_->instruction() != nullptr) {
                stream_->advance();
            } else if (const auto instance = instances_.next()) {
                stream_.emplace(source_, *instance);
            } else {
                return {};
            }
            if (stream_->instruction() == nullptr || stream_->instruction()->access == nullptr) continue;
            request_ = stream_->request();
            request_.core = static_cast<std::uint16_t>(core_);
            return {&request_, 1};
        }
    }

private:
    StreamSource& source_;
    std::uint32_t core_;
    JobInstances instances_;
    std::optional<InstructionStream> stream_;
    Request request_;
};

/// The instance that a core is running. It starts with an empty pipeline.
struct RunningInstance {
    InstructionStream stream;
    Scoreboard board;  ///< counts from `start`
    Cycles start = 0;
    Cycles unlisted_cycles = 0;  ///< those of a task that has no instructions, such as a graph file's
    /// Set while memory makes the present access wait: the cycle in which the core asks again.
    std::optional<Cycles> asks_again = {};

    /// It ends when all its instructions have.
    bool has_ended(Cycles now) const {
        return stream.instruction() == nullptr && now >= start + board.end() + unlisted_cycles;
    }
};

struct SteppedCore {
    JobInstances instances;
    std::optional<RunningInstance> running;
    std::optional<StreamPreview> preview;
};

class ReferenceEngine {
public:
    ReferenceEngine(const PricedGraph& graph, const Machine& machine, const Core& rules, StreamSource& source,
                    LineStore* store, const ActivityObserver* observer)
        : rules_(rules),
          source_(source),
          counts_(no_counts(machine, source.recording().arrays.size(), store != nullptr)),
          memory_(make_memory(machine, store, counts_)),
          jobs_(graph, machine, counts_, observer),
          cores_(machine.cores) {}

    GraphOutcome run() {
        for (;; jobs_.advance(++now_)) {
            // A job that takes no cycles ends in the cycle of its dispatch, so these two may have to take turns.
            do {
                retire();
            } while (dispatch());
            if (jobs_.done()) return {jobs_.finish(), counts_};
            issue();
            serve();
        }
    }

private:
    /// Each core whose instance has ended starts the next one of its job, or is free.
    void retire() {
        for (std::uint32_t id = 0; id < cores_.size(); ++id) {
            SteppedCore& core = cores_[id];
            while (core.running && core.running->has_ended(now_))
                if (!start_instance(core, now_)) jobs_.complete(id);
        }
    }

    /// Free cores take jobs. Gives whether any did.
    bool dispatch() {
        bool any = false;
        while (const std::optional<std::uint32_t> id = jobs_.dispatch()) {
            const Job& job = jobs_.jobs()[*id];
            SteppedCore& core = cores_[*id];
            core.instances = {jobs_.graph().topology(), job};
            if (memory_->looks_ahead())
                memory_->preview(*id, core.preview.emplace(source_, *id, core.instances), false);
            start_instance(core, job.start);
            any = true;
        }
        return any;
    }

    /// Gives whether the job had an instance left.
    bool start_instance(SteppedCore& core, Cycles start) {
        core.running.reset();
        const std::optional<Instance> instance = core.instances.next();
        if (!instance) return false;
        core.running = {InstructionStream(source_, *instance),
                        Scoreboard(source_.program(instance->profile).registers), start,
                        source_.unlisted_cycles(instance->profile)};
        return true;
    }

    /// Each core whose next instruction is due issues it. An access only asks for memory, and issues when granted.
    void issue() {
        requests_.clear();
        for (std::uint32_t id = 0; id < cores_.size(); ++id) {
            std::optional<RunningInstance>& running = cores_[id].running;
            if (!running || running->stream.instruction() == nullptr) continue;
            const CoreInstruction& instruction = *running->stream.instruction();
            if (now_ <
                running->asks_again.value_or(running->start + rules_.earliest(running->board, instruction).cycle))
                continue;
            if (instruction.access == nullptr) {
                issue_next(*running);
                continue;
            }
            Request& request = requests_.emplace_back(running->stream.request());
            request.core = static_cast<std::uint16_t>(id);
            request.has_waited = running->asks_again.has_value();
        }
    }

    void serve() {
        if (requests_.empty()) return;
        waits_.resize(requests_.size());
        memory_->serve(now_, requests_, waits_);
        for (std::size_t i = 0; i < requests_.size(); ++i) {
            RunningInstance& running = *cores_[requests_[i].core].running;
            if (waits_[i] == 0)
                issue_next(running);
            else
                running.asks_again = now_ + waits_[i];
        }
    }

    void issue_next(RunningInstance& running) {
        rules_.issue(running.board, *running.stream.instruction(), now_ - running.start);
        running.stream.advance();
        running.asks_again.reset();
    }

    const Core& rules_;
    StreamSource& source_;
    MemoryCounts counts_;
    std::unique_ptr<Memory> memory_;
    JobTable jobs_;
    std::vector<SteppedCore> cores_;
    Cycles now_ = 0;
    std::vector<Request> requests_;
    std::vector<Cycles> waits_;
};

}  // namespace

GraphOutcome run_reference(const PricedGraph& graph, const Machine& machine, const Core& rules,
                           StreamSource& source, LineStore* store, const ActivityObserver* observer) {
    return ReferenceEngine(graph, machine, rules, source, store, observer).run();
}

}  // namespace spansim
