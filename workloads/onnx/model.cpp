#include "workloads/onnx/model.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "isa/support/file_guard.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"

namespace spansim::onnx_model {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_message = std::numeric_limits<int>::max();

/// Parses a message as protobuf would, except that each occurrence of one field goes to `visit` instead.
bool parse_without(std::string_view bytes, google::protobuf::MessageLite& message, int field,
                   const std::function<bool(std::string_view)>& visit) {
    using Wire = google::protobuf::internal::WireFormatLite;
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    std::string others;
    for (std::size_t start = 0; start < bytes.size(); start = stream.CurrentPosition()) {
        const std::uint32_t tag = stream.ReadTag();
        int length = 0;
        if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
            if (!Wire::SkipField(&stream, tag)) return false;
            others += bytes.substr(start, stream.CurrentPosition() - start);
        } else if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length) ||
                   !visit(bytes.substr(stream.CurrentPosition() - length, length))) {
            return false;
        }
    }
    return message.MergeFromString(others);
}

std::optional<std::string> external_entry(const proto::TensorProto& tensor, const std::string& key) {
    for (const auto& entry : tensor.external_data())
        if (entry.key() == key) return entry.value();
    return std::nullopt;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
    const fs::path relative = file.lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
}

/// Part of a mapped file. Its pages are given back after each use, so that weights are not in memory twice.
nn::Contents mapped_contents(const nn::Bytes& file, std::size_t offset, std::size_t length) {
    return [=] {
        return nn::Bytes(file.get() + offset, [=](const std::byte*) {
            constexpr std::size_t block = 1 << 16;  // A whole number of pages on any host.
            const std::size_t first = offset / block * block, end = (offset + length) / block * block;
            if (end > first) madvise(const_cast<std::byte*>(file.get()) + first, end - first, MADV_DONTNEED);
        });
    };
}

/// Stand-ins for weights that keep a net's activations finite: matrices and filters have He's variance, and
/// vectors, which may be variances or scales, are positive. Wide integers are 0, which is an index of any table;
/// but a few of them may be a shape or its pads, for which nothing can stand in.
nn::Bytes generated_weights(const std::string& name, NumberType type, const Shape& shape) {
    constexpr std::int64_t most_pads = 24;
    const std::int64_t size = nn::size_of(shape);
    if (type == NumberType::int64 && shape.size() < 2 && size <= most_pads)
        throw InputError(
            fmt::format("the integers {} are in a missing file, and cannot be generated", quoted_excerpt(name)));
    Random random(size);
    std::string period;
    for (std::int64_t i = 0; i < std::min<std::int64_t>(size, 4099); ++i) {
        const float real =
            shape.size() < 2
                ? 0.05F + random.uniform() / 10
                : random.normal() * std::sqrt(2 * static_cast<float>(shape[0]) / static_cast<float>(size));
        const double wide = real;
        const std::uint64_t whole =
            shape.size() < 2 || size_of(type) > 1 ? 0 : random.below(type == NumberType::boolean ? 2 : 256);
        const void* number = type == NumberType::float32   ? &real
                             : type == NumberType::float64 ? &wide
                                                           : static_cast<const void*>(&whole);
        period.append(static_cast<const char*>(number), size_of(type));
    }
    std::vector<char> bytes;
    bytes.reserve(size * size_of(type) + period.size());
    while (bytes.size() < size * size_of(type)) bytes.insert(bytes.end(), period.begin(), period.end());
    return nn::shared_bytes(std::move(bytes));
}

}  // namespace

Model::Model(const std::string& path) : path(path), file_(map_file(path)) {
    if (!file_.found) throw InputError("no such file");
    parse();
    for (const auto& set : message_.opset_import())
        if (set.domain().empty() || set.domain() == "ai.onnx") opset_ = set.version();
    for (const auto& tensor : graph().initializer()) {
        initializers_[tensor.name()] = &tensor;
        map_external_file(tensor);
    }
    map_files_of_nodes(graph());
    for (const auto& input : graph().input())
        if (!initializers_.contains(input.name())) inputs_.push_back(&input);
}

