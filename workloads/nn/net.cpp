#include "workloads/nn/net.hpp"

#include <algorithm>

namespace spansim::nn {

Tensor Net::variable(Role role, const std::string& name, const Shape& shape) {
    Tensor tensor = buffers.add(role, name, shape);
    if (!options.training) return tensor;
    const BufferId gradient = buffers.add(Role::activation, name + ".gradient", shape).buffer;
    buffers[tensor].gradient = gradient;
    buffers[tensor].differentiable = role == Role::parameter;
    return tensor;
}

void Net::add(const Label& label, KernelCode kernel, Shape tile, std::vector<std::size_t> after) {
    if (kernel.instances() == 0 || buffers.fold(kernel)) return;
    if (size_of(tile) == 1) tile.clear();
    steps.add({label, phase, std::move(kernel), std::move(tile), std::move(after)});
}

Shape Net::strip_tile(const Shape& extents) const {
    Shape tile(extents.size(), 1);
    for (std::size_t axis = extents.size(); axis-- > 0;) {
        if (extents[axis] == 1) continue;
        tile[axis] = std::max(options.tile.rows, options.tile.columns);
        break;
    }
    return tile;
}

void Net::fill(const Label& label, const Tensor& view, double value) {
    if (view.size() == 0) return;
    Tensor runs = view.permuted(view.memory_order());
    merge_axes({&runs, 1}, 0, runs.rank());
    KernelCode kernel = Kernel::record(runs.shape, [&](Kernel&, std::span<const Index> at) {
        runs.store(at, view.type == ElementType::float32 ? Scalar(FloatExpression(value))
                                                         : IntExpression(static_cast<std::int32_t>(value)));
    });
    add(label, std::move(kernel), strip_tile(runs.shape),
        steps.size() == 0 ? std::vector<std::size_t>{} : steps[steps.size() - 1].predecessors);
}

void Net::on_backward(const Tensor& output, std::function<void()> add_steps) {
    buffers[output].differentiable = true;
    tape_.emplace_back(output, std::move(add_steps));
}

Tensor Net::gradient(const Tensor& tensor) {
    if (!buffers[tensor].gradient) {
        const BufferId added =
            buffers.add(Role::temporary, buffers[tensor].name + ".gradient", {buffers[tensor].size}).buffer;
        buffers[tensor].gradient = added;
    }
    Tensor view = tensor;
    view.buffer = *buffers[tensor].gradient;
    return view;
}

bool Net::begin_gradient(const Label& label, const Tensor& tensor, bool all) {
    if (std::exchange(buffers[tensor].has_gradient, true)) return true;
    if (!all) fill(label, buffers.whole(gradient(tensor)), 0);
    return !all;
}

void Net::backward() {
    phase = Phase::backward;
    for (auto entry = tape_.rbegin(); entry != tape_.rend(); ++entry) {
        if (!buffers[entry->first].has_gradient) continue;
        const std::size_t first = steps.size();
        entry->second();
        // Nothing but an update waits for a weight gradient, so the temporaries that it reads would never be free.
        if (buffers[entry->first].role == Role::temporary) steps.join(first);
    }
}

Graph Net::finish() {
    Graph graph = steps.graph(buffers.place(steps));
    for (const Buffers::Buffer& buffer : buffers.all())
        if (buffer.role == Role::input) graph.input(Array<float>({buffer.array, {}, {}}));
    return graph;
}

}  // namespace spansim::nn
