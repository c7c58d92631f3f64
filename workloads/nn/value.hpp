#pragma once

// The two operators that most others are made of: a formula on each element, and a sum or maximum along some axes.
// Their results are computed only when they are stored, so a chain of them becomes one kernel.

#include "workloads/nn/net.hpp"

namespace spansim::nn {

/// What a function is given. An operand is loaded only if the function uses it.
struct Operands {
    std::vector<Scalar> scalars;

    FloatExpression operator[](std::size_t operand) const { return scalars[operand].real(); }
    IntExpression integer(std::size_t operand) const { return scalars[operand].integer(); }
    bool is_float(std::size_t operand) const { return scalars[operand].is_float(); }

    /// A function that gives a gradient also has the formula's result, and the gradient by that.
    FloatExpression result() const { return (*this)[scalars.size() - 2]; }
    FloatExpression gradient() const { return scalars.back().real(); }
};

using Function = std::function<Scalar(const Operands&)>;

struct Formula {
    Function value;
    std::vector<Function> gradients = {};  ///< by each operand; absent or empty where there is none
};

/// These take floats or integers.
extern const Formula identity, plus, minus, times, relu;

enum class Fold : std::uint8_t { sum, max, min };

/// For each point of the first `kept` axes, the fold over all the other axes of one operand or the product of two.
struct Reduction {
    std::vector<Tensor> operands;  ///< all of one shape
    std::size_t kept = 0;
    Fold fold = Fold::sum;
    /// These broadcast to the kept axes. The fold begins with `start`, and `bias` is added after it.
    std::optional<Tensor> start = {}, bias = {};
    /// In place of the product of the operands. It has no gradient.
    Function term = {};
    /// The instances and loops follow the axes as they stand. Otherwise they are reordered and merged to suit
    /// memory.
    bool as_written = false;
};

struct Term;
/// A tensor that may not have been computed yet.
using Value = std::shared_ptr<Term>;

struct Term {
    Label label;
    ElementType type = ElementType::float32;
    Shape shape;
    bool is_constant = false;
    bool differentiable = false;
    /// It is `stored`, or else `reduction`, or else `formula` of `operands`; a literal has no operands.
    std::optional<Tensor> stored = {};
    std::optional<Reduction> reduction = {};
    Formula formula = {};
    std::vector<Value> operands = {};
    /// The order of axes in memory that its kernel prefers, slowest first; empty if it has no preference.
    Axes order = {};
    /// Whether a kernel that starts with this term is named after it, rather than after the next.
    bool names_kernel = true;

    bool is_literal() const { return !stored && !reduction && operands.empty(); }
};

Value value_of(const Net& net, const Tensor& tensor);
/// A number that kernels hold in their instructions.
Value literal(double number, ElementType type = ElementType::float32, const Shape& shape = {});

/// The constant 0, 1, 2, ... in row-major order.
Tensor counting(Net& net, const std::string& name, const Shape& shape);

/// A formula on each element of the operands, which broadcast. The result has `type`, or else the first operand's.
Value apply(Net& net, const Label& label, const Formula& formula, std::vector<Value> operands,
            std::optional<ElementType> type = {});
/// The result has the kept axes; or `shape`, which joins neighbours among them or adds axes of one element. A sum
/// of 8-bit integers has 32 bits.
Value reduce(const Net& net, const Label& label, Reduction reduction, const std::optional<Shape>& shape = {});

/// Computes a value into a view of its shape, with its gradient in training.
void store(Net& net, const Tensor& into, const Value& value);
/// Computes a value into a new buffer, unless it is stored already.
Tensor tensor_of(Net& net, const Value& value);
/// The order of axes in memory that suits a value: the one that its kernel prefers, or else an operand's.
Axes natural_order(const Value& value);

/// The step of `store` alone, with no gradient.
void write(Net& net, const Tensor& into, const Value& value);

/// Adds `part`, a sum with no kept axes yet, to the gradient by x. Both have one shape, and `part` is summed
/// wherever x repeats an element.
void add_gradient(Net& net, const Label& label, const Tensor& x, Reduction part);
/// The gradient by one operand of a sum, given that by its result.
void add_operand_gradient(Net& net, const Label& label, const Reduction& sum, std::size_t operand,
                          const Tensor& by_result);
/// For each element of `result`, which a maximum or minimum gave, the first place along the folded axes that holds
/// it.
Value first_place(Net& net, const Label& label, const Reduction& extreme, const Tensor& result);
/// Leaves word how to differentiate a value that is being stored into a view.
void differentiate(Net& net, const Tensor& into, const Term& term);

/// The softmax of x along its last axis, or its logarithm, into y. An instance is a row.
void softmax(Net& net, const Label& label, const Tensor& x, const Tensor& y, bool logarithm = false);

}  // namespace spansim::nn