Model::Mapping Model::map_file(const std::string& path) {
    declare_input(path);
    std::error_code error;
    if (fs::status(path, error).type() == fs::file_type::not_found) return {};
    const std::size_t size = fs::file_size(path, error);
    if (error) throw InputError(fmt::format("cannot read {}: it is not a regular file", quoted_excerpt(path)));
    if (size == 0) return {nullptr, 0, true};
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    void* const start = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    error.assign(errno, std::generic_category());
    if (file >= 0) close(file);
    if (start == MAP_FAILED)
        throw InputError(fmt::format("cannot read {}: {}", quoted_excerpt(path), error.message()));
    return {{static_cast<const std::byte*>(start), [=](const std::byte*) { munmap(start, size); }}, size, true};
}

void Model::parse() {
    const std::string_view bytes(reinterpret_cast<const char*>(file_.bytes.get()), file_.size);
    if (bytes.size() > largest_message)
        throw InputError(
            "it is larger than 2 GiB, the limit of ONNX's format; keep the weights in an external file");
    const auto parse_initializer = [&](std::string_view part) {
        proto::TensorProto& tensor = *message_.mutable_graph()->add_initializer();
        return parse_without(part, tensor, proto::TensorProto::kRawDataFieldNumber, [&](std::string_view raw) {
            raw_data_[&tensor] = raw;
            return true;
        });
    };
    const auto parse_graph = [&](std::string_view part) {
        return parse_without(part, *message_.mutable_graph(), proto::GraphProto::kInitializerFieldNumber,
                             parse_initializer);
    };
    if (parse_without(bytes, message_, proto::ModelProto::kGraphFieldNumber, parse_graph) &&
        graph().output_size() > 0 && message_.opset_import_size() > 0)
        return;
    // Every writer starts with the field ir_version.
    if (bytes.starts_with('\x08')) throw InputError("this ONNX model is cut off or damaged");
    if (bytes.starts_with("PK"))
        throw InputError("found a zip archive, as torch.save writes; export the net with torch.onnx.export");
    throw InputError(bytes.empty() ? "the file is empty; expected an ONNX model"
                                   : "expected an ONNX model, but the file starts with " +
                                         quoted_excerpt(bytes.substr(0, 60)));
}

// Caches of models keep links to the files of one model in another folder, so the folder of a link's target counts
// too.
void Model::map_external_file(const proto::TensorProto& tensor) {
    if (tensor.data_location() != proto::TensorProto::EXTERNAL) return;
    const std::string location = external_entry(tensor, "location").value_or("");
    if (external_files_.contains(location)) return;
    std::error_code absent;
    const fs::path folder = fs::canonical(fs::absolute(path).parent_path(), absent);
    const fs::path file = folder / location, target = fs::weakly_canonical(file, absent);
    if (location.empty() || location.find('\0') != std::string::npos || fs::path(location).is_absolute() ||
        !lies_in(file.lexically_normal(), folder) ||
        !(lies_in(target, folder) || lies_in(target, fs::canonical(path, absent).parent_path())))
        throw InputError(fmt::format("the weights {} are said to be in {}, which is not inside the model's folder",
                                     quoted_excerpt(tensor.name()), quoted_excerpt(location)));
    external_files_[location] = map_file(file);
}

void Model::map_files_of_nodes(const proto::GraphProto& graph) {
    for (const auto& node : graph.node())
        for (const auto& attribute : node.attribute()) {
            map_external_file(attribute.t());
            map_files_of_nodes(attribute.g());
        }
}

const proto::TensorProto* Model::initializer(const std::string& name) const {
    const auto found = initializers_.find(name);
    return found == initializers_.end() ? nullptr : found->second;
}

