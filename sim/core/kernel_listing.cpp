#include "sim/core/kernel_listing.hpp"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "isa/code/listing.hpp"
#include "isa/support/text.hpp"
#include "sim/core/counts_only.hpp"
#include "sim/core/ideal_issue.hpp"
#include "sim/core/price.hpp"

namespace spansim {
namespace {

std::string with_noun(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", with_commas(count), count == 1 ? one : many);
}

/// The text of an instruction that stands for no statement of the kernel.
std::string_view overhead_text(const CoreInstruction& instruction) {
    switch (instruction.purpose) {
        case Purpose::increment: return "increment";
        case Purpose::compare: return "compare";
        case Purpose::branch: return instruction.taken ? "branch" : "branch, not taken";
        case Purpose::set_up: return instruction.result == 0 ? "set up the loop" : "set up a pointer";
        case Purpose::advance: return "advance a pointer or counter";
        case Purpose::address: return "compute an address";
        case Purpose::reduce: return "join lanes";
        case Purpose::spill: return "spill to the stack";
        case Purpose::reload: return "reload from the stack";
        case Purpose::kernel: break;
    }
    return "";
}

class KernelLister {
public:
    KernelLister(const KernelCode& kernel, const CoreProgram& program, std::span<const ArrayInfo> arrays,
                 const Core& core)
        : core_(core), issued_(core, Scoreboard(program.registers)), writers_(program.registers) {
        const std::vector<ListingLine> lines = listing(kernel, arrays);
        for (const ListingLine& line : lines) texts_[line.statement] = line.text;
        add("", "", lines.front().text, "");
        ++depth_;
        list(program.body, {});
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
        bool has_copies = false;
    };

    void add(std::string cycle, std::string_view op, std::string_view text, std::string note) {
        rows_.push_back(
            {std::move(cycle), std::string(op), std::string(2 * depth_, ' ').append(text), std::move(note)});
    }

    void list(std::span<const CoreNode> block, const Pass& pass) {
        for (const CoreNode& node : block) {
            list(node.code, pass);
            if (node.kind == CoreNode::Kind::loop) list_loop(node);
            if (node.kind == CoreNode::Kind::condition) list_arms(node, pass);
            if (node.kind == CoreNode::Kind::exit) list(node.body, pass);
        }
    }

    void list(std::span<const CoreInstruction> code, const Pass& pass) {
        for (const CoreInstruction& instruction : code) {
            std::string note = wait_of(instruction);
            const Cycles cycle = issued_.issue(instruction);
            writers_[instruction.result] = instruction.statement;
            add((pass.start ? "+" : "") + with_commas(cycle - pass.start.value_or(0)), info(instruction.op).name,
                text_of(instruction, pass), std::move(note));
        }
    }

    std::string text_of(const CoreInstruction& instruction, const Pass& pass) {
        if (instruction.statement == nullptr) return std::string(overhead_text(instruction));
        std::string text = texts_[instruction.statement];
        if (instruction.fused != nullptr) text = fmt::format("{}; {}", texts_[instruction.fused], text);
        if (instruction.lanes > 1) text += fmt::format("  ({} lanes)", instruction.lanes);
        if (pass.has_copies) text += fmt::format("  (copy {})", instruction.copy);
        return text;
    }

    std::string wait_of(const CoreInstruction& instruction) const {
        const Scoreboard& board = issued_.board();
        const auto [cycle, hazard] = core_.earliest(board, instruction);
        const Cycles cycles = cycle - board.next_issue();
        switch (hazard) {
            case Hazard::none: break;
            case Hazard::operand: return fmt::format("waits {} for {}", cycles, latest_operand(instruction));
            case Hazard::unit: return fmt::format("waits {} for its unit", cycles);
            case Hazard::writeback: return fmt::format("waits {} to end in order", cycles);
        }
        return "";
    }

    std::string latest_operand(const CoreInstruction& instruction) const {
        const Statement* writer = writers_[std::ranges::max(
            instruction.reads, {}, [&](CoreRegister reg) { return issued_.board().ready(reg); })];
        return writer == nullptr ? "its operand" : fmt::format("r{}", writer->instruction.result);
    }

