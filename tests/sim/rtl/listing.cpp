#include "tests/sim/rtl/listing.hpp"

#include <cctype>

#include "isa/support/text.hpp"
#include "sim/core/core.hpp"
#include "sim/memory/memory.hpp"

namespace spansim::test {
namespace {

Op op_of(std::string_view mnemonic) {
    static const std::map<std::string_view, Op> ops{
        {"lw", Op::load},       {"flw", Op::load},     {"sw", Op::store},     {"fsw", Op::store},
        {"mul", Op::fxmult},    {"fadd.s", Op::fpadd}, {"fmax.s", Op::fpadd}, {"fmul.s", Op::fpmult},
        {"fmadd.s", Op::fpfma}, {"fdiv.s", Op::fpdiv}, {"fmv.s", Op::fpmove}, {"fmv.w.x", Op::fpmove}};
    const auto found = ops.find(mnemonic);
    return found != ops.end() ? found->second : mnemonic.starts_with('b') ? Op::branch : Op::fxadd;
}

/// Of a branch, whether it is taken.
std::uint32_t integer_result(std::string_view mnemonic, std::uint32_t a, std::uint32_t b) {
    if (mnemonic == "add" || mnemonic == "mv" || mnemonic == "li") return a + b;
    if (mnemonic == "bne") return a != b ? 1 : 0;
    if (mnemonic == "beq" || mnemonic == "beqz") return a == b ? 1 : 0;
    if (mnemonic == "bge") return static_cast<std::int32_t>(a) >= static_cast<std::int32_t>(b) ? 1 : 0;
    if (mnemonic == "sll") return a << b;
    if (mnemonic == "srl") return a >> b;
    if (mnemonic == "sra") return static_cast<std::uint32_t>(static_cast<std::int32_t>(a) >> b);
    if (mnemonic == "lui") return b << 12;
    if (mnemonic == "sub") return a - b;
    if (mnemonic == "neg") return 0 - a;
    if (mnemonic == "and") return a & b;
    throw InputError("the listing has the unknown instruction " + std::string(mnemonic));
}

}  // namespace

Rv32Listing::Rv32Listing(std::string_view text) {
    LineReader reader(text);
    while (const auto row = reader.next()) {
        const std::vector<std::string_view> fields = words(*row);
        if (fields.size() < 2) continue;
        const auto address = static_cast<std::uint32_t>(std::stoul(std::string(fields[0]), nullptr, 16));
        if (fields[1].starts_with('<')) {
            functions_[std::string(fields[1].substr(1, fields[1].size() - 3))] = address;
            continue;
        }
        Line& line = lines_[address] = {std::string(fields[1]), {}};
        if (fields.size() < 3) continue;
        std::vector<std::string_view> operands = split(fields[2], ",()");
        if (op_of(line.mnemonic) == Op::branch) {
            line.constant = std::stol(std::string(operands.back()), nullptr, 16);
            operands.pop_back();
        }
        for (const std::string_view operand : operands) {
            if (operand.empty()) continue;
            if (std::isalpha(operand.front()) != 0)
                line.registers.push_back(register_number(operand));
            else
                line.constant = std::stol(std::string(operand), nullptr, 0);
        }
    }
}

std::uint8_t Rv32Listing::register_number(std::string_view name) {
    return registers_.try_emplace(std::string(name), registers_.size()).first->second;
}

std::vector<ListedStep> Rv32Listing::call(const std::string& function, std::uint32_t a0, std::uint32_t a1,
                                          std::uint32_t data) const {
    std::array<std::uint32_t, 64> values{0, a0, a1, first_shared_address / 2};
    std::map<std::uint32_t, std::uint32_t> stack;
    std::vector<ListedStep> steps;
    for (auto at = lines_.find(functions_.at(function)); at->second.mnemonic != "ret";) {
        const auto& [mnemonic, registers, constant] = (at++)->second;
        ListedStep step{op_of(mnemonic)};
        const std::size_t first_read = step.op == Op::store || step.op == Op::branch ? 0 : 1;
        if (first_read != 0) step.result = registers[0];
        std::copy(registers.begin() + static_cast<std::ptrdiff_t>(first_read), registers.end(), step.reads.begin());
        const std::uint32_t a = values[step.reads[0]], b = values[step.reads[1]];
        const auto immediate = static_cast<std::uint32_t>(constant);

        if (step.op == Op::load || step.op == Op::store) step.address = values[registers[1]] + immediate;
        const bool is_shared = step.address >= first_shared_address;
        if (mnemonic == "lw")
            values[step.result] =
                is_shared ? ((step.address - data) / 4 * 2654435761U >> 16) % 512 : stack[step.address];
        if (mnemonic == "sw" && !is_shared) stack[step.address] = a;
        if (step.op == Op::fxadd) values[step.result] = integer_result(mnemonic, a, b + immediate);
        step.taken = step.op == Op::branch && integer_result(mnemonic, a, b) != 0;
        if (step.taken) at = lines_.find(immediate);
        // This core also holds back an instruction that overwrites the result of the load just before it.
        if (!steps.empty() && steps.back().op == Op::load && steps.back().result == step.result)
            step.reads.back() = step.result;
        steps.push_back(step);
    }
    return steps;
}

ClusterRun run_streams(const std::vector<std::vector<ListedStep>>& streams, const Machine& machine) {
    const std::unique_ptr<Core> core = make_core(machine.core);
    MemoryCounts counts = no_counts(machine, 1, false);
    const std::unique_ptr<Memory> memory = make_memory(machine, nullptr, counts);
    std::vector<Scoreboard> boards(streams.size(), Scoreboard(64));
    std::vector<std::size_t> next(streams.size());
    const auto instruction_of = [&](std::size_t id) {
        const auto& [op, result, reads, taken, address] = streams[id][next[id]];
        CoreInstruction instruction{op, Purpose::kernel, result, {reads[0], reads[1], reads[2], reads[3]}, taken};
        // A float result that takes three cycles is written through the integer unit, so an integer operation two
        // places later waits for it.
        if (op == Op::fxadd && next[id] >= 2) {
            const ListedStep& earlier = streams[id][next[id] - 2];
            if (info(earlier.op).name.starts_with("fp") && machine.core.latency[earlier.op] == 3)
                instruction.reads[2] = earlier.result;
        }
        return instruction;
    };

    const auto issue = [&](std::size_t id, Cycles now) {
        core->issue(boards[id], instruction_of(id), now);
        ++next[id];
    };
    const auto all_have_ended = [&] { return std::ranges::equal(next, streams, {}, {}, std::ranges::size); };

    std::vector<Request> requests;
    std::vector<Cycles> waits;
    for (Cycles now = 0; !all_have_ended(); ++now) {
        requests.clear();
        for (std::size_t id = 0; id < streams.size(); ++id) {
            if (next[id] == streams[id].size() || core->earliest(boards[id], instruction_of(id)).cycle > now)
                continue;
            const ListedStep& step = streams[id][next[id]];
            if (step.address < first_shared_address)
                issue(id, now);
            else
                requests.push_back({step.address, 0, static_cast<std::uint16_t>(id), 3, step.op == Op::store});
        }
        waits.resize(requests.size());
        memory->serve(now, requests, waits);
        for (std::size_t i = 0; i < requests.size(); ++i)
            if (waits[i] == 0) issue(requests[i].core, now);
    }
    ClusterRun run{0, counts.by_array[0].refused};
    for (const Scoreboard& board : boards) run.cycles = std::max(run.cycles, board.next_issue());
    return run;
}

}  // namespace spansim::test