StoredTensor Model::tensor(const proto::TensorProto& tensor) const {
    StoredTensor stored{number_type(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}, {}};
    check_shape(stored.shape);
    const std::int64_t needed = nn::size_of(stored.shape) * static_cast<std::int64_t>(size_of(stored.type));
    const auto take = [&](const Mapping& file, std::int64_t offset, std::int64_t length, const std::string& place) {
        if (length != needed)
            throw InputError(fmt::format("the tensor {} holds {} bytes, which is not {} of {}",
                                         quoted_excerpt(tensor.name()), length, bracketed(stored.shape),
                                         type_name(stored.type)));
        if (offset < 0 || offset > static_cast<std::int64_t>(file.size) - length)
            throw InputError(fmt::format("{} is cut off before the end of the tensor {}", quoted_excerpt(place),
                                         quoted_excerpt(tensor.name())));
        stored.contents = mapped_contents(file.bytes, offset, length);
    };
    if (tensor.data_location() == proto::TensorProto::EXTERNAL) {
        const std::string location = external_entry(tensor, "location").value_or("");
        const auto number = [&](const std::string& key, std::int64_t otherwise) {
            const auto text = external_entry(tensor, key);
            return text ? parse_integer(*text).value_or(-1) : otherwise;
        };
        if (const Mapping& file = external_files_.at(location); file.found)
            take(file, number("offset", 0), number("length", needed), location);
        else
            stored.contents = [name = tensor.name(), stored] {
                return generated_weights(name, stored.type, stored.shape);
            };
    } else if (const auto raw = raw_data_.find(&tensor); raw != raw_data_.end()) {
        take(file_, reinterpret_cast<const std::byte*>(raw->second.data()) - file_.bytes.get(),
             std::ssize(raw->second), path);
    } else {
        const std::string bytes = array_of(tensor).bytes;
        stored.contents = [shared = nn::shared_bytes(std::vector(bytes.begin(), bytes.end()))] { return shared; };
    }
    return stored;
}

bool Model::is_generated(const std::string& name) const {
    const proto::TensorProto* tensor = initializer(name);
    return tensor != nullptr && tensor->data_location() == proto::TensorProto::EXTERNAL &&
           !external_files_.at(external_entry(*tensor, "location").value_or("")).found;
}

std::vector<std::string> Model::missing_files() const {
    std::vector<std::string> locations;
    for (const auto& [location, file] : external_files_)
        if (!file.found) locations.push_back(location);
    return locations;
}

std::string Model::with_values(std::map<std::string, NumberArray> values) const {
    proto::ModelProto saved = message_;
    proto::GraphProto& new_graph = *saved.mutable_graph();
    const auto bring_inside = [&](const proto::TensorProto& old, proto::TensorProto& copy) {
        if (const auto raw = raw_data_.find(&old); raw != raw_data_.end())
            copy.set_raw_data(std::string(raw->second));
        if (old.data_location() == proto::TensorProto::EXTERNAL) set_tensor(copy, old.name(), tensor(old).array());
    };
    for (int i = 0; i < graph().initializer_size(); ++i) {
        const proto::TensorProto& old = graph().initializer(i);
        if (auto value = values.extract(old.name()))
            set_tensor(*new_graph.mutable_initializer(i), old.name(), std::move(value.mapped()));
        else
            bring_inside(old, *new_graph.mutable_initializer(i));
    }
    new_graph.clear_node();
    for (const proto::NodeProto& node : graph().node()) {
        if (node.output_size() == 1 && values.contains(node.output(0))) continue;
        proto::NodeProto& copy = *new_graph.add_node() = node;
        for (int i = 0; i < node.attribute_size(); ++i)
            if (node.attribute(i).has_t())
                bring_inside(node.attribute(i).t(), *copy.mutable_attribute(i)->mutable_t());
    }
    // Before version 4 of the format, every initializer had to be an input too.
    if (!values.empty()) saved.set_ir_version(std::max<std::int64_t>(saved.ir_version(), 4));
    for (auto& [name, array] : values) set_tensor(*new_graph.add_initializer(), name, std::move(array));
    if (saved.ByteSizeLong() > largest_message)
        throw InputError("--save: the model is larger than 2 GiB, the limit of one ONNX file");
    return saved.SerializeAsString();
}

}  // namespace spansim::onnx_model
