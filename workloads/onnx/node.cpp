#include "workloads/onnx/node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim::onnx_model {

std::string narrowed(const NumberArray& array, bool& clipped) {
    if (array.type == NumberType::float64) return NumberArray::of<float>({}, {}, array.floats()).bytes;
    if (array.type != NumberType::int64) return array.bytes;
    using Limits = std::numeric_limits<std::int32_t>;
    std::vector<std::int32_t> narrow;
    for (const auto wide : array.whole_numbers<std::int64_t>("")) {
        narrow.push_back(static_cast<std::int32_t>(std::clamp<std::int64_t>(wide, Limits::min(), Limits::max())));
        clipped = clipped || narrow.back() != wide;
    }
    return NumberArray::of<std::int32_t>({}, {}, narrow).bytes;
}

Datum constant_datum(nn::Net& net, const std::string& name, const StoredTensor& stored) {
    if (size_of(stored.type) == 8) return constant_datum(net, name, stored.array());
    return {value_of(net, net.buffers.constant(name, stored.shape, element_type(stored.type), stored.contents)),
            stored.type};
}

Datum constant_datum(nn::Net& net, const std::string& name, const NumberArray& array) {
    Datum datum{nullptr, array.type};
    const std::string bytes = narrowed(array, datum.clipped);
    const auto contents = [shared = nn::shared_bytes(std::vector(bytes.begin(), bytes.end()))] { return shared; };
    datum.value = value_of(net, net.buffers.constant(name, array.shape, element_type(array.type), contents));
    return datum;
}

Node::Node(const Model& model, nn::Net& net, Findings& findings, const proto::NodeProto& message, nn::Label label,
           std::vector<std::optional<Datum>> inputs)
    : model(model),
      net(net),
      findings(findings),
      message(message),
      label(std::move(label)),
      inputs_(std::move(inputs)),
      read_inputs_(inputs_.size()) {
    for (const auto& attribute : message.attribute()) unread_attributes_.insert(attribute.name());
}

Datum& Node::input(std::size_t input) {
    if (!has(input)) throw InputError(fmt::format("its input {} is missing", input + 1));
    read_inputs_[input] = true;
    return *inputs_[input];
}

Value Node::floats(std::size_t input, std::size_t least_rank, std::size_t most_rank) {
    const Datum& datum = this->input(input);
    const Shape& shape = datum.value->shape;
    const auto refuse = [&](const std::string& problem) {
        throw InputError(
            fmt::format("its input {} {}", quoted_excerpt(message.input(static_cast<int>(input))), problem));
    };
    if (!is_float(datum.type)) refuse(fmt::format("is {}; expected float32", type_name(datum.type)));
    if (shape.size() < least_rank || shape.size() > most_rank)
        refuse(fmt::format("has the shape {}, of rank {}; expected rank {}{}", bracketed(shape), shape.size(),
                           shape.size() < least_rank ? least_rank : most_rank,
                           least_rank == most_rank     ? ""
                           : shape.size() < least_rank ? " or more"
                                                       : " or less"));
    return datum.value;
}

std::vector<double> Node::numbers(std::size_t input) {
    constexpr std::int64_t most = 1 << 24;
    const bool known = is_known(input);
    const std::string name = quoted_excerpt(message.input(static_cast<int>(input)));
    expect(known, fmt::format("its input {} depends on the model's inputs, but must be a constant", name));
    expect(nn::size_of(shape(input)) <= most,
           fmt::format("its input {} has more than the limit of {} numbers", name, with_commas(most)));
    return net.buffers.numbers(this->input(input).known ? *this->input(input).known : tensor(input));
}

double Node::number(std::size_t input) {
    expect(nn::size_of(shape(input)) == 1,
           fmt::format("its input {} has the shape {}; expected one number", input + 1, bracketed(shape(input))));
    return numbers(input).front();
}

Shape Node::integers(std::size_t input) {
    expect(!is_float(this->input(input).type),
           fmt::format("its input {} holds floats; expected integers", input + 1));
    const auto all = numbers(input);
    return {all.begin(), all.end()};
}

