#include "sim/core/kernel_listing.hpp"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "isa/code/listing.hpp"
#include "isa/support/text.hpp"
#include "sim/core/price.hpp"

namespace spansim {
namespace {

constexpr std::array<std::string_view, loop_overhead.size()> overhead_names{"increment", "compare", "branch"};

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", with_commas(count), count == 1 ? one : many);
}

class KernelLister {
public:
    KernelLister(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& core)
        : program_(lower(kernel, core)), walk_(core, program_.slots, {}) {
        const std::vector<ListingLine> lines = listing(kernel, arrays);
        for (const ListingLine& line : lines) texts_[line.statement] = line.text;
        add("", "", lines.front().text, "");
        list(program_.body, {});
    }

    std::string text() const {
        std::size_t width = 0;
        for (const Row& row : rows_) width = std::max(width, row.text.size());
        std::string text;
        for (const Row& row : rows_) {
            const auto line =
                fmt::format("{:>11}  {:<7}  {:<{}}  {}", row.cycle, row.op, row.text, width, row.note);
            text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
        }
        return text;
    }

private:
    struct Row {
        std::string cycle, op, text, note;
    };

    /// The pass of a loop that is being listed.
    struct Pass {
        std::optional<Cycles> start;
        bool unrolled = false;
    };

    void add(std::string cycle, std::string_view op, std::string_view text, std::string note) {
        rows_.push_back(
            {std::move(cycle), std::string(op), std::string(2 * depth_, ' ').append(text), std::move(note)});
    }

    void list(const TimedBlock& block, const Pass& pass) {
        ++depth_;
        for (const TimedNode& node : block) {
            for (const TimedInstruction& instruction : node.code) list(instruction, pass);
            if (node.kind == TimedNode::Kind::loop) list_loop(node);
            if (node.kind == TimedNode::Kind::condition) list_arms(node, pass);
        }
        --depth_;
    }

    void list(const TimedInstruction& instruction, const Pass& pass) {
        std::string text(instruction.statement != nullptr ? texts_[instruction.statement]
                                                          : overhead_names[instruction.position]);
        if (pass.unrolled && instruction.statement != nullptr) text += fmt::format("  (copy {})", instruction.copy);
        std::string note = wait_of(instruction);
        const Cycles cycle = walk_.issue(instruction);
        add((pass.start ? "+" : "") + with_commas(cycle - pass.start.value_or(0)), info(instruction.op).name, text,
            std::move(note));
    }

    std::string wait_of(const TimedInstruction& instruction) const {
        const Scoreboard& board = walk_.board();
        const Cycles cycles = board.earliest(instruction) - board.next_issue();
        switch (board.wait(instruction)) {
            case Scoreboard::Wait::none: return "";
            case Scoreboard::Wait::operand:
                return fmt::format("waits {} for {}", cycles, latest_operand(instruction));
            case Scoreboard::Wait::unit: return fmt::format("waits {} for its unit", cycles);
            case Scoreboard::Wait::writeback: return fmt::format("waits {} to end in order", cycles);
        }
        return "";
    }

    std::string latest_operand(const TimedInstruction& instruction) const {
        if (instruction.statement == nullptr || instruction.op == Op::branch) return "its operand";
        const auto latest =
            std::ranges::max_element(instruction.reads, {}, [&](Slot slot) { return walk_.board().ready(slot); });
        return fmt::format("r{}",
                           registers_read(instruction.statement->instruction)[latest - instruction.reads.begin()]);
    }

    /// Lists the last pass.
    void list_loop(const TimedNode& loop) {
        const std::size_t heading = rows_.size();
        add("", "", texts_[loop.statement], "");
        const bool known = loop.static_body && loop.passes;
        if (loop.static_body) walk_.run_passes(loop, known ? *loop.passes - 1 : 1);
        const Cycles start = walk_.next_issue();
        list(loop.body, {start, loop.stride > 1});

        std::string& note = rows_[heading].note;
        if (loop.passes && (known || loop.stride > 1)) note = counted(*loop.passes, "pass", "passes");
        if (loop.stride > 1) note += fmt::format(" of {} iterations", loop.stride);
        note += fmt::format("{}{} a pass", note.empty() ? "" : ", ",
                            counted(walk_.next_issue() - start, "cycle", "cycles"));
    }

    void list_arms(const TimedNode& condition, const Pass& pass) {
        PipelineWalk other = walk_;
        list(condition.body, pass);
        if (condition.otherwise.empty()) return;
        add("", "", "else", "");
        std::swap(walk_, other);
        list(condition.otherwise, pass);
        std::swap(walk_, other);
    }

    TimedProgram program_;
    PipelineWalk walk_;
    std::unordered_map<const Statement*, std::string> texts_;
    std::vector<Row> rows_{{"issue", "op", "instruction", ""}};
    std::size_t depth_ = 0;
};

/// A step's instances that run one text.
struct Use {
    KernelId kernel = no_id;
    Cycles shortest = 0, longest = 0;
};

/// Kernels that differ only in their quota count as one.
std::map<StepId, std::vector<Use>> uses_by_step(const Recording& recording, const std::vector<Price>& prices) {
    std::map<StepId, std::vector<Use>> steps;
    const auto note = [&](std::vector<Use>& uses, KernelId kernel, Cycles cycles) {
        auto use = std::ranges::find_if(uses, [&](const Use& known) {
            return known.kernel == kernel ||
                   (known.kernel != no_id && kernel != no_id &&
                    recording.kernels[known.kernel].body == recording.kernels[kernel].body);
        });
        if (use == uses.end()) use = uses.insert(use, {kernel, cycles, cycles});
        use->shortest = std::min(use->shortest, cycles);
        use->longest = std::max(use->longest, cycles);
    };
    for (const GraphRecord& graph : recording.graphs)
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const InstanceRange& run : graph.ranges(task))
                note(steps[graph.task(task).step], recording.profiles[run.profile].kernel,
                     prices[run.profile].duration);
    return steps;
}

}  // namespace

std::string kernel_listing(const Recording& recording, const Machine& machine) {
    require_kernels(recording, first_step_without_kernel(recording), machine);
    std::string text = fmt::format(
        "Issue cycles on {} cores with ideal memory. In a loop, +N counts from the start of its last pass.\n",
        pipeline_names[static_cast<std::size_t>(machine.core.pipeline)]);
    if (machine.core.unroll > 1)
        text +=
            "Copy N of an unrolled body has the loop's index plus N, and its own copies of the registers it "
            "writes.\n";
    for (const auto& [step, uses] : uses_by_step(recording, price_profiles(recording, machine.core))) {
        for (const Use& use : uses) {
            text += fmt::format("\n{}: {}{} an instance\n", recording.steps[step].name,
                                use.shortest == use.longest ? "" : with_commas(use.shortest) + " to ",
                                counted(use.longest, "cycle", "cycles"));
            if (use.kernel == no_id) {
                text += "It has a cost but no kernel to list.\n";
                continue;
            }
            const KernelCode& kernel = recording.kernels[use.kernel];
            if (!is_static(kernel.body))
                text +=
                    "Data decides its path. On this one every test holds, and loops that data affects are cut "
                    "short.\n";
            text += KernelLister(kernel, recording.arrays, machine.core).text();
        }
    }
    return text;
}

}  // namespace spansim
