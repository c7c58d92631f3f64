#include "workloads/nn/buffers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace spansim::nn {
namespace {

/// Calls `visit` with a value of the C++ type of an element.
template <class Visit>
auto with_element_type(ElementType type, const Visit& visit) {
    switch (type) {
        case ElementType::float32: return visit(float{});
        case ElementType::int32: return visit(std::int32_t{});
        case ElementType::signed_byte: return visit(std::int8_t{});
        default: return visit(std::uint8_t{});
    }
}

Array<std::uint8_t> array_as_bytes(ArrayId array) { return Array<std::uint8_t>({array, {}, {}}); }

/// The steps that use a temporary, and those that end before any of them starts.
struct Lifetime {
    BufferId buffer;
    std::vector<std::size_t> users;
    Steps::Set earlier = ~Steps::Set();

    bool follows(const Lifetime& other) const {
        return std::all_of(other.users.rbegin(), other.users.rend(),
                           [&](std::size_t step) { return earlier[step]; });
    }
};

}  // namespace

ArrayId Arrays::find(Role role, const std::string& name, ElementType type, std::int64_t size) {
    const auto [entry, is_new] = known_.try_emplace({role, type, name});
    if (is_new || entry->second.second < size) entry->second = {declare(role, name, type, size), size};
    return entry->second.first;
}

ArrayId Arrays::declare(Role role, const std::string& name, ElementType type, std::int64_t size) {
    const bool scratch = independent_runs_ && role != Role::parameter && role != Role::constant;
    return with_element_type(type, [&]<class T>(T) {
        return (scratch ? program.scratch<T>(name, {size}) : program.array<T>(name, {size})).id();
    });
}

bool Arrays::needs_input(ArrayId array) const { return program.needs_input(array_as_bytes(array)); }

std::span<std::byte> Arrays::write(ArrayId array) const {
    return std::as_writable_bytes(program.write(array_as_bytes(array)));
}

std::span<const std::byte> Arrays::read(ArrayId array) const {
    return std::as_bytes(program.read(array_as_bytes(array)));
}

Tensor Buffers::add(Role role, const std::string& name, const Shape& shape, ElementType type, const Axes& order) {
    Tensor tensor{static_cast<BufferId>(buffers_.size()), type, shape, std::vector<std::int64_t>(shape.size())};
    Buffer buffer{name, role, type, size_of(shape)};
    std::int64_t stride = 1;
    for (std::size_t place = shape.size(); place-- > 0;) {
        const std::size_t axis = order.empty() ? place : order[place];
        tensor.strides[axis] = std::exchange(stride, stride * shape[axis]);
    }
    if (role != Role::temporary && role != Role::constant)
        buffer.array = arrays.find(role, name, type, buffer.size);
    buffers_.push_back(std::move(buffer));
    return tensor;
}

Tensor Buffers::constant(const std::string& name, const Shape& shape, ElementType type, Contents contents) {
    Tensor tensor = add(Role::constant, name, shape, type);
    buffers_.back().contents = std::move(contents);
    return tensor;
}

Tensor Buffers::arranged(const Tensor& constant, const Axes& order) {
    const Tensor view = constant.permuted(order);
    if (view.is_row_major()) return constant;
    Tensor copy = add(Role::constant, std::string((*this)[constant].name), constant.shape, constant.type, order);
    buffers_.back().original = view;
    return copy;
}

bool Buffers::fold(const KernelCode& kernel) {
    FoldedStep step;
    for_each_instruction(kernel.body, [&](const Instruction& instruction) {
        if (instruction.touches_memory())
            (instruction.is_store() ? step.written : step.read).push_back(instruction.access.array);
    });
    if (step.written.empty() || buffers_[step.written.front()].role != Role::constant) return false;
    step.kernel = kernel;
    folded_.push_back(std::move(step));
    return true;
}

void Buffers::evaluate(const Tensor& constant, std::byte* into) {
    copy_elements(contents_of(constant.buffer).get(), constant, into);
}

std::vector<double> Buffers::numbers(const Tensor& constant) {
    return with_element_type(constant.type, [&]<class T>(T) {
        std::vector<T> values(constant.size());
        evaluate(constant, reinterpret_cast<std::byte*>(values.data()));
        return std::vector<double>(values.begin(), values.end());
    });
}

// Small results are kept, since shape arithmetic builds on them. Large ones would double the memory of the weights.
Bytes Buffers::contents_of(BufferId id) {
    constexpr std::int64_t largest_kept = 4096;
    Buffer& buffer = buffers_[id];
    if (buffer.contents) return buffer.contents();
    const std::shared_ptr<std::byte[]> owner(new std::byte[buffer.size * bytes_of(buffer.type)]);
    fill(id, owner.get());
    Bytes bytes(owner, owner.get());
    if (buffer.size <= largest_kept) buffer.contents = [bytes] { return bytes; };
    return bytes;
}

