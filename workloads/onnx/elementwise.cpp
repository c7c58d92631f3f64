// Operators that are a formula on each element. A formula's gradients follow its value.

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

using nn::Formula;
using nn::Scalar;
using X = const nn::Operands&;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// The inputs from `first` on, which must have one type.
std::vector<Value> like_inputs(Node& node, std::size_t first, std::size_t count) {
    std::vector<Value> values;
    for (std::size_t i = first; i < first + count; ++i) {
        const NumberType type = node.input(i).type, wanted = node.input(first).type;
        if (type != wanted)
            throw InputError(
                fmt::format("its inputs are {} and {}; expected one type", type_name(wanted), type_name(type)));
        values.push_back(node.value(i));
    }
    return values;
}

/// The same for arithmetic, which registers would not wrap to 8 bits.
std::vector<Value> numeric_inputs(Node& node, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        expect(size_of(node.input(i).type) > 1,
               "arithmetic on " + type_name(node.input(i).type) + " is not supported");
        expect(!node.input(i).clipped, "it computes with integers beyond 32 bits, which is not supported");
    }
    return like_inputs(node, 0, count);
}

auto on_floats(const Formula& formula) {
    return [formula](Node& node) { node.give(node.apply(formula, {node.floats(0)})); };
}

auto on_numbers(const Formula& formula, std::size_t count) {
    return [formula, count](Node& node) { node.give(node.apply(formula, numeric_inputs(node, count))); };
}

/// For any number of inputs.
auto folding(const Formula& formula, bool computes) {
    return [formula, computes](Node& node) {
        Value result = node.value(0);
        const auto values =
            computes ? numeric_inputs(node, node.input_count()) : like_inputs(node, 0, node.input_count());
        for (std::size_t i = 1; i < values.size(); ++i) result = node.apply(formula, {result, values[i]});
        node.give(result);
    };
}

/// `test` takes two floats or two integers.
auto comparison(auto test) {
    return [test](Node& node) {
        const Formula formula{
            [test](X x) { return x.is_float(0) ? test(x[0], x[1]) : test(x.integer(0), x.integer(1)); }};
        node.give(node.apply(formula, like_inputs(node, 0, 2), ElementType::byte), NumberType::boolean);
    };
}

auto logical(const nn::Function& function, std::size_t count) {
    return [function, count](Node& node) {
        expect(node.input(0).type == NumberType::boolean,
               "its input is " + type_name(node.input(0).type) + "; expected bool");
        node.give(node.apply({function}, like_inputs(node, 0, count)));
    };
}

/// `function` takes floats or integers.
nn::Function either(auto function) {
    return [function](X x) {
        return x.is_float(0) ? Scalar(function(x[0], x[1])) : function(x.integer(0), x.integer(1));
    };
}

// At a tie the gradient goes to the first.
Formula larger() {
    return {either([](auto a, auto b) { return max(std::move(a), std::move(b)); }),
            {[](X x) { return select(x[0] >= x[1], x.gradient(), 0); },
             [](X x) { return select(x[0] >= x[1], 0, x.gradient()); }}};
}

Formula smaller() {
    return {either([](auto a, auto b) { return min(std::move(a), std::move(b)); }),
            {[](X x) { return select(x[0] <= x[1], x.gradient(), 0); },
             [](X x) { return select(x[0] <= x[1], 0, x.gradient()); }}};
}

Formula quotient() {
    return {either([](auto a, auto b) { return std::move(a) / std::move(b); }),
            {[](X x) { return x.gradient() / x[1]; }, [](X x) { return -x.gradient() * x.result() / x[1]; }}};
}

Formula square_root() {
    return {[](X x) { return sqrt(x[0]); }, {[](X x) { return 0.5 * x.gradient() / x.result(); }}};
}

/// The kernel language's logarithm takes only positive, normal, finite numbers; this takes any.
FloatExpression any_log(const Scalar& x) {
    const Scalar tiny = x.real() < 0x1p-126F;
    const Scalar usual = log(select(tiny.integer(), x.real() * 0x1p24F, x.real())) -
                         select(tiny.integer(), 24 * std::numbers::ln2, 0);
    return select(x.real() > 0, select(x.real() < infinity, usual.real(), infinity),
                  select(x.real() == 0, -infinity, not_a_number));
}

/// The sign of a negative x's power is that of an odd or even y, and a y with a fraction gives no number.
FloatExpression any_power(const Scalar& x, const Scalar& y) {
    const Scalar size = exp(y.real() * any_log(abs(x.real())));
    const Scalar half = y.real() * 0.5;
    const Scalar sign =
        select(floor(half.real()) == half.real(), 1, select(floor(y.real()) == y.real(), -1, not_a_number));
    return select(y.real() == 0, 1, select(x.real() < 0, sign.real() * size.real(), size.real()));
}

