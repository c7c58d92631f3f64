#include "isa/code/tiling.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace spansim {
namespace {

/// Along one axis, `blocks` blocks of `factor` instances, of which the first instance is `start`.
struct AxisPart {
    std::int64_t start = 0, blocks = 0, factor = 1;
};

/// The place of one original instance within its block, by axis.
using Place = std::vector<std::int64_t>;
/// By axis, whether something differs between the places along it.
using Variation = std::vector<bool>;

class Tiler {
public:
    Tiler(const KernelCode& kernel, std::span<const AxisPart> axes)
        : axes_(axes), writes_(kernel.register_count), variation_(kernel.register_count, Variation(axes.size())) {
        for_each_instruction(kernel.body, [&](const Instruction& instruction) {
            if (instruction.is_store())
                arrays_written_.insert(instruction.access.array);
            else
                ++writes_[instruction.result];
        });
        for (bool spread = true; spread;) {
            spread = false;
            for_each_instruction(kernel.body, [&](const Instruction& instruction) {
                if (instruction.is_store()) return;
                const Variation found = variation_of(instruction);
                spread = spread || found != variation_[instruction.result];
                variation_[instruction.result] = found;
            });
        }
        for (const AxisPart& axis : axes) result.extents.push_back(axis.blocks);
        result.index_count = kernel.index_count;
        const Block body = jam(kernel.body);
        result.body.insert(result.body.end(), body.begin(), body.end());
    }

    KernelCode result;

private:
    /// Includes that of the result, since a register that has copies needs every one of them written.
    Variation variation_of(const Instruction& instruction) const {
        Variation found = instruction.is_store() ? Variation(axes_.size()) : variation_[instruction.result];
        const std::vector<Register> inputs = registers_read(instruction);
        for (IndexId axis = 0; axis < axes_.size(); ++axis)
            found[axis] = axes_[axis].factor > 1 &&
                          (found[axis] || instruction.access.affine.coefficient(axis) != 0 ||
                           std::ranges::count(instruction.operands, Operand{Operand::Kind::index, axis}) > 0 ||
                           std::ranges::any_of(inputs, [&](Register reg) { return variation_[reg][axis]; }));
        return found;
    }

    /// Steps to the next place that differs along the varying axes. False after the last.
    bool advance(Place& place, const Variation& variation) const {
        for (std::size_t axis = axes_.size(); axis-- > 0;) {
            if (variation[axis] && ++place[axis] < axes_[axis].factor) return true;
            place[axis] = 0;
        }
        return false;
    }

    Block jam(const Block& block) {
        const auto known_outside = known_;
        Block jammed;
        for (const Statement& statement : block) {
            if (statement.kind == Statement::Kind::loop) {
                jammed.emplace_back(statement).body = jam(statement.body);
                continue;
            }
            const Variation variation = variation_of(statement.instruction);
            Place place(axes_.size());
            do append_copy(statement, place, jammed);
            while (advance(place, variation));
        }
        known_ = known_outside;
        return jammed;
    }

    void append_copy(const Statement& original, const Place& place, Block& block) {
        Statement copy = original;
        Instruction& instruction = copy.instruction;
        bool repeatable = original.writes_register() && writes_[instruction.result] == 1 &&
                          !(instruction.is_load() && arrays_written_.contains(instruction.access.array));
        for_each_register_read(copy, [&](Register& reg) {
            repeatable = repeatable && writes_[reg] == 1;
            reg = register_at(reg, place);
        });
        for (Operand& operand : instruction.operands)
            if (operand.is_index() && operand.value < axes_.size()) operand = index_at(operand.value, place);
        Affine& address = instruction.access.affine;
        for (std::size_t axis = 0; axis < std::min(axes_.size(), address.coefficients.size()); ++axis) {
            address.constant += address.coefficients[axis] * (axes_[axis].start + place[axis]);
            address.coefficients[axis] *= axes_[axis].factor;
        }
        if (repeatable) {
            const auto [entry, added] = known_.try_emplace(value_key(instruction), result.register_count);
            registers_[name_of(instruction.result, place)] = entry->second;
            if (!added) return;
            ++result.register_count;
        }
        if (copy.writes_register()) instruction.result = register_at(instruction.result, place);
        block.push_back(std::move(copy));
    }