void Buffers::fill(BufferId id, std::byte* into) {
    const Buffer& buffer = buffers_[id];
    if (buffer.contents)
        evaluate({id, buffer.type, {buffer.size}, {1}}, into);
    else if (buffer.original)
        evaluate(*buffer.original, into);
    else if (buffer.size > 0)
        run_folded_steps(id, into);
}

// The kernels that would compute it on the simulated machine do so in a program of their own, which is not timed.
void Buffers::run_folded_steps(BufferId id, std::byte* into) {
    Program program;
    Arrays own(program);
    std::vector<ArrayId> array_of(buffers_.size(), no_id);
    const auto need = [&](BufferId wanted) {
        const Buffer& buffer = buffers_[wanted];
        if (array_of[wanted] != no_id) return;
        array_of[wanted] = own.declare(Role::constant, buffer.name, buffer.type, buffer.size);
        if (buffer.contents || buffer.original) fill(wanted, own.write(array_of[wanted]).data());
    };
    const auto is_awaited = [&](BufferId written) {
        return array_of[written] != no_id && !buffers_[written].contents;
    };
    need(id);
    std::vector<const FoldedStep*> steps;
    for (auto step = folded_.rbegin(); step != folded_.rend(); ++step) {
        if (std::ranges::none_of(step->written, is_awaited)) continue;
        steps.push_back(&*step);
        std::ranges::for_each(step->read, need);
        std::ranges::for_each(step->written, need);
    }
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        Graph graph;
        graph.add(buffers_[(*step)->written.front()].name, placed((*step)->kernel, array_of));
        program.run(graph);
    }
    std::ranges::copy(own.read(array_of[id]), into);
}

std::vector<ArrayId> Buffers::place(const Steps& steps) {
    std::vector<BufferId> constants;
    for (BufferId id = 0; id < buffers_.size(); ++id) {
        Buffer& buffer = buffers_[id];
        if (buffer.role != Role::constant || steps.users(id).empty()) continue;
        buffer.array = arrays.declare(Role::constant, buffer.name, buffer.type, buffer.size);
        constants.push_back(id);
    }
    for (const auto type : {ElementType::float32, ElementType::int32, ElementType::byte, ElementType::signed_byte})
        place_temporaries(steps, type);
    for (const BufferId id : constants)
        if (const ArrayId array = buffers_[id].array; arrays.needs_input(array))
            fill(id, arrays.write(array).data());
    std::vector<ArrayId> array_of(buffers_.size());
    std::ranges::transform(buffers_, array_of.begin(), &Buffer::array);
    return array_of;
}

// From the largest down, each joins the first array whose tenants all end before it starts or start after it ends.
// So sharing never makes a step wait.
void Buffers::place_temporaries(const Steps& steps, ElementType type) {
    std::vector<Lifetime> lifetimes;
    for (BufferId id = 0; id < buffers_.size(); ++id) {
        if (buffers_[id].role != Role::temporary || buffers_[id].type != type || steps.users(id).empty()) continue;
        Lifetime& lifetime = lifetimes.emplace_back(Lifetime{id, steps.users(id)});
        for (const std::size_t step : lifetime.users) lifetime.earlier &= steps.ancestors(step);
    }
    Axes by_size = first_axes(lifetimes.size());
    std::ranges::stable_sort(by_size, std::greater{},
                             [&](std::size_t i) { return buffers_[lifetimes[i].buffer].size; });
    std::vector<std::vector<const Lifetime*>> shared;
    for (const std::size_t i : by_size) {
        const Lifetime& lifetime = lifetimes[i];
        const auto is_apart = [&](const Lifetime* other) {
            return lifetime.follows(*other) || other->follows(lifetime);
        };
        std::size_t number = 0;
        while (number < shared.size() && !std::ranges::all_of(shared[number], is_apart)) ++number;
        shared.resize(std::max(shared.size(), number + 1));
        shared[number].push_back(&lifetime);
        constexpr std::array kinds{"float", "int32", "uint8", "int8"};
        const auto name = fmt::format("{} activations {}", kinds.at(static_cast<std::size_t>(type)), number + 1);
        Buffer& buffer = buffers_[lifetime.buffer];
        buffer.array = arrays.find(Role::temporary, name, type, buffer.size);
    }
}

}  // namespace spansim::nn