FloatExpression softplus(const Scalar& x) { return max(x.real(), 0) + log1p(exp(-abs(x.real()))); }

Value as_floats(Node& node, const Value& value) {
    if (value->type == ElementType::float32) return value;
    return node.apply({[](X x) { return to_float(x.integer(0)); }}, {value}, ElementType::float32);
}

void add_power(Node& node) {
    const bool is_scalar =
        node.is_known(1) && nn::size_of(node.shape(1)) == 1 && node.shape(1).size() <= node.shape(0).size();
    const double exponent = is_scalar ? node.number(1) : not_a_number;
    if (exponent >= 1 && exponent <= 8 && exponent == std::floor(exponent)) {
        Value power = numeric_inputs(node, 1).front();
        for (int factors = 1; factors < exponent; ++factors) power = node.apply(nn::times, {power, node.value(0)});
        return node.give(power);
    }
    if (exponent == 0.5) return node.give(node.apply(square_root(), {node.floats(0)}));
    const Formula formula{[](X x) { return any_power(x.scalars[0], x.scalars[1]); },
                          {[](X x) { return x.gradient() * x[1] * any_power(x.scalars[0], x[1] - 1); },
                           [](X x) { return x.gradient() * x.result() * any_log(x.scalars[0]); }}};
    node.give(node.apply(formula, {node.floats(0), as_floats(node, node.value(1))}));
}

void add_modulus(Node& node) {
    expect(!is_float(node.input(0).type), "the remainder of floats is not supported");
    const auto remainder = [like_c = node.integer("fmod", 0) != 0](X x) -> Scalar {
        Scalar rest = x.integer(0) % x.integer(1);
        if (like_c) return rest;
        return select_int((rest.integer() != 0) & ((rest.integer() ^ x.integer(1)) < 0),
                          rest.integer() + x.integer(1), rest.integer());
    };
    node.give(node.apply({remainder}, numeric_inputs(node, 2)));
}

// As with PyTorch's ReLU6, no gradient passes where x is at a bound.
void add_clip(Node& node) {
    Value result = node.value(0);
    for (const std::size_t side : {1, 2}) {
        const auto* bound = node.attribute(side == 1 ? "min" : "max", proto::AttributeProto::FLOAT);
        if (!node.has(side) && bound == nullptr) continue;
        expect(node.input(0).type == (node.has(side) ? node.input(side).type : NumberType::float32),
               "its bounds are of another type than its input");
        const Formula formula{(side == 1 ? larger() : smaller()).value,
                              {[](X x) { return select(x.result() != x[1], x.gradient(), 0); }}};
        result = node.apply(formula, {result, node.has(side) ? node.value(side) : nn::literal(bound->f())});
    }
    node.give(result);
}

void cast_to(Node& node, NumberType type) {
    node.ignore("saturate");  // These two concern only 8-bit floats.
    node.ignore("round_mode");
    const Datum& from = node.input(0);
    if (from.type == type) return node.give(from);
    expect(!from.clipped, "it converts integers beyond 32 bits, which is not supported");
    if (is_float(type)) return node.give(as_floats(node, from.value), type);
    const auto convert = [type](X x) -> Scalar {
        if (type == NumberType::boolean) return x.is_float(0) ? x[0] != 0 : x.integer(0) != 0;
        Scalar whole = x.is_float(0) ? to_int(x[0]) : x.integer(0);
        if (type == NumberType::uint8) return whole.integer() & 255;
        return type == NumberType::int8 ? (whole.integer() << 24) >> 24 : whole;
    };
    const bool is_free =
        !is_float(from.type) && element_type(type) == ElementType::int32 && from.value->type == ElementType::int32;
    node.give(is_free ? from.value : node.apply({convert}, {from.value}, element_type(type)), type);
}

Formula choosing() {
    return {[](X x) {
                return x.is_float(1) ? Scalar(select(x.integer(0), x[1], x[2]))
                                     : select_int(x.integer(0), x.integer(1), x.integer(2));
            },
            {{},
             [](X x) { return select(x.integer(0), x.gradient(), 0); },
             [](X x) { return select(x.integer(0), 0, x.gradient()); }}};
}

void add_where(Node& node) {
    expect(node.input(0).type == NumberType::boolean,
           "its condition is " + type_name(node.input(0).type) + "; expected bool");
    const auto sides = like_inputs(node, 1, 2);
    node.give(node.apply(choosing(), {node.value(0), sides[0], sides[1]}, sides[0]->type), node.input(1).type);
}

