#pragma once

#include "isa/tile_option.hpp"
#include "workloads/nn/buffers.hpp"

namespace spansim::nn {

struct NetOptions {
    Tile tile;
    bool training = false;
    /// That of the first steps.
    Phase phase = Phase::forward;
    /// An instance is a whole row of the batch, and loops over its elements. Tiled products stay blocks.
    bool rows_are_instances = false;
};

/// One run of a neural net at one batch size, while it is built. Operators add their forward steps and leave word
/// how to add their backward ones; `backward` then calls them in reverse, which is reverse-mode differentiation.
class Net {
public:
    Net(Arrays& arrays, const NetOptions& options) : buffers(arrays), options(options), phase(options.phase) {}

    /// In training, a buffer of this role with a gradient of its own beside it; otherwise just the buffer.
    Tensor variable(Role role, const std::string& name, const Shape& shape);

    /// Adds a kernel, which waits for the steps in `after` and for those that share its elements. One that writes a
    /// constant is folded instead.
    void add(const Label& label, KernelCode kernel, Shape tile = {}, std::vector<std::size_t> after = {});

    /// Adds a step with an instance for each point of `extents`: body(Kernel&, Index, Index, ...). It is tiled
    /// along its last axis.
    template <std::size_t Rank, class Body>
    void parallel(const Label& label, const std::int64_t (&extents)[Rank], const Body& body,
                  const std::vector<std::size_t>& after = {}) {
        const Shape shape(extents, extents + Rank);
        add(label, record(extents, body), strip_tile(shape), after);
    }

    template <std::size_t Rank, class Body>
    static KernelCode record(const std::int64_t (&extents)[Rank], const Body& body) {
        return Kernel::record({extents, extents + Rank}, [&](Kernel& k, auto indices) {
            [&]<std::size_t... Axis>(std::index_sequence<Axis...>) { body(k, indices[Axis]...); }
            (std::make_index_sequence<Rank>{});
        });
    }

    /// The tile of a step that is no product: the longer side of the net's tile, along the last axis.
    Shape strip_tile(const Shape& extents) const;

    /// Sets every element of a view. It waits for the same steps as the latest one did, rather than for none, so
    /// that it need not hold an array from the start of the run.
    void fill(const Label& label, const Tensor& view, double value);

    bool needs_gradient(const Tensor& tensor) const { return buffers[tensor].differentiable; }
    /// Says that `output` depends on a parameter. `backward` will call `add_steps` if the loss depends on `output`.
    void on_backward(const Tensor& output, std::function<void()> add_steps);
    /// The same view of the gradient of the loss by a tensor's buffer.
    Tensor gradient(const Tensor& tensor);
    /// To be called before a step writes part of a gradient; `all` says that it writes each element of the buffer
    /// exactly once. True if the step must add to what is there, which is zeroed first if need be.
    bool begin_gradient(const Label& label, const Tensor& tensor, bool all);
    /// Adds the backward steps of every operator, after the gradient of the net's output has been written.
    void backward();

    /// Places the buffers, and gives the steps as a graph.
    Graph finish();

    Buffers buffers;
    Steps steps;
    const NetOptions options;
    Phase phase;

private:
    std::vector<std::pair<Tensor, std::function<void()>>> tape_;
};

}  // namespace spansim::nn