const proto::AttributeProto* Node::attribute(const std::string& name, proto::AttributeProto::AttributeType type) {
    const auto found =
        std::ranges::find_if(message.attribute(), [&](const auto& one) { return one.name() == name; });
    if (found == message.attribute().end()) return nullptr;
    expect(found->type() == type, fmt::format("its attribute '{}' is not of type {}", name,
                                              proto::AttributeProto::AttributeType_Name(type)));
    ignore(name);
    return &*found;
}

std::int64_t Node::integer(const std::string& name, std::optional<std::int64_t> otherwise) {
    if (const auto* found = attribute(name, proto::AttributeProto::INT)) return found->i();
    if (!otherwise) throw InputError(fmt::format("its attribute '{}' is missing", name));
    return *otherwise;
}

float Node::real(const std::string& name, float otherwise) {
    const auto* found = attribute(name, proto::AttributeProto::FLOAT);
    return found != nullptr ? found->f() : otherwise;
}

std::string Node::choice(const std::string& name, const std::vector<std::string>& choices) {
    const auto* found = attribute(name, proto::AttributeProto::STRING);
    if (found == nullptr) return choices.front();
    expect(std::ranges::count(choices, found->s()) > 0,
           fmt::format("{} = {} is not supported; expected {}", name, quoted_excerpt(found->s()),
                       fmt::join(choices, " or ")));
    return found->s();
}

std::optional<Shape> Node::list(const std::string& name, std::optional<std::size_t> input) {
    if (input && has(*input)) return integers(*input);
    const auto* found = attribute(name, proto::AttributeProto::INTS);
    if (found == nullptr) return std::nullopt;
    // As with an input, so that sums of a few cannot overflow.
    using Limits = std::numeric_limits<std::int32_t>;
    Shape numbers;
    for (const std::int64_t number : found->ints())
        numbers.push_back(std::clamp<std::int64_t>(number, Limits::min(), Limits::max()));
    return numbers;
}

Value Node::view(const Tensor& tensor) const {
    Value value = value_of(net, tensor);
    value->label = label;
    return value;
}

Datum Node::constant(NumberType type, const Shape& shape, const std::vector<double>& numbers) {
    const auto as = [&]<class T>(T) {
        return NumberArray::of<T>(type, shape, std::vector<T>(numbers.begin(), numbers.end()));
    };
    switch (type) {
        case NumberType::float32: return constant_datum(net, label.name, as(float{}));
        case NumberType::float64: return constant_datum(net, label.name, as(double{}));
        case NumberType::int64: return constant_datum(net, label.name, as(std::int64_t{}));
        case NumberType::int32: return constant_datum(net, label.name, as(std::int32_t{}));
        case NumberType::int8: return constant_datum(net, label.name, as(std::int8_t{}));
        default: return constant_datum(net, label.name, as(std::uint8_t{}));
    }
}

void Node::give(Datum datum) {
    check_shape(datum.value->shape);
    expect(datum.type != NumberType::float64 || datum.value->is_constant,
           "the type float64 is supported only in constants");
    outputs_.push_back(std::move(datum));
}

std::vector<Datum> Node::finish() {
    if (!unread_attributes_.empty())
        throw InputError(
            fmt::format("its attribute {} is not supported", quoted_excerpt(*unread_attributes_.begin())));
    for (std::size_t i = 0; i < inputs_.size(); ++i)
        if (has(i) && !read_inputs_[i])
            throw InputError(fmt::format("its input {}, {}, is not supported", i + 1,
                                         quoted_excerpt(message.input(static_cast<int>(i)))));
    return std::move(outputs_);
}

void expect(bool holds, const std::string& message) {
    if (!holds) throw InputError(message);
}

std::size_t axis_in(std::int64_t axis, std::size_t rank) {
    const auto count = static_cast<std::int64_t>(rank);
    if (axis < -count || axis >= count)
        throw InputError(fmt::format("it names the axis {} of a tensor of rank {}", axis, rank));
    return axis < 0 ? axis + count : axis;
}

Axes axes_in(const Shape& axes, std::size_t rank) {
    Axes found;
    for (const auto axis : axes) {
        if (std::ranges::count(found, axis_in(axis, rank)) > 0)
            throw InputError(fmt::format("it names the axis {} twice", axis));
        found.push_back(axis_in(axis, rank));
    }
    return found;
}

}  // namespace spansim::onnx_model