void add_triangle(Node& node) {
    const Shape shape = node.shape(0);
    expect(shape.size() >= 2, "its input has fewer than two axes");
    const Value rows = node.view(counting(node.net, node.label.name, {shape[shape.size() - 2], 1}));
    const Value columns = node.view(counting(node.net, node.label.name, {shape.back()}));
    const auto is_kept = [upper = node.integer("upper", 1) != 0,
                          k = node.has(1) ? node.integers(1) : Shape{0}](X x) {
        expect(k.size() == 1, "its diagonal is not one number");
        return upper ? x.integer(1) - x.integer(0) >= k[0] : x.integer(1) - x.integer(0) <= k[0];
    };
    const ElementType type = node.value(0)->type;
    node.give(node.apply(
        choosing(),
        {node.apply({is_kept}, {rows, columns}, ElementType::byte), node.value(0), nn::literal(0, type)}, type));
}

void add_leaky(Node& node, const Value& slope) {
    const Formula formula{[](X x) { return select(x[0] > 0, x[0], x[0] * x[1]); },
                          {[](X x) { return select(x[0] > 0, x.gradient(), x.gradient() * x[1]); },
                           [](X x) { return select(x[0] > 0, 0, x.gradient() * x[0]); }}};
    node.give(node.apply(formula, {node.floats(0), slope}));
}

void add_prelu(Node& node) {
    expect(node.model.opset() >= 7, "it is supported from opset 7 on");
    add_leaky(node, node.floats(1));
}

void add_elu(Node& node) {
    const float alpha = node.real("alpha", 1);
    on_floats({[=](X x) { return select(x[0] > 0, x[0], alpha * (exp(x[0]) - 1)); },
               {[=](X x) { return x.gradient() * select(x[0] > 0, 1, x.result() + alpha); }}})(node);
}

void add_hard_sigmoid(Node& node) {
    const float alpha = node.real("alpha", 0.2F), beta = node.real("beta", 0.5F);
    on_floats({[=](X x) { return min(max(x[0] * alpha + beta, 0), 1); },
               {[=](X x) { return select((x.result() > 0) & (x.result() < 1), x.gradient() * alpha, 0); }}})(node);
}

void add_swish(Node& node) {
    const Value gate = node.apply(nn::times, {node.floats(0), nn::literal(node.real("alpha", 1))});
    const Formula formula{[](X x) { return x[0] * sigmoid(x[1]); },
                          {[](X x) { return x.gradient() * sigmoid(x[1]); },
                           [](X x) { return x.gradient() * x.result() * sigmoid(-x[1]); }}};
    node.give(node.apply(formula, {node.value(0), gate}));
}

// x Phi(x), for the normal distribution's Phi or its approximation by tanh
void add_gelu(Node& node) {
    constexpr double root_half = std::numbers::sqrt2 / 2,
                     root_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, cubic = 0.044715;
    const bool exact = node.choice("approximate", {"none", "tanh"}) == "none";
    const auto phi = [=](X x) -> Scalar {
        return 0.5 +
               0.5 * (exact ? erf(x[0] * root_half) : tanh(root_two_over_pi * x[0] * (1 + cubic * x[0] * x[0])));
    };
    const auto gradient = [=](X x) {
        const Scalar p = phi(x);
        const Scalar slope = exact
                                 ? root_two_over_pi / 2 * exp(-0.5 * x[0] * x[0])
                                 : 2 * root_two_over_pi * p.real() * (1 - p.real()) * (1 + 3 * cubic * x[0] * x[0]);
        return x.gradient() * (p.real() + x[0] * slope.real());
    };
    on_floats({[=](X x) { return x[0] * phi(x).real(); }, {gradient}})(node);
}

void add_dropout(Node& node) {
    node.ignore("seed");
    node.ignore("ratio");
    node.ignore("is_test");
    if (node.has(1)) node.input(1);
    const bool drops = node.has(2) && node.number(2) != 0 && (!node.has(1) || node.number(1) != 0);
    expect(!drops || node.net.options.training,
           "dropping elements at random is not supported; export the net in eval mode");
    if (drops) node.findings.notes.emplace("Dropout keeps every element, and costs nothing.");
    node.give(node.input(0));
    if (node.model.opset() >= 10) node.give(nn::literal(1, ElementType::byte, node.shape(0)), NumberType::boolean);
}

}  // namespace

