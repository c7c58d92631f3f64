// ONNX's types, and its TensorProto.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/onnx/model.hpp"

namespace spansim::onnx_model {
namespace {

struct KnownType {
    NumberType type;
    std::int32_t data_type;
    ElementType element;
};

constexpr std::array known_types{KnownType{NumberType::float32, proto::TensorProto::FLOAT, ElementType::float32},
                                 KnownType{NumberType::float64, proto::TensorProto::DOUBLE, ElementType::float32},
                                 KnownType{NumberType::int64, proto::TensorProto::INT64, ElementType::int32},
                                 KnownType{NumberType::int32, proto::TensorProto::INT32, ElementType::int32},
                                 KnownType{NumberType::int8, proto::TensorProto::INT8, ElementType::signed_byte},
                                 KnownType{NumberType::uint8, proto::TensorProto::UINT8, ElementType::byte},
                                 KnownType{NumberType::boolean, proto::TensorProto::BOOL, ElementType::byte}};

const KnownType& known_type(NumberType type) { return *std::ranges::find(known_types, type, &KnownType::type); }

template <class Number, class Field>
std::string packed_field(const Field& field) {
    const std::vector<Number> numbers(field.begin(), field.end());
    return NumberArray::of<Number>({}, {}, numbers).bytes;
}

}  // namespace

NumberType number_type(std::int64_t data_type) {
    const auto* found = std::ranges::find(known_types, data_type, &KnownType::data_type);
    if (found != known_types.end()) return found->type;
    const bool named = data_type == static_cast<int>(data_type) &&
                       proto::TensorProto::DataType_IsValid(static_cast<int>(data_type));
    throw InputError(fmt::format(
        "the type {} is not supported; expected float32, int64, int32, int8, uint8 or bool",
        named ? lower_case(proto::TensorProto::DataType_Name(static_cast<proto::TensorProto::DataType>(data_type)))
              : fmt::format("number {}", data_type)));
}

std::int32_t data_type_of(NumberType type) { return known_type(type).data_type; }

ElementType element_type(NumberType type) { return known_type(type).element; }

std::string type_name(NumberType type) {
    // In the order of NumberType.
    constexpr std::array names{"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                               "uint32", "int64", "uint64", "float16", "float32", "float64"};
    return names.at(static_cast<std::size_t>(type));
}

std::string bracketed(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

void check_shape(const Shape& shape) {
    constexpr std::size_t most_axes = 12;
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    if (shape.size() > most_axes)
        throw InputError(fmt::format("a tensor has {} axes; the limit is {}", shape.size(), most_axes));
    Shape without_zeros = shape;
    std::erase(without_zeros, 0);
    if (nn::size_of(without_zeros) > most)
        throw InputError(fmt::format("the shape {} has more than the limit of {} elements", bracketed(shape),
                                     with_commas(most)));
}

NumberArray StoredTensor::array() const {
    const std::size_t bytes = nn::size_of(shape) * size_of(type);
    return {type, shape, bytes == 0 ? "" : std::string(reinterpret_cast<const char*>(contents().get()), bytes)};
}

NumberArray array_of(const proto::TensorProto& tensor) {
    NumberArray array{
        number_type(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}, tensor.raw_data()};
    check_shape(array.shape);
    if (!tensor.has_raw_data()) switch (array.type) {
            case NumberType::float32: array.bytes = packed_field<float>(tensor.float_data()); break;
            case NumberType::float64: array.bytes = packed_field<double>(tensor.double_data()); break;
            case NumberType::int64: array.bytes = packed_field<std::int64_t>(tensor.int64_data()); break;
            case NumberType::int32: array.bytes = packed_field<std::int32_t>(tensor.int32_data()); break;
            default: array.bytes = packed_field<std::uint8_t>(tensor.int32_data());
        }
    if (array.bytes.size() != nn::size_of(array.shape) * size_of(array.type))
        throw InputError(fmt::format("the tensor {} holds {} bytes, which is not {} of {}",
                                     quoted_excerpt(tensor.name()), array.bytes.size(), bracketed(array.shape),
                                     type_name(array.type)));
    return array;
}

void set_tensor(proto::TensorProto& tensor, const std::string& name, NumberArray array) {
    tensor.Clear();
    tensor.set_name(name);
    tensor.set_data_type(data_type_of(array.type));
    for (const auto extent : array.shape) tensor.add_dims(extent);
    tensor.set_raw_data(std::move(array.bytes));
}

}  // namespace spansim::onnx_model