    /// Lists the last pass that ends or begins with a taken branch, which shows the loop's steady state.
    void list_loop(const CoreNode& loop) {
        const std::size_t heading = rows_.size();
        add("", "", texts_[loop.statement], "");
        ++depth_;
        const bool known = loop.static_body && loop.passes;
        const std::uint64_t passes = known ? *loop.passes : loop.static_body ? 3 : 1;
        const bool opens_passes = loop.leave.empty();  // Otherwise the overhead closes them.
        const std::uint64_t unlisted_before = passes - (opens_passes ? 1 : std::min<std::uint64_t>(passes, 2));
        if (!opens_passes) list(loop.enter, {});
        if (unlisted_before != 0) run_unlisted(loop, unlisted_before, opens_passes);

        const Pass pass{issued_.next_issue(), has_copies(loop)};
        if (opens_passes) list(passes == 1 ? loop.enter : loop.again, pass);
        list(loop.body, pass);
        if (!opens_passes) list(loop.again, pass);
        --depth_;

        std::string& note = rows_[heading].note;
        if (loop.passes && (known || loop.stride > 1)) note = with_noun(*loop.passes, "pass", "passes");
        if (loop.stride > 1) note += fmt::format(" of {} iterations", loop.stride);
        note += fmt::format("{}{} a pass", note.empty() ? "" : ", ",
                            with_noun(issued_.next_issue() - *pass.start, "cycle", "cycles"));
        if (!opens_passes && passes > 1) run_passes(loop, 1);
    }

    /// Runs the passes before the listed one.
    void run_unlisted(const CoreNode& loop, std::uint64_t passes, bool overhead_opens_passes) {
        if (overhead_opens_passes) {
            for (const CoreInstruction& instruction : loop.enter) issued_.issue(instruction);
            return run_passes(loop, passes);
        }
        CoreNode going_on = loop;
        going_on.leave = loop.again;
        run_passes(going_on, passes);
    }

    void run_passes(const CoreNode& loop, std::uint64_t passes) {
        PathWalker walker(loop, passes);
        issued_.run_loop(walker);
    }

    static bool has_copies(const CoreNode& loop) {
        const auto copies = [](const CoreInstruction& instruction) { return instruction.copy != 0; };
        return std::ranges::any_of(loop.body,
                                   [&](const CoreNode& node) { return std::ranges::any_of(node.code, copies); });
    }

    /// Each arm begins with the branch. The code that follows is timed as if the test had held.
    void list_arms(const CoreNode& condition, const Pass& pass) {
        IdealIssue other = issued_;
        list(std::span(condition.body.front().code).first(1), pass);
        list_after_branch(condition.body, pass);
        if (condition.statement->otherwise.empty()) return;
        add("", "", "else", "");
        std::swap(issued_, other);
        issued_.issue(condition.otherwise.front().code.front());
        list_after_branch(condition.otherwise, pass);
        std::swap(issued_, other);
    }

    void list_after_branch(const CoreBlock& arm, const Pass& pass) {
        ++depth_;
        list(std::span(arm.front().code).subspan(1), pass);
        list(std::span(arm).subspan(1), pass);
        --depth_;
    }

    const Core& core_;
    IdealIssue issued_;
    std::vector<const Statement*> writers_;  ///< by CoreRegister, the statement that last wrote it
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
std::map<StepId, std::vector<Use>> uses_by_step(const Recording& recording, const PricedRecording& priced) {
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
            for (const InstanceRange& range : graph.ranges(task))
                note(steps[graph.task(task).step], recording.profiles[range.profile].kernel,
                     priced.price(range.profile).duration);
    return steps;
}

}  // namespace

std::string kernel_listing(const Recording& recording, const Machine& machine) {
    CountedTasks(recording).require_countable_on(machine);
    PricedRecording priced(recording, machine.core);
    std::string text = fmt::format(
        "Issue cycles on {} cores with ideal memory. In a loop, +N counts from the start of a late pass.\n",
        pipeline_names[static_cast<std::size_t>(machine.core.pipeline)]);
    if (machine.core.unroll > 1)
        text +=
            "Copy N of an unrolled body has the loop's index plus N, and its own copies of the registers it "
            "writes.\n";
    for (const auto& [step, uses] : uses_by_step(recording, priced)) {
        for (const Use& use : uses) {
            text += fmt::format("\n{}: {}{} an instance\n", recording.steps[step].name,
                                use.shortest == use.longest ? "" : with_commas(use.shortest) + " to ",
                                with_noun(use.longest, "cycle", "cycles"));
            if (use.kernel == no_id) {
                text += "It has a cost but no kernel to list.\n";
                continue;
            }
            const KernelCode& kernel = recording.kernels[use.kernel];
            if (!is_static(kernel.body))
                text +=
                    "Data decides its path. On this one every test holds, and loops that data affects are cut "
                    "short.\n";
            text += KernelLister(kernel, priced.programs()[use.kernel], recording.arrays, priced.core()).text();
        }
    }
    return text;
}

}  // namespace spansim
