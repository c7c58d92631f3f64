// The gradients of formulas and reductions. Each is itself a sum, into the same view of the operand's gradient.

#include <algorithm>
#include <limits>

#include "isa/support/error.hpp"
#include "workloads/nn/value.hpp"

namespace spansim::nn {
namespace {

/// Whether no two points of these axes, which go from the slowest in memory to the fastest, share an element.
bool are_disjoint(const Tensor& view, const Axes& axes) {
    std::int64_t reach = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        if (view.shape[*axis] > 1 && std::abs(view.strides[*axis]) <= reach) return false;
        reach += std::abs(view.strides[*axis]) * (view.shape[*axis] - 1);
    }
    return true;
}

/// How the axes of a view share out the work of adding to its elements without a race.
struct AxisRoles {
    Axes parallel;  ///< an instance for each point
    Axes summed;    ///< the view repeats an element along these, so an instance loops over them
    Axes serial;    ///< these overlap the others, as a filter's taps do, so each point is a task of its own

    explicit AxisRoles(const Tensor& view) {
        Axes longest_first = first_axes(view.rank());
        std::ranges::stable_sort(longest_first, std::greater{}, [&](std::size_t axis) { return view.shape[axis]; });
        const Axes in_memory = view.memory_order();
        for (const std::size_t axis : longest_first) {
            Axes wider = in_memory;
            std::erase_if(wider,
                          [&](auto other) { return other != axis && std::ranges::count(parallel, other) == 0; });
            if (view.strides[axis] == 0)
                summed.push_back(axis);
            else if (are_disjoint(view, wider))
                parallel = wider;
            else
                serial.push_back(axis);
        }
        std::ranges::sort(summed);
    }
};

/// A tensor of a reduction's result, repeated along the axes that were folded.
Tensor over_all_axes(const Reduction& reduction, const Tensor& result) {
    const Shape& space = reduction.operands.front().shape;
    Tensor view = result.reshaped({space.begin(), space.begin() + reduction.kept});
    while (view.rank() < space.size()) view = view.with_axis(view.rank(), space[view.rank()]);
    return view;
}

[[noreturn]] void refuse_gradient(const Label& label) {
    throw InputError("cannot train through '" + label.name + "': its " + label.group + " has no gradient");
}

void add_formula_gradients(Net& net, const Tensor& y, const Term& term) {
    Reduction part;
    for (const Value& operand : term.operands)
        if (operand->stored) part.operands.push_back(operand->stored->broadcast(y.shape));
    part.operands.insert(part.operands.end(), {y, net.gradient(y)});
    for (std::size_t i = 0; i < term.operands.size(); ++i) {
        if (!term.operands[i]->differentiable) continue;
        if (i >= term.formula.gradients.size() || !term.formula.gradients[i]) refuse_gradient(term.label);
        part.term = [&](const Operands& loaded) {
            Operands x;
            auto next = loaded.scalars.begin();
            for (const Value& operand : term.operands)
                x.scalars.push_back(operand->stored ? *next++ : operand->formula.value({}));
            x.scalars.insert(x.scalars.end(), next, loaded.scalars.end());
            return term.formula.gradients[i](x);
        };
        add_gradient(net, term.label + "gradient", term.operands[i]->stored->broadcast(y.shape), part);
    }
}

/// The number of each place along a reduction's folded axes.
Tensor folded_places(Net& net, const Label& label, const Reduction& reduction) {
    const Shape& space = reduction.operands.front().shape;
    return counting(net, label.name + ".places", {space.begin() + reduction.kept, space.end()}).broadcast(space);
}

/// All the gradient goes to the first element that equals the result, as in PyTorch.
void add_extreme_gradient(Net& net, const Label& label, const Tensor& y, const Reduction& extreme) {
    const Value first = first_place(net, label, extreme, y);
    first->order = y.memory_order();
    const Tensor winners = tensor_of(net, first);
    Reduction part{{over_all_axes(extreme, net.gradient(y)), over_all_axes(extreme, winners),
                    folded_places(net, label, extreme)}};
    part.term = [](const Operands& v) { return select(v.integer(1) == v.integer(2), v[0], 0); };
    add_gradient(net, label, extreme.operands.front(), part);
}

void add_reduction_gradients(Net& net, const Label& label, const Tensor& y, const Reduction& reduction) {
    if (reduction.term) refuse_gradient(label);
    if (reduction.fold != Fold::sum) return add_extreme_gradient(net, label + "gradient", y, reduction);
    const auto is_weight = [&](const Tensor& tensor) { return net.buffers[tensor].role == Role::parameter; };
    const Tensor by_y = net.gradient(y);
    for (std::size_t i = 0; i < reduction.operands.size(); ++i)
        add_operand_gradient(net, label + (is_weight(reduction.operands[i]) ? "weight gradient" : "gradient"),
                             reduction, i, by_y);
    const Tensor kept = over_all_axes(reduction, by_y).permuted(first_axes(reduction.kept));
    for (const auto* addend : {&reduction.start, &reduction.bias})
        if (*addend) add_gradient(net, label + "bias gradient", (*addend)->broadcast(kept.shape), {{kept}});
}

}  // namespace

void add_gradient(Net& net, const Label& label, const Tensor& x, Reduction part) {
    if (!net.needs_gradient(x) || x.size() == 0) return;
    const AxisRoles axes(x);
    const bool all = axes.serial.empty() && x.permuted(axes.parallel).size() == net.buffers[x].size;
    const bool adds = net.begin_gradient(label, x, all);
    Axes order = axes.parallel;
    order.insert(order.end(), axes.summed.begin(), axes.summed.end());
    part.kept = axes.parallel.size();
    const std::vector<Tensor> operands = part.operands;
    for (std::int64_t point = 0, points = x.permuted(axes.serial).size(); point < points; ++point) {
        const auto at_point = [&](Tensor view, const Axes& wanted) {
            std::int64_t rest = point;
            for (const std::size_t axis : axes.serial) {
                view = view.sliced(axis, rest % x.shape[axis], 1);
                rest /= x.shape[axis];
            }
            return view.permuted(wanted);
        };
        for (std::size_t i = 0; i < operands.size(); ++i) part.operands[i] = at_point(operands[i], order);
        const Tensor into = at_point(net.gradient(x), axes.parallel);
        if (adds) part.start = into;
        const Value sum = reduce(net, label, part);
        sum->type = ElementType::float32;
        write(net, into, sum);
    }
}

void add_operand_gradient(Net& net, const Label& label, const Reduction& sum, std::size_t operand,
                          const Tensor& by_result) {
    Reduction part{.operands = sum.operands, .as_written = sum.as_written};
    part.operands[operand] = over_all_axes(sum, by_result);
    add_gradient(net, label, sum.operands[operand], std::move(part));
}

Value first_place(Net& net, const Label& label, const Reduction& extreme, const Tensor& result) {
    Reduction first{{folded_places(net, label, extreme), extreme.operands.front(), over_all_axes(extreme, result)},
                    extreme.kept,
                    Fold::min};
    first.term = [](const Operands& v) {
        return select_int(v.is_float(1) ? v[1] == v[2] : v.integer(1) == v.integer(2), v.integer(0),
                          std::numeric_limits<std::int32_t>::max());
    };
    return reduce(net, label, first, result.shape);
}

void differentiate(Net& net, const Tensor& into, const Term& term) {
    net.on_backward(into, [&net, into, term] {
        if (term.reduction) return add_reduction_gradients(net, term.label, into, *term.reduction);
        add_formula_gradients(net, into, term);
    });
}

}  // namespace spansim::nn
