#pragma once

// The table of operators. To add one, write a function that reads a Node's inputs and attributes and gives its
// outputs, and add an entry to one of these lists. Whatever is built from nn's views, formulas and reductions has
// its gradient already.

#include <limits>

#include "workloads/onnx/node.hpp"

namespace spansim::onnx_model {

struct Operator {
    enum class Kind : std::uint8_t {
        other,
        elementwise,  ///< it can run in the kernel that makes its inputs
        selecting,    ///< it only picks elements of its first input, so it works on quantised ones as they are
    };

    std::string type;
    std::function<void(Node&)> add;
    Kind kind = Kind::other;
};

std::vector<Operator> elementwise_operators();
std::vector<Operator> shape_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> product_operators();
std::vector<Operator> window_operators();
std::vector<Operator> statistics_operators();
std::vector<Operator> quantizing_operators();

/// All of those, by type.
const std::map<std::string, Operator>& operators();

/// The floats that quantised integers stand for.
Datum dequantized(Node& node, Quantized quantized);

/// A datum's integers, if they have 8 bits and a single scale.
std::optional<Quantized> uniformly_quantized(const Datum& datum);

/// Sums of `count` elements each of a node's first input, taken on its integers if it is quantised. `sum` is given
/// the elements, and the one among them that stands for 0.
Value sums_of_input(Node& node, std::int64_t count, const std::function<Value(const Value&, double zero)>& sum);

/// Turns weights and inputs into a product. The weights have their outputs along one axis.
struct ProductForm {
    /// As `weight_axis`: no axis of the weights is one of the result, so they may have only one scale.
    static constexpr std::size_t no_axis = std::numeric_limits<std::size_t>::max();

    /// Its operands are the weights and then the inputs; `zero` is what pads those.
    std::function<nn::Reduction(const Value& weights, const Value& inputs, double zero)> reduction;
    Shape shape;                   ///< of the result
    std::size_t weight_axis = 0;   ///< the axis of the weights that becomes...
    std::size_t channel_axis = 0;  ///< ...this axis of the result
    Axes order = {};               ///< of the result in memory
};

/// weights x inputs + bias, on integers where the factors allow it, and with its multiply-adds counted. `depth` is
/// those of one element; `bias` runs along the channels if it is a vector.
Datum product(Node& node, const ProductForm& form, std::int64_t depth, const Datum& weights, const Datum& inputs,
              std::optional<Datum> bias = {});
/// The same on floats, and not counted. The bias may be null, and broadcasts to the result.
Value float_product(Node& node, const ProductForm& form, const Value& weights, const Value& inputs,
                    const Value& bias);

inline bool is_8_bit(const Value& value) { return nn::bytes_of(value->type) == 1; }
/// The order in memory of weights' axes. The outputs are fastest, so that a tile's weights are consecutive; or, for
/// the `packed` dot products of 8-bit weights, the summed axes are.
Axes weight_order(bool packed, Axes others, std::size_t outputs, const Axes& summed);

/// The product as 8-bit kernels with 32-bit sums, if both factors are quantised in a way that allows it. `bias` is
/// then reset if it could join the sums; it has one element for each channel.
std::optional<Datum> quantized_product(Node& node, const ProductForm& form, const Datum& weights,
                                       const Datum& inputs, std::optional<Datum>& bias);

/// A tensor of a result's shape, or one that broadcasts to it, over the kept axes of its reduction.
Tensor over_kept_axes(const Tensor& tensor, const Shape& shape, const nn::Reduction& reduction);
/// A vector as a tensor of this rank that runs along `axis`.
Tensor along_axis(const Tensor& vector, std::size_t axis, std::size_t rank);

/// The same elements under another shape: a view where strides allow.
Tensor reshaped(Node& node, const Tensor& x, const Shape& shape);
/// Each axis repeated as a whole, or with `each` every element along it.
Tensor repeated(Node& node, Tensor x, const Shape& repeats, bool each);

/// The softmax along one axis, or its logarithm.
Tensor softmax_along(Node& node, const Tensor& x, std::size_t axis, bool logarithm = false);

}  // namespace spansim::onnx_model
