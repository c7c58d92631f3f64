#include "isa/array.hpp"

#include <fmt/format.h>

#include "isa/build/builder.hpp"

namespace spansim::detail {
namespace {

/// Records the arithmetic of the computed subscripts.
Access address_of(const Place& place) {
    const View& view = place.view;
    if (view.shape.size() != place.subscripts.size() || view.strides.size() != view.shape.size())
        throw InputError(fmt::format("a kernel gives {} subscripts to an array with {} axes and {} strides",
                                     place.subscripts.size(), view.shape.size(), view.strides.size()));
    Builder& builder = Builder::current();
    Access access;
    access.array = view.array;
    Index affine = view.start;
    __int128_t reach = 0;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        const Subscript& subscript = place.subscripts[axis];
        const std::int64_t stride = view.strides[axis];
        affine = affine + Index(subscript.affine) * stride;
        if (!subscript.computed) {
            builder.check_scope(subscript.affine);
            access.checked.push_back({subscript.affine, axis, view.shape[axis]});
            continue;
        }

        Operand term = subscript.computed();
        if (!term.is_register()) term = builder.emit(Opcode::imove, {term});
        access.computed.push_back({term.value, stride, view.shape[axis]});
        reach += __int128_t{std::abs(stride)} * view.shape[axis];
        if (reach > std::numeric_limits<std::int32_t>::max())
            throw InputError("a gather or scatter reaches over more than 2,147,483,647 elements");
        if (stride != 1) term = builder.emit(Opcode::imul, {term, literal_operand(stride)});
        if (access.offset) term = builder.emit(Opcode::iadd, {Operand{Operand::Kind::reg, *access.offset}, term});
        access.offset = term.value;
    }
    access.affine = affine.affine();
    return access;
}

void emit_store(Access access, Operand value) {
    Builder::current().append({Opcode::store, 0, {value}, std::move(access)});
}

}  // namespace

View View::row_major(ArrayId array, Shape shape, std::int64_t start) {
    constexpr std::int64_t most_elements = std::int64_t{1} << 48;
    std::vector<std::int64_t> strides(shape.size());
    std::int64_t size = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        strides[axis] = size;
        if (shape[axis] < 0) throw InputError(fmt::format("an array has the negative extent {}", shape[axis]));
        if (__builtin_mul_overflow(size, shape[axis], &size) || size > most_elements)
            throw InputError("an array has more than the limit of 2^48 elements; use a smaller job");
    }
    return {array, std::move(shape), std::move(strides), start};
}

Emit load(Place place) {
    return [place = std::move(place)] { return Builder::current().emit(Opcode::load, {}, address_of(place)); };
}

void store(const Place& place, const Emit& value) {
    Access access = address_of(place);
    emit_store(std::move(access), value());
}

void update(const Place& place, Opcode opcode, const Emit& value) {
    Builder& builder = Builder::current();
    const Access access = address_of(place);
    const Operand old = builder.emit(Opcode::load, {}, access);
    emit_store(access, builder.emit(opcode, {old, value()}));
}

}  // namespace spansim::detail
