#include "workloads/nn/value.hpp"

#include <algorithm>
#include <numeric>

namespace spansim::nn {
namespace {

/// The terms that storing a value would compute or load, each once.
void collect_terms(const Value& value, std::vector<const Term*>& terms) {
    if (std::ranges::count(terms, value.get()) > 0) return;
    terms.push_back(value.get());
    if (value->stored) return;
    for (const Value& operand : value->operands) collect_terms(operand, terms);
}

std::vector<const Term*> terms_of(const Value& value) {
    std::vector<const Term*> terms;
    collect_terms(value, terms);
    return terms;
}

const Term* pending_reduction(const std::vector<const Term*>& terms) {
    const auto found =
        std::ranges::find_if(terms, [](const Term* term) { return !term->stored && term->reduction; });
    return found == terms.end() ? nullptr : *found;
}

Scalar same_gradient(const Operands& x) { return x.gradient(); }

}  // namespace

const Formula identity{[](const Operands& x) { return x.scalars[0]; }, {same_gradient}};

const Formula plus{
    [](const Operands& x) { return x.is_float(0) ? Scalar(x[0] + x[1]) : x.integer(0) + x.integer(1); },
    {same_gradient, same_gradient}};

const Formula minus{
    [](const Operands& x) { return x.is_float(0) ? Scalar(x[0] - x[1]) : x.integer(0) - x.integer(1); },
    {same_gradient, [](const Operands& x) { return -x.gradient(); }}};

const Formula times{
    [](const Operands& x) { return x.is_float(0) ? Scalar(x[0] * x[1]) : x.integer(0) * x.integer(1); },
    {[](const Operands& x) { return x.gradient() * x[1]; }, [](const Operands& x) { return x.gradient() * x[0]; }}};

const Formula relu{[](const Operands& x) { return x.is_float(0) ? Scalar(max(x[0], 0)) : max(x.integer(0), 0); },
                   {[](const Operands& x) { return select(x.result() > 0, x.gradient(), 0); }}};

Value value_of(const Net& net, const Tensor& tensor) {
    return std::make_shared<Term>(Term{{net.buffers[tensor].name},
                                       tensor.type,
                                       tensor.shape,
                                       net.buffers.is_constant(tensor),
                                       net.needs_gradient(tensor),
                                       tensor});
}

Value literal(double number, ElementType type, const Shape& shape) {
    Value value = std::make_shared<Term>(Term{{"constant"}, type, shape, true});
    value->formula.value = [=](const Operands&) {
        return type == ElementType::float32 ? Scalar(FloatExpression(number))
                                            : IntExpression(static_cast<std::int32_t>(number));
    };
    return value;
}

Tensor counting(Net& net, const std::string& name, const Shape& shape) {
    return net.buffers.constant(name, shape, ElementType::int32, [count = size_of(shape)] {
        std::vector<std::int32_t> numbers(count);
        std::iota(numbers.begin(), numbers.end(), 0);
        return shared_bytes(std::move(numbers));
    });
}

Value apply(Net& net, const Label& label, const Formula& formula, std::vector<Value> operands,
            std::optional<ElementType> type) {
    constexpr std::size_t most_terms = 48;
    Value value = std::make_shared<Term>(Term{label, type.value_or(operands.front()->type), {}, true});
    for (const Value& operand : operands) {
        value->shape = broadcast_shape(value->shape, operand->shape);
        value->is_constant = value->is_constant && operand->is_constant;
        value->differentiable = value->differentiable || operand->differentiable;
    }
    // An operand shares the kernel unless it could be folded, would be computed several times over, is needed by
    // the backward pass, or would bring a second reduction. The last operand has the first claim, as the latest
    // result.
    const Term* reduction = nullptr;
    for (auto next = operands.rbegin(); next != operands.rend(); ++next) {
        Value& operand = *next;
        if (operand->is_literal()) continue;
        if (operand->is_constant && !value->is_constant && size_of(operand->shape) == 1) {
            operand = literal(net.buffers.numbers(tensor_of(net, operand)).front(), operand->type);
            continue;
        }
        const auto terms = terms_of(operand);
        const Term* own = pending_reduction(terms);
        if (operand->is_constant != value->is_constant || operand->shape != value->shape || value->differentiable ||
            terms.size() > most_terms || (own != nullptr && reduction != nullptr && own != reduction))
            tensor_of(net, operand);
        if (operand->stored) continue;
        // A kernel is named after its reduction, or else after its first formula.
        if (reduction == nullptr && operand->names_kernel) value->label = operand->label;
        if (own != nullptr) reduction = own;
    }
    value->differentiable = value->differentiable && value->type == ElementType::float32;
    value->formula = formula;
    value->operands = std::move(operands);
    return value;
}

Value reduce(const Net& net, const Label& label, Reduction reduction, const std::optional<Shape>& shape) {
    const Tensor& first = reduction.operands.front();
    const bool widens = first.type != ElementType::float32 && reduction.fold == Fold::sum;
    Value value =
        std::make_shared<Term>(Term{label, widens ? ElementType::int32 : first.type,
                                    shape.value_or(first.permuted(first_axes(reduction.kept)).shape), true});
    std::vector<Tensor> inputs = reduction.operands;
    for (const auto* extra : {&reduction.start, &reduction.bias})
        if (*extra) inputs.push_back(**extra);
    for (const Tensor& input : inputs) {
        value->is_constant = value->is_constant && net.buffers.is_constant(input);
        value->differentiable = value->differentiable || net.needs_gradient(input);
    }
    value->differentiable = value->differentiable && value->type == ElementType::float32;
    value->reduction = std::move(reduction);
    return value;
}

void store(Net& net, const Tensor& into, const Value& value) {
    Value computed = value;
    if (value->stored || (value->is_constant && !value->is_literal() && !net.buffers.is_constant(into)))
        computed = apply(net, value->label, identity, {value_of(net, tensor_of(net, value))});
    write(net, into, computed);
    if (computed->differentiable) differentiate(net, into, *computed);
    if (value->stored || value->is_constant != net.buffers.is_constant(into)) return;
    value->stored = into;
    value->operands.clear();
    value->reduction.reset();
}

Tensor tensor_of(Net& net, const Value& value) {
    if (!value->stored)
        store(net,
              net.buffers.add(value->is_constant ? Role::constant : Role::temporary, value->label.name,
                              value->shape, value->type, natural_order(value)),
              value);
    return *value->stored;
}

Axes natural_order(const Value& value) {
    const auto terms = terms_of(value);
    for (const Term* term : terms)
        if (!term->stored && !term->order.empty()) return term->order;
    for (const Term* term : terms) {
        if (!term->stored || term->shape != value->shape) continue;
        const Tensor& tensor = *term->stored;
        const auto repeats = [&](std::size_t axis) { return tensor.strides[axis] == 0 && tensor.shape[axis] > 1; };
        if (std::ranges::none_of(first_axes(tensor.rank()), repeats)) return tensor.memory_order();
    }
    return first_axes(value->shape.size());
}

}  // namespace spansim::nn
