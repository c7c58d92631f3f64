#include "sim/core/price.hpp"

#include <fmt/format.h>

#include <bit>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

Price serial_price(const Profile& profile, const CoreSettings& core) {
    Price price{0, 0, profile.ops};
    for (const OpInfo& entry : op_table)
        price.duration =
            checked_add(price.duration, checked_multiply(profile.ops[entry.op], core.latency[entry.op]));
    return price;
}

/// The setting, if any, that needs the order or the addresses of a task's operations.
std::string setting_that_needs_kernels(const Machine& machine) {
    if (machine.core.pipeline != Pipeline::serial) return "core.pipeline = inorder";
    if (machine.core.unroll != 1) return fmt::format("core.unroll = {}", machine.core.unroll);
    return machine.memory.banks != 0 ? fmt::format("memory.banks = {}", machine.memory.banks) : "";
}

}  // namespace

Cycles PipelineWalk::issue(const TimedInstruction& instruction) {
    const Cycles cycle = board_.earliest(instruction);
    board_.issue(instruction, cycle);
    ++ops_[instruction.op];
    return origin_ + cycle;
}

bool PipelineWalk::run(const TimedBlock& block) {
    for (const TimedNode& node : block) {
        switch (node.kind) {
            case TimedNode::Kind::straight:
                for (const TimedInstruction& instruction : node.code) issue(instruction);
                break;
            case TimedNode::Kind::loop: run_passes(node, node.passes ? *node.passes : *choice_++); break;
            case TimedNode::Kind::condition: run(*choice_++ != 0 ? node.body : node.otherwise); break;
            case TimedNode::Kind::exit:
                if (*choice_++ == 0) return false;
                break;
        }
    }
    return true;
}

void PipelineWalk::run_passes(const TimedNode& loop, std::uint64_t passes) {
    std::uint64_t done = 0;
    if (loop.static_body && passes > 2) {
        // Brent's search for a period: compare each state with that at the last power of two.
        rebase();
        PipelineWalk mark = *this;
        for (std::uint64_t marked = 0; done < passes;) {
            run(loop.body);
            rebase();
            ++done;
            if (board_ == mark.board_) {
                const std::uint64_t periods = (passes - done) / (done - marked);
                repeat_since(mark, periods);
                done += periods * (done - marked);
                break;
            }
            if (std::has_single_bit(done)) {
                mark = *this;
                marked = done;
            }
        }
    }
    while (done < passes && run(loop.body)) ++done;
}

void PipelineWalk::repeat_since(const PipelineWalk& earlier, std::uint64_t times) {
    origin_ = checked_add(origin_, checked_multiply(origin_ - earlier.origin_, times));
    OpCounts period;
    for (const OpInfo& entry : op_table) period[entry.op] = ops_[entry.op] - earlier.ops_[entry.op];
    add_counts(ops_, period, times);
}

Price price(const TimedProgram& program, const Path& path, const CoreSettings& core) {
    PipelineWalk walk(core, program.slots, path);
    walk.run(program.body);
    return {walk.end(), core.pipeline == Pipeline::serial ? 0 : walk.end() - total(walk.ops()), walk.ops()};
}

StepId first_step_without_kernel(const Recording& recording) {
    const auto only_counts = [](const Profile& profile) {
        return profile.kernel == no_id && profile.ops != OpCounts{};
    };
    if (std::ranges::none_of(recording.profiles, only_counts)) return no_id;
    for (const GraphRecord& graph : recording.graphs)
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const InstanceRange& run : graph.ranges(task))
                if (only_counts(recording.profiles[run.profile])) return graph.task(task).step;
    return no_id;
}

void require_kernels(const Recording& recording, StepId step_without_kernel, const Machine& machine) {
    if (step_without_kernel == no_id) return;
    if (const std::string setting = setting_that_needs_kernels(machine); !setting.empty())
        throw InputError(
            fmt::format("{}: task {} has only counts of its operations, with no order or addresses; "
                        "expected serial cores with no unrolling, on ideal memory",
                        setting, quoted_excerpt(recording.steps[step_without_kernel].name)));
}

std::vector<Price> price_profiles(const Recording& recording, const CoreSettings& core) {
    const bool counts_suffice = core.pipeline == Pipeline::serial && core.unroll == 1;
    std::vector<TimedProgram> programs;
    if (!counts_suffice)
        for (const KernelCode& kernel : recording.kernels) programs.push_back(lower(kernel, core));

    std::vector<Price> prices;
    prices.reserve(recording.profiles.size());
    for (const Profile& profile : recording.profiles) {
        prices.push_back(counts_suffice || profile.kernel == no_id
                             ? serial_price(profile, core)
                             : price(programs[profile.kernel], profile.path, core));
        prices.back().duration = checked_add(prices.back().duration, profile.stated);
    }
    return prices;
}

}  // namespace spansim