std::vector<Operator> elementwise_operators() {
    const auto no_slope = [](X) { return FloatExpression(0); };
    std::vector<Operator> all{
        {"Add", on_numbers(nn::plus, 2)},
        {"Sub", on_numbers(nn::minus, 2)},
        {"Mul", on_numbers(nn::times, 2)},
        {"Div", on_numbers(quotient(), 2)},
        {"Mod", add_modulus},
        {"Pow", add_power},
        {"Sum", folding(nn::plus, true)},
        {"Max", folding(larger(), false)},
        {"Min", folding(smaller(), false)},
        {"Clip", add_clip},
        {"Neg", on_numbers({[](X x) { return x.is_float(0) ? Scalar(-x[0]) : -x.integer(0); },
                            {[](X x) { return -x.gradient(); }}},
                           1)},
        {"Abs",
         on_numbers({[](X x) { return x.is_float(0) ? Scalar(abs(x[0])) : max(x.integer(0), -x.integer(0)); },
                     {[](X x) { return select(x[0] > 0, x.gradient(), select(x[0] < 0, -x.gradient(), 0)); }}},
                    1)},
        {"Reciprocal",
         on_floats({[](X x) { return 1 / x[0]; }, {[](X x) { return -x.gradient() * x.result() * x.result(); }}})},
        {"Sqrt", on_floats(square_root())},
        {"Exp", on_floats({[](X x) { return exp(x[0]); }, {[](X x) { return x.gradient() * x.result(); }}})},
        {"Log", on_floats({[](X x) { return any_log(x.scalars[0]); }, {[](X x) { return x.gradient() / x[0]; }}})},
        {"Erf", on_floats({[](X x) { return erf(x[0]); }, {[](X x) {
                               return x.gradient() * (2 * std::numbers::inv_sqrtpi) * exp(-x[0] * x[0]);
                           }}})},
        {"Floor", on_floats({[](X x) { return floor(x[0]); }, {no_slope}})},
        {"Ceil", on_floats({[](X x) { return ceil(x[0]); }, {no_slope}})},
        {"Sign", on_floats({[](X x) { return select(x[0] > 0, 1, select(x[0] < 0, -1, x[0])); }, {no_slope}})},
        {"Round", on_floats({[](X x) { return rint(x[0]); }, {no_slope}})},
        {"Relu", on_numbers(nn::relu, 1)},
        {"LeakyRelu", [](Node& node) { add_leaky(node, nn::literal(node.real("alpha", 0.01F))); }},
        {"PRelu", add_prelu},
        {"Elu", add_elu},
        {"Sigmoid", on_floats({[](X x) { return sigmoid(x[0]); },
                               {[](X x) { return x.gradient() * x.result() * (1 - x.result()); }}})},
        {"Tanh", on_floats({[](X x) { return tanh(x[0]); },
                            {[](X x) { return x.gradient() * (1 - x.result() * x.result()); }}})},
        {"HardSigmoid", add_hard_sigmoid},
        {"HardSwish", on_floats({[](X x) { return x[0] * min(max(x[0] * (1.0 / 6) + 0.5, 0), 1); }, {[](X x) {
                                     return x.gradient() *
                                            select(x[0] <= -3, 0, select(x[0] < 3, x[0] * (1.0 / 3) + 0.5, 1));
                                 }}})},
        {"Swish", add_swish},
        {"Gelu", add_gelu},
        {"Softplus", on_floats({[](X x) { return softplus(x.scalars[0]); },
                                {[](X x) { return x.gradient() * sigmoid(x[0]); }}})},
        {"Mish", on_floats({[](X x) { return x[0] * tanh(softplus(x.scalars[0])); }, {[](X x) {
                                const Scalar gate = tanh(softplus(x.scalars[0]));
                                return x.gradient() *
                                       (gate.real() + x[0] * (1 - gate.real() * gate.real()) * sigmoid(x[0]));
                            }}})},
        {"Equal", comparison([](auto a, auto b) { return std::move(a) == std::move(b); })},
        {"Less", comparison([](auto a, auto b) { return std::move(a) < std::move(b); })},
        {"LessOrEqual", comparison([](auto a, auto b) { return std::move(a) <= std::move(b); })},
        {"Greater", comparison([](auto a, auto b) { return std::move(a) > std::move(b); })},
        {"GreaterOrEqual", comparison([](auto a, auto b) { return std::move(a) >= std::move(b); })},
        {"IsNaN",
         [](Node& node) {
             node.give(node.apply({[](X x) { return x[0] != x[0]; }}, {node.floats(0)}, ElementType::byte),
                       NumberType::boolean);
         }},
        {"Not", logical([](X x) { return !x.integer(0); }, 1)},
        {"And", logical([](X x) { return x.integer(0) & x.integer(1); }, 2)},
        {"Or", logical([](X x) { return x.integer(0) | x.integer(1); }, 2)},
        {"Xor", logical([](X x) { return x.integer(0) ^ x.integer(1); }, 2)},
        {"Where", add_where},
        {"Trilu", add_triangle},
        {"Cast", [](Node& node) { cast_to(node, number_type(node.integer("to"))); }},
        {"CastLike", [](Node& node) { cast_to(node, node.input(1).type); }},
        {"Identity", [](Node& node) { node.give(node.input(0)); }},
        {"Dropout", add_dropout},
    };
    for (Operator& one : all) one.kind = Operator::Kind::elementwise;
    return all;
}

}  // namespace spansim::onnx_model