    /// Equal for instructions that compute the same from registers and arrays that do not change.
    std::vector<std::int64_t> value_key(const Instruction& instruction) const {
        const Access& access = instruction.access;
        std::vector<std::int64_t> key{static_cast<std::int64_t>(instruction.opcode), access.array,
                                      access.offset ? std::int64_t{*access.offset} : -1, access.affine.constant};
        for (const Operand& operand : instruction.operands)
            key.push_back(static_cast<std::int64_t>(operand.kind) << 32 | operand.value);
        for (IndexId index = 0; index < result.index_count; ++index)
            key.push_back(access.affine.coefficient(index));
        return key;
    }

    /// Names the copy of an original register that serves a place.
    std::pair<Register, std::int64_t> name_of(Register reg, const Place& place) const {
        std::int64_t copy = 0;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            if (variation_[reg][axis]) copy = copy * axes_[axis].factor + place[axis];
        return {reg, copy};
    }

    Register register_at(Register reg, const Place& place) {
        const auto [entry, added] = registers_.try_emplace(name_of(reg, place), result.register_count);
        if (added) ++result.register_count;
        return entry->second;
    }

    /// The original index along an axis as a value. Its arithmetic goes at the start of the kernel.
    Operand index_at(IndexId axis, const Place& place) {
        const auto [start, blocks, factor] = axes_[axis];
        const auto literal = [](std::int64_t value) {
            return Operand{Operand::Kind::literal, static_cast<Word>(value)};
        };
        const auto compute = [&](Opcode opcode, Operand a, std::int64_t b) {
            const auto [entry, added] = indices_.try_emplace({axis, opcode, b}, result.register_count);
            if (added)
                result.body.emplace_back().instruction = {opcode, result.register_count++, {a, literal(b)}, {}};
            return Operand{Operand::Kind::reg, entry->second};
        };
        if (factor == 1 && start == 0) return {Operand::Kind::index, axis};
        if (blocks == 1) return literal(start + place[axis]);
        const Operand first = compute(Opcode::imul, {Operand::Kind::index, axis}, factor);
        return place[axis] == 0 ? first : compute(Opcode::iadd, first, place[axis]);
    }

    std::span<const AxisPart> axes_;
    std::vector<int> writes_;           ///< by original Register, the instructions that write it
    std::vector<Variation> variation_;  ///< by original Register
    std::set<ArrayId> arrays_written_;
    std::map<std::pair<Register, std::int64_t>, Register> registers_;  ///< by name_of
    std::map<std::vector<std::int64_t>, Register> known_;              ///< by value_key, the values now in scope
    std::map<std::tuple<IndexId, Opcode, std::int64_t>, Register> indices_;
};

}  // namespace

std::vector<KernelCode> tiled(const KernelCode& kernel, std::span<const std::int64_t> factors) {
    KernelCode unchecked = kernel;
    for_each_instruction(unchecked.body, [](Instruction& instruction) { instruction.access.checked.clear(); });

    std::vector<std::vector<AxisPart>> parts(1);
    bool has_blocks = false;
    for (std::size_t axis = 0; axis < factors.size(); ++axis) {
        const std::int64_t extent = kernel.extents[axis];
        const std::int64_t factor = std::max<std::int64_t>(1, std::min(factors[axis], extent)),
                           rest = extent % factor;
        has_blocks = has_blocks || factor > 1;
        for (std::size_t part = 0, count = parts.size(); part < count; ++part) {
            if (rest != 0) parts.emplace_back(parts[part]).push_back({extent - rest, 1, rest});
            parts[part].push_back({0, extent / factor, factor});
        }
    }
    if (!has_blocks || kernel.instances() == 0 || !is_static(kernel.body)) return {std::move(unchecked)};
    std::vector<KernelCode> kernels;
    kernels.reserve(parts.size());
    for (const auto& axes : parts) kernels.push_back(Tiler(unchecked, axes).result);
    return kernels;
}

}  // namespace spansim
