#pragma once

// An ONNX file and the tensors that it stores. Errors throw InputError.

#include <onnx/onnx_pb.h>

#include <map>
#include <set>

#include "workloads/data/number_array.hpp"
#include "workloads/nn/buffers.hpp"

namespace spansim::onnx_model {

namespace proto = ::onnx;

/// The type that ONNX numbers so. Those that kernels cannot hold, such as float16, are refused by name.
NumberType number_type(std::int64_t data_type);
std::int32_t data_type_of(NumberType type);
std::string type_name(NumberType type);
/// How kernels hold a type: 64-bit numbers in 32 bits, and a truth value in a byte.
ElementType element_type(NumberType type);
/// "[1, 3, 224, 224]"
std::string bracketed(const Shape& shape);
/// Refuses a shape that kernels could not index.
void check_shape(const Shape& shape);

struct StoredTensor {
    NumberType type = NumberType::float32;
    Shape shape;
    nn::Contents contents;  ///< little-endian and row-major, in `type`

    NumberArray array() const;
};

/// A tensor whose numbers are in the message itself.
NumberArray array_of(const proto::TensorProto& tensor);
void set_tensor(proto::TensorProto& tensor, const std::string& name, NumberArray array);

/// The files are mapped, not read, so weights cost nothing until they are needed, and are then copied only once.
class Model {
public:
    explicit Model(const std::string& path);

    const proto::GraphProto& graph() const { return message_.graph(); }
    /// The version of the standard operators.
    std::int64_t opset() const { return opset_; }
    /// The graph's inputs, without those that are initializers.
    const std::vector<const proto::ValueInfoProto*>& inputs() const { return inputs_; }
    /// Null if there is none of that name.
    const proto::TensorProto* initializer(const std::string& name) const;
    /// An initializer or an attribute of this model. If its file is missing, its contents are generated.
    StoredTensor tensor(const proto::TensorProto& tensor) const;
    /// Whether a name is that of an initializer whose file is missing.
    bool is_generated(const std::string& name) const;
    /// The files of weights that were not found.
    std::vector<std::string> missing_files() const;

    /// The model as one file, with these values as initializers in place of whatever gave them.
    std::string with_values(std::map<std::string, NumberArray> values) const;

    const std::string path;

private:
    struct Mapping {
        nn::Bytes bytes;  ///< null if the file is missing or empty
        std::size_t size = 0;
        bool found = false;
    };

    static Mapping map_file(const std::string& path);
    void parse();
    void map_external_file(const proto::TensorProto& tensor);
    void map_files_of_nodes(const proto::GraphProto& graph);

    Mapping file_;
    proto::ModelProto message_;  ///< without the initializers' raw_data
    std::int64_t opset_ = 0;
    std::vector<const proto::ValueInfoProto*> inputs_;
    std::map<std::string, const proto::TensorProto*> initializers_;
    std::map<const proto::TensorProto*, std::string_view> raw_data_;
    std::map<std::string, Mapping> external_files_;  ///< by location
};

}  // namespace spansim::onnx_model
