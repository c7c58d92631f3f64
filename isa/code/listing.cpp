#include "isa/code/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace spansim {
namespace {

using Kind = Statement::Kind;

class Lister {
public:
    Lister(const KernelCode& kernel, std::span<const ArrayInfo> arrays) : kernel_(kernel), arrays_(arrays) {
        std::vector<std::string> axes;
        for (IndexId axis = 0; axis < kernel.extents.size(); ++axis)
            axes.push_back(fmt::format("{} < {}", index_name(axis), kernel.extents[axis]));
        lines.push_back({0, axes.empty() ? "once" : fmt::format("for each instance {}", fmt::join(axes, ", "))});
        list(kernel.body, 1);
    }

    std::vector<ListingLine> lines;

private:
    std::string index_name(IndexId index) const {
        const auto axes = kernel_.extents.size();
        return index < axes ? fmt::format("i{}", index) : fmt::format("j{}", index - axes);
    }

    std::string text_of(const Operand& operand, bool is_float = false) const {
        if (operand.is_register()) return fmt::format("r{}", operand.value);
        if (operand.is_index()) return index_name(operand.value);
        return is_float ? fmt::format("{}", meaning::f(operand.value)) : std::to_string(meaning::i(operand.value));
    }

    std::string text_of(const Access& access) const {
        std::string sum = access.offset ? fmt::format("r{}", *access.offset) : "";
        const auto add = [&](std::int64_t factor, const std::string& name) {
            if (factor == 0) return;
            sum += factor < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
            if (name.empty() || std::abs(factor) != 1)
                sum += std::to_string(std::abs(factor)) + (name.empty() ? "" : "*");
            sum += name;
        };
        for (IndexId index = 0; index < kernel_.index_count; ++index)
            add(access.affine.coefficient(index), index_name(index));
        add(access.affine.constant, "");
        return fmt::format("{}[{}]", arrays_[access.array].name, sum.empty() ? "0" : sum);
    }

    std::string text_of(const Instruction& instruction) const {
        const OpcodeInfo& opcode = info(instruction.opcode);
        std::vector<std::string> operands;
        if (instruction.touches_memory()) operands.push_back(text_of(instruction.access));
        for (std::size_t at = 0; at < opcode.operands.size(); ++at) {
            const char type = opcode.operands[at];
            const bool is_float =
                type == 'f' || (type == 'm' && arrays_[instruction.access.array].type == ElementType::float32);
            operands.push_back(text_of(instruction.operands[at], is_float));
        }
        const std::string result = instruction.is_store() ? "" : fmt::format("r{} = ", instruction.result);
        return fmt::format("{}{} {}", result, opcode.mnemonic, fmt::join(operands, ", "));
    }

    std::string text_of(const Statement& statement) const {
        if (statement.kind == Kind::instruction) return text_of(statement.instruction);
        if (statement.kind == Kind::loop)
            return fmt::format("for {} <= {} < {}", text_of(statement.begin), index_name(statement.index),
                               text_of(statement.end));
        return (statement.kind == Kind::condition ? "if " : "leave the loop unless ") + text_of(statement.test);
    }

    void list(const Block& block, int depth) {
        for (const Statement& statement : block) {
            lines.push_back({depth, text_of(statement), &statement});
            list(statement.body, depth + 1);
            if (!statement.otherwise.empty()) lines.push_back({depth, "else"});
            list(statement.otherwise, depth + 1);
        }
    }

    const KernelCode& kernel_;
    std::span<const ArrayInfo> arrays_;
};

}  // namespace

std::vector<ListingLine> listing(const KernelCode& kernel, std::span<const ArrayInfo> arrays) {
    return Lister(kernel, arrays).lines;
}

}  // namespace spansim
