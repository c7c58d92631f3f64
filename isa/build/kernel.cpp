#include "isa/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "isa/build/builder.hpp"

namespace spansim {
namespace detail {
namespace {

thread_local Builder* recording = nullptr;

}  // namespace

Builder::Builder(KernelCode& code) : code(code), block(&code.body), outer_(std::exchange(recording, this)) {}

Builder::~Builder() { recording = outer_; }

Builder& Builder::current() {
    if (recording == nullptr)
        throw InputError(
            "a Float, an Int or an array element was used outside a kernel; the host uses "
            "Program::read and Program::write");
    return *recording;
}

Builder* Builder::current_if_any() { return recording; }

IndexId Builder::open_index() {
    in_scope.push_back(true);
    return code.index_count++;
}

void Builder::check_scope(const Affine& affine) const {
    for (IndexId index = 0; index < affine.coefficients.size(); ++index)
        if (affine.coefficients[index] != 0 && (index >= in_scope.size() || !in_scope[index]))
            throw InputError("a kernel uses an Index outside its loop");
}

Operand Builder::emit(Opcode opcode, std::array<Operand, 3> operands, Access access) {
    const Register result = new_register();
    append({opcode, result, operands, std::move(access)});
    return {Operand::Kind::reg, result};
}

void Builder::append(Instruction instruction) { block->emplace_back().instruction = std::move(instruction); }

}  // namespace detail

namespace {

using detail::Builder;
using Kind = Statement::Kind;

Index index_at(IndexId index, std::int64_t offset = 0) {
    Affine affine{offset, std::vector<std::int64_t>(index + 1)};
    affine.coefficients[index] = 1;
    return Index(std::move(affine));
}

Block record_block(const Kernel::Body& body, bool may_be_skipped = true) {
    Builder& builder = Builder::current();
    Block block;
    Block* outer = std::exchange(builder.block, &block);
    const Register first = builder.code.register_count;
    if (body) body();
    if (may_be_skipped || std::ranges::count(block, Kind::exit, &Statement::kind) > 0)
        for (Register reg = first; reg < builder.code.register_count; ++reg) builder.maybe_unset.insert(reg);
    builder.block = outer;
    return block;
}

Statement branch_on(Kind kind, IntExpression test) {
    Statement statement;
    statement.kind = kind;
    statement.test = std::move(test).release()();
    return statement;
}

}  // namespace

void detail::check_extent(std::int64_t extent) {
    if (extent < 0 || extent > std::numeric_limits<std::int32_t>::max())
        throw InputError(fmt::format("a task has {} instances along an axis; expected 0 to 2,147,483,647", extent));
}

KernelCode Kernel::record(const Shape& extents, const std::function<void(Kernel&, std::span<const Index>)>& body) {
    KernelCode code;
    code.extents = extents;
    Builder builder(code);
    std::vector<Index> indices;
    for (const auto extent : extents) {
        detail::check_extent(extent);
        indices.push_back(index_at(builder.open_index()));
    }
    Kernel kernel;
    body(kernel, indices);
    detail::drop_needless_moves(builder);
    return code;
}

void Kernel::loop(IntExpression end, const LoopBody& body) { loop(0, std::move(end), body); }

void Kernel::loop(IntExpression begin, IntExpression end, const LoopBody& body) {
    Builder& builder = Builder::current();
    Statement loop;
    loop.kind = Kind::loop;
    loop.begin = std::move(begin).release()();
    loop.end = std::move(end).release()();
    std::int64_t first = 0;
    if (loop.is_counted_loop()) {
        first = meaning::i(loop.begin.value);
        const std::int64_t trips = std::max<std::int64_t>(0, meaning::i(loop.end.value) - first);
        detail::check_extent(trips);
        loop.begin = detail::literal_operand(0);
        loop.end = detail::literal_operand(trips);
    }
    loop.index = builder.open_index();
    loop.body =
        record_block([&] { body(index_at(loop.index, first)); }, !loop.is_counted_loop() || loop.end.value == 0);
    builder.in_scope[loop.index] = false;
    builder.block->push_back(std::move(loop));
}

void Kernel::stepped_loop(const detail::Subscript& begin, IntExpression end, std::int64_t step,
                          const LoopBody& body) {
    if (step == 0 || step != static_cast<std::int32_t>(step))
        throw InputError(
            fmt::format("a kernel's loop has the step {}; expected a 32-bit integer other than 0", step));
    const Operand first = begin.computed ? begin.computed() : detail::index_value(begin.affine)();
    const Operand last = std::move(end).release()();
    const auto value = [](Operand operand) { return IntExpression([operand] { return operand; }); };
    if (step == 1) return loop(value(first), value(last), body);

    const std::int64_t length = std::abs(step);
    const Operand low = step > 0 ? first : last, high = step > 0 ? last : first;
    Operand trips;
    if (low.is_literal() && high.is_literal()) {
        const std::int64_t distance = std::int64_t{meaning::i(high.value)} - meaning::i(low.value);
        trips = detail::literal(divide_up(std::max<std::int64_t>(distance, 0), length))();
    } else {
        IntExpression rounded_up = low.is_literal() ? value(high) + (length - 1 - meaning::i(low.value))
                                                    : value(high) - value(low) + (length - 1);
        const auto bits = static_cast<std::uint64_t>(length);
        trips = (std::has_single_bit(bits) ? std::move(rounded_up) >> std::countr_zero(bits)
                                           : std::move(rounded_up) / length)
                    .release()();
    }
    const auto loop_from = [&](const Index& start) {
        loop(value(trips), [&](const Index& trip) { body(start + trip * step); });
    };
    if (!begin.computed) return loop_from(Index(begin.affine));
    // Only a loop can turn a register into an Index, so a loop of one iteration gives the start.
    loop(value(first), value(first) + 1, loop_from);
}

void Kernel::loop_while(std::int32_t limit, const std::function<IntExpression()>& test, const LoopBody& body) {
    loop(limit, [&](const Index& i) {
        Statement exit = branch_on(Kind::exit, test());
        Builder::current().block->push_back(std::move(exit));
        body(i);
    });
}

void Kernel::when(IntExpression test, const Body& body, const Body& otherwise) {
    Statement condition = branch_on(Kind::condition, std::move(test));
    condition.body = record_block(body);
    condition.otherwise = record_block(otherwise);
    Builder::current().block->push_back(std::move(condition));
}

}  // namespace spansim
