#include "isa/execute/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

namespace spansim {
namespace {

using Kind = Statement::Kind;

/// Instances are numbered row-major.
void place_instance(std::span<const std::int64_t> extents, std::uint64_t instance,
                    std::span<std::int64_t> indices) {
    for (std::size_t axis = extents.size(); axis-- > 0;) {
        indices[axis] = static_cast<std::int64_t>(instance % extents[axis]);
        instance /= extents[axis];
    }
}

}  // namespace

ReferenceInterpreter::ReferenceInterpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                                           std::vector<std::byte*> memory)
    : kernel_(kernel),
      arrays_(arrays),
      memory_(std::move(memory)),
      registers_(kernel.register_count),
      indices_(kernel.index_count) {}

const Path& ReferenceInterpreter::execute(std::uint64_t instance) {
    place_instance(kernel_.extents, instance, indices_);
    path_.clear();
    execute(kernel_.body);
    return path_;
}

bool ReferenceInterpreter::execute(const Block& block) {
    for (const Statement& statement : block) {
        switch (statement.kind) {
            case Kind::instruction: execute(statement.instruction); break;
            case Kind::condition: execute(choose(statement.test) ? statement.body : statement.otherwise); break;
            case Kind::exit:
                if (!choose(statement.test)) return false;
                break;
            case Kind::loop: {
                std::int64_t& index = indices_[statement.index];
                const std::int64_t end = meaning::i(value_of(statement.end));
                index = meaning::i(value_of(statement.begin));
                if (offsets != nullptr && !statement.begin.is_literal())
                    offsets->push_back(static_cast<std::int32_t>(index));
                if (!statement.is_counted_loop())
                    path_.push_back(static_cast<std::uint32_t>(std::max<std::int64_t>(0, end - index)));
                while (index < end && execute(statement.body)) ++index;
                break;
            }
        }
    }
    return true;
}

inline Word ReferenceInterpreter::value_of(const Operand& operand) const {
    if (operand.is_register()) return registers_[operand.value];
    return operand.is_index() ? static_cast<Word>(indices_[operand.value]) : operand.value;
}

bool ReferenceInterpreter::choose(const Operand& test) {
    check_path_length(path_.size() + 1);
    return path_.emplace_back(value_of(test) != 0 ? 1 : 0) != 0;
}

inline __int128_t ReferenceInterpreter::value_of(const Affine& affine) const {
    __int128_t sum = affine.constant;
    for (IndexId index = 0; index < affine.coefficients.size(); ++index)
        sum += __int128_t{affine.coefficients[index]} * indices_[index];
    return sum;
}

inline std::int32_t ReferenceInterpreter::offset_of(const Access& access) const {
    for (const ComputedSubscript& subscript : access.computed)
        if (const auto value = meaning::i(registers_[subscript.reg]); value < 0 || value >= subscript.extent)
            throw OutOfBounds(fmt::format("gives array '{}' the subscript {}, outside 0 to {}",
                                          arrays_[access.array].name, value, subscript.extent - 1));
    return access.offset ? meaning::i(registers_[*access.offset]) : 0;
}

inline std::int64_t ReferenceInterpreter::element_of(const Access& access) const {
    const ArrayInfo& array = arrays_[access.array];
    const __int128_t element = value_of(access.affine) + offset_of(access);
    if (element < 0 || element >= array.size)
        throw OutOfBounds(
            fmt::format("touches index {} of array '{}', outside 0 to {}", element, array.name, array.size - 1));
    for (const AffineSubscript& subscript : access.checked)
        if (const auto value = value_of(subscript.affine); value < 0 || value >= subscript.extent)
            throw OutOfBounds(fmt::format(
                "gives array '{}' the subscript {} on axis {}, outside 0 to {}; to run on across rows, use flat()",
                array.name, value, subscript.axis, subscript.extent - 1));
    return static_cast<std::int64_t>(element);
}

inline void ReferenceInterpreter::execute(const Instruction& instruction) {
    const Access& access = instruction.access;
    const Operand &a = instruction.operands[0], &b = instruction.operands[1], &c = instruction.operands[2];
    if (offsets != nullptr && access.offset) offsets->push_back(offset_of(access));
    if (!instruction.touches_memory()) {
        registers_[instruction.result] = info(instruction.opcode).compute(value_of(a), value_of(b), value_of(c));
        return;
    }
    const std::int64_t element = element_of(access);
    if (observer != nullptr) observer->touch(access.array, element, instruction.is_store());
    const auto move = [&]<class T>(T* elements) {
        if (instruction.is_load())
            registers_[instruction.result] = static_cast<Word>(elements[element]);
        else
            elements[element] = static_cast<T>(value_of(a));
    };
    switch (arrays_[access.array].type) {
        case ElementType::byte: return move(reinterpret_cast<std::uint8_t*>(memory_[access.array]));
        case ElementType::signed_byte: return move(reinterpret_cast<std::int8_t*>(memory_[access.array]));
        default: return move(reinterpret_cast<Word*>(memory_[access.array]));
    }
}

void check_path_length(std::size_t choices) {
    if (choices > std::size_t{1} << 28)
        throw InputError("one instance of a kernel runs more than the limit of 2^28 conditions");
}

std::string describe_instance(const std::string& task, const KernelCode& kernel, std::uint64_t instance) {
    std::vector<std::int64_t> indices(kernel.extents.size());
    place_instance(kernel.extents, instance, indices);
    const std::string place = indices.size() > 1 ? fmt::format(" ({})", fmt::join(indices, ", ")) : "";
    return fmt::format("instance {}{} of task '{}'", instance, place, task);
}

}  // namespace spansim
