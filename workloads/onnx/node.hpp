#pragma once

// What an operator's function works with. Its errors throw InputError, to which the caller adds the node's name.

#include "workloads/nn/layers/layers.hpp"
#include "workloads/onnx/model.hpp"

namespace spansim::onnx_model {

using nn::Axes;
using nn::Tensor;
using nn::Value;

/// Floats that are (integers - zero) x a scale.
struct Quantized {
    Value integers;
    NumberType type = NumberType::int8;
    std::vector<float> scales;  ///< one, or one for each place along `axis`
    std::size_t axis = 0;
    std::int32_t zero = 0;
};

/// The value of one name in the graph.
struct Datum {
    Value value;
    NumberType type = NumberType::float32;
    /// Set if operators may work on the integers instead.
    std::optional<Quantized> quantized = {};
    /// Of a convolution with constant weights: gives value x scale + shift, by channel, as a convolution of its
    /// own.
    std::function<Value(const Value& scale, const Value& shift)> rescaled = {};
    /// Of an input that is the same in every run: its elements, which may so serve as a shape or a setting.
    std::optional<Tensor> known = {};
    /// It comes from 64-bit integers that had to be clipped to 32 bits, as the open end of a slice is.
    bool clipped = false;
};

Datum constant_datum(nn::Net& net, const std::string& name, const StoredTensor& stored);
Datum constant_datum(nn::Net& net, const std::string& name, const NumberArray& array);
/// The elements as kernels hold them. Sets `clipped` if one did not fit.
std::string narrowed(const NumberArray& array, bool& clipped);

/// What the nodes of one graph find out together.
struct Findings {
    std::int64_t multiply_adds = 0;
    std::map<nn::BufferId, std::int64_t> index_limits;  ///< of buffers that index a table, its rows
    std::set<const proto::GraphProto*> taken_branches;  ///< of If nodes
    std::set<std::string> notes;
};

/// A node while its operator adds it to a net. Inputs and attributes that the operator never asks for are refused
/// afterwards, so that none is ignored by mistake.
class Node {
public:
    Node(const Model& model, nn::Net& net, Findings& findings, const proto::NodeProto& message, nn::Label label,
         std::vector<std::optional<Datum>> inputs);

    std::size_t input_count() const { return inputs_.size(); }
    bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input]; }
    /// Each of these requires the input.
    Datum& input(std::size_t input);
    Value value(std::size_t input) { return this->input(input).value; }
    Shape shape(std::size_t input) { return value(input)->shape; }
    Tensor tensor(std::size_t input) { return tensor_of(net, value(input)); }
    /// Refuses any other type, or fewer or more axes.
    Value floats(std::size_t input, std::size_t least_rank = 0, std::size_t most_rank = 64);
    /// Whether an input's elements can be known before any run.
    bool is_known(std::size_t input) { return value(input)->is_constant || this->input(input).known; }
    /// Those elements, which are then required.
    std::vector<double> numbers(std::size_t input);
    double number(std::size_t input);
    Shape integers(std::size_t input);

    /// Null if absent.
    const proto::AttributeProto* attribute(const std::string& name, proto::AttributeProto::AttributeType type);
    std::int64_t integer(const std::string& name, std::optional<std::int64_t> otherwise = {});
    float real(const std::string& name, float otherwise);
    /// One of `choices`, of which the first is the default.
    std::string choice(const std::string& name, const std::vector<std::string>& choices);
    /// An attribute; or an input, as later versions of many operators have it.
    std::optional<Shape> list(const std::string& name, std::optional<std::size_t> input = {});
    /// For an attribute that makes no difference here.
    void ignore(const std::string& name) { unread_attributes_.erase(name); }

    /// A formula on each element; see nn::apply.
    Value apply(const nn::Formula& formula, std::vector<Value> operands, std::optional<ElementType> type = {}) {
        return nn::apply(net, label, formula, std::move(operands), type);
    }
    Value view(const Tensor& tensor) const;
    /// A constant of this node.
    Datum constant(NumberType type, const Shape& shape, const std::vector<double>& numbers);

    /// Each of these sets the next output. Its type is by default that of the first input.
    void give(Datum datum);
    void give(const Value& value, std::optional<NumberType> type = {}) {
        give({value, type ? *type : input(0).type});
    }
    void give(const Tensor& tensor) { give(view(tensor)); }
    /// Whether the node names an output at this place.
    bool wants(int output) const { return output < message.output_size() && !message.output(output).empty(); }

    /// Gives the outputs, once nothing has been left unread.
    std::vector<Datum> finish();

    const Model& model;
    nn::Net& net;
    Findings& findings;
    const proto::NodeProto& message;
    const nn::Label label;

private:
    std::vector<std::optional<Datum>> inputs_;
    std::vector<bool> read_inputs_;
    std::set<std::string> unread_attributes_;
    std::vector<Datum> outputs_;
};

/// Throws InputError with `message` unless a node is as its operator requires.
void expect(bool holds, const std::string& message);
/// An axis of a tensor of this rank, where -1 is the last.
std::size_t axis_in(std::int64_t axis, std::size_t rank);
/// The same for several, which must differ.
Axes axes_in(const Shape& axes, std::size_t rank);

}  // namespace spansim::onnx_model
