#include "workloads/onnx/feeds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/npy.hpp"

namespace spansim::onnx_model {
namespace {

/// The symbol of an axis whose extent the model leaves open, or "". One with no symbol is called INPUT.AXIS.
std::string symbol_of(const proto::ValueInfoProto& input, int axis) {
    const auto& dimension = input.type().tensor_type().shape().dim(axis);
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) return "";
    return dimension.dim_param().empty() ? fmt::format("{}.{}", input.name(), axis) : dimension.dim_param();
}

std::string declared_shape(const proto::ValueInfoProto& input) {
    const auto& shape = input.type().tensor_type().shape();
    std::vector<std::string> parts;
    for (int axis = 0; axis < shape.dim_size(); ++axis)
        parts.push_back(symbol_of(input, axis).empty() ? std::to_string(shape.dim(axis).dim_value())
                                                       : printable(symbol_of(input, axis)));
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string listed(const std::vector<std::string>& names) {
    std::vector<std::string> quoted;
    std::ranges::transform(names, std::back_inserter(quoted), quoted_excerpt);
    return names.empty() ? "none" : fmt::format("{}", fmt::join(quoted, ", "));
}

void generate_row(std::span<std::byte> into, NumberType type, std::optional<std::int64_t> index_limit,
                  Random random) {
    const auto fill = [&](const auto& next) {
        for (std::size_t at = 0; at < into.size(); at += sizeof(next())) {
            const auto number = next();
            std::memcpy(&into[at], &number, sizeof number);
        }
    };
    if (type == NumberType::float32) return fill([&] { return random.normal(); });
    if (size_of(type) == 1)
        return fill([&] { return static_cast<std::uint8_t>(type == NumberType::boolean ? 1 : random.bits()); });
    fill([&] { return static_cast<std::int32_t>(index_limit ? random.below(*index_limit) : 1); });
}

}  // namespace

NumberArray read_tensor_file(const std::string& path) {
    std::string bytes = read_file(path, 2 * gibibyte - 1);
    if (is_npy(bytes) || lower_case(path).ends_with(".npy")) return parse_npy(std::move(bytes), path);
    proto::TensorProto tensor;
    if (!tensor.ParseFromString(bytes) || !tensor.has_data_type())
        throw InputError(fmt::format("{}: expected a .npy file or an ONNX tensor, but it starts with {}", path,
                                     quoted_excerpt(bytes.substr(0, 40))));
    try {
        return array_of(tensor);
    } catch (const InputError& error) {
        throw InputError(path + ": " + error.what());
    }
}

std::string tensor_file_bytes(const std::string& path, const std::string& name, NumberArray array) {
    if (!lower_case(path).ends_with(".pb")) return npy_bytes(array);
    proto::TensorProto tensor;
    set_tensor(tensor, name, std::move(array));
    return tensor.SerializeAsString();
}

std::vector<std::string> files_for(const Arguments& arguments, const std::string& option,
                                   const std::vector<std::string>& names) {
    std::vector<std::string> files(names.size());
    auto entries = arguments.entries(option);
    std::ranges::stable_partition(entries, [](const auto& entry) { return !entry.key.empty(); });
    for (const auto& [name, path] : entries) {
        const std::size_t place = name.empty() ? std::ranges::find(files, "") - files.begin()
                                               : std::ranges::find(names, name) - names.begin();
        if (place == names.size())
            throw InputError(
                name.empty()
                    ? fmt::format("--{0}: found {1} files, but the model's {0}s are {2}", option, entries.size(),
                                  listed(names))
                    : fmt::format(
                          "--{0}: the model has no {0} {1}, only {2}; for a path with '=' in it, write =PATH",
                          option, quoted_excerpt(name), listed(names)));
        files[place] = path;
    }
    return files;
}

Feeds::Feeds(const Model& model, const Arguments& arguments, Outcome& outcome) : seed_(arguments.integer("seed")) {
    std::vector<std::string> names, symbols;
    for (const auto* input : model.inputs()) {
        names.push_back(input->name());
        expect(input->type().has_tensor_type(),
               fmt::format("the input {} is not a tensor", quoted_excerpt(input->name())));
        for (int axis = 0; axis < input->type().tensor_type().shape().dim_size(); ++axis)
            if (const auto symbol = symbol_of(*input, axis);
                !symbol.empty() && std::ranges::count(symbols, symbol) == 0)
                symbols.push_back(symbol);
    }
    // The extents of symbols, and of the axes of files by the names of those.
    std::map<std::string, std::int64_t> extents;
    for (const auto& [symbol, extent] : arguments.entries("dim")) {
        expect(std::ranges::count(symbols, symbol) > 0,
               fmt::format("--dim: found {}, expected NAME=N for a symbolic dimension; the model has {}",
                           quoted_excerpt(symbol.empty() ? extent : symbol), listed(symbols)));
        extents[symbol] = parse_whole(extent).value();
    }

    // The first axis of the first input is the batch.
    const proto::ValueInfoProto* leader = names.empty() ? nullptr : model.inputs().front();
    const auto first_axis =
        [](const proto::ValueInfoProto* input) -> std::optional<std::pair<std::string, std::int64_t>> {
        if (input == nullptr || input->type().tensor_type().shape().dim_size() == 0) return std::nullopt;
        return std::pair(symbol_of(*input, 0), input->type().tensor_type().shape().dim(0).dim_value());
    };
    const auto batch_axis = first_axis(leader);
    const std::string batch_symbol = batch_axis ? batch_axis->first : "";
    if (batch_symbol.empty() || extents.contains(batch_symbol))
        fixed_batch_ = !batch_symbol.empty() ? extents[batch_symbol]
                       : batch_axis          ? std::max<std::int64_t>(batch_axis->second, 1)
                                             : 1;

    const auto files = files_for(arguments, "input", names);
    std::optional<std::int64_t> rows;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const proto::ValueInfoProto& input = *model.inputs()[i];
        const auto& declared = input.type().tensor_type();
        Feed& feed =
            feeds_.emplace_back(Feed{names[i], files[i], number_type(declared.elem_type()), {}, false, ""});
        expect(feed.type != NumberType::float64,
               fmt::format("the input {} is float64, which is not supported", quoted_excerpt(feed.name)));
        feed.follows_rows =
            batch_axis && first_axis(&input) == batch_axis && (!batch_symbol.empty() || batch_axis->second > 0);
        if (feed.path.empty()) continue;
        read_file_of(feed);
        if (!declared.has_shape()) continue;
        bool suits = std::ssize(feed.shape) == declared.shape().dim_size();
        for (int axis = 0; suits && axis < declared.shape().dim_size(); ++axis) {
            const std::int64_t extent = feed.shape[axis];
            const std::string symbol = symbol_of(input, axis);
            if (axis == 0 && feed.follows_rows)
                suits = extent > 0 && extent % fixed_batch_.value_or(1) == 0 &&
                        extent == *(rows = rows.value_or(extent));
            else
                suits = extent == (symbol.empty() ? declared.shape().dim(axis).dim_value()
                                                  : extents.try_emplace(symbol, extent).first->second);
        }
        if (suits) continue;
        std::string known;
        for (const auto& [symbol, extent] : extents) known += fmt::format(", {} = {}", printable(symbol), extent);
        if (rows && !feed.shape.empty() && feed.follows_rows && *rows != feed.shape[0])
            known += fmt::format(", with the {} rows of the other inputs", *rows);
        throw InputError(fmt::format("{} has the shape {}, but the input {} is {}{}", feed.path,
                                     bracketed(feed.shape), quoted_excerpt(feed.name), declared_shape(input),
                                     known));
    }
    const bool has_rows = rows || fixed_batch_ || arguments.has("batch");
    rows_ = rows ? *rows : fixed_batch_ ? *fixed_batch_ : arguments.has("batch") ? arguments.integer("batch") : 1;
    if (has_rows && !batch_symbol.empty()) extents.try_emplace(batch_symbol, rows_);
    for (const std::string& symbol : symbols)
        if (extents.try_emplace(symbol, 1).second)
            outcome.notes.push_back(
                fmt::format("The dimension {0} is taken as 1; --dim {0}=N sets it.", printable(symbol)));

    std::vector<std::string> generated;
    for (std::size_t i = 0; i < names.size(); ++i) {
        Feed& feed = feeds_[i];
        const auto& declared = model.inputs()[i]->type().tensor_type();
        if (!feed.path.empty()) continue;
        expect(declared.has_shape(),
               fmt::format("the input {} has no shape; give it with --input", quoted_excerpt(feed.name)));
        generated.push_back(feed.name);
        for (int axis = 0; axis < declared.shape().dim_size(); ++axis) {
            const std::string symbol = symbol_of(*model.inputs()[i], axis);
            feed.shape.push_back(symbol.empty() ? declared.shape().dim(axis).dim_value() : extents[symbol]);
        }
    }
    if (!generated.empty())
        outcome.notes.push_back(generated == names
                                    ? "Inputs are generated; give --input for real ones."
                                    : fmt::format("These inputs are generated: {}.", listed(generated)));
}

void Feeds::read_file_of(Feed& feed) {
    NumberArray array = read_tensor_file(feed.path);
    expect(array.type == feed.type,
           fmt::format("{} holds {}, but the input {} is {}", feed.path, type_name(array.type),
                       quoted_excerpt(feed.name), type_name(feed.type)));
    feed.shape = array.shape;
    feed.bytes = size_of(array.type) == 8 ? narrowed(array, feed.clipped) : std::move(array.bytes);
}

void Feeds::require_common_rows() const {
    for (const Feed& feed : feeds_)
        expect(
            feed.follows_rows || !feeds_.front().follows_rows || feed.path.empty() || feed.shape.empty() ||
                feed.shape[0] != rows_,
            fmt::format("the first axis of the input {} is not that of {}, so its rows cannot be taken in batches",
                        quoted_excerpt(feed.name), quoted_excerpt(feeds_.front().name)));
}

std::vector<Tensor> Feeds::declare(nn::Net& net, Lowering& lowering, std::int64_t batch, bool once) const {
    std::vector<Tensor> inputs;
    for (const Feed& feed : feeds_) {
        Shape shape = feed.shape;
        if (feed.follows_rows) shape[0] = batch;
        check_shape(shape);
        // The loss has inputs too, whose names those of the model must not take.
        inputs.push_back(net.buffers.add(nn::Role::input, "input " + feed.name, shape, element_type(feed.type)));
        Datum datum{value_of(net, inputs.back()), feed.type};
        datum.clipped = feed.clipped;
        if (!feed.path.empty() && (once || !feed.follows_rows))
            datum.known = net.buffers.constant(feed.name, shape, inputs.back().type, [&feed] {
                return nn::Bytes(nn::Bytes(), reinterpret_cast<const std::byte*>(feed.bytes.data()));
            });
        lowering.define(feed.name, datum);
    }
    return inputs;
}

std::function<void(std::int64_t, std::int64_t)> Feeds::loader(nn::Net& net, const Findings& findings,
                                                              const std::vector<Tensor>& inputs,
                                                              std::int64_t batch) const {
    std::vector<ArrayId> arrays;
    std::vector<std::optional<std::int64_t>> limits;
    for (const Tensor& input : inputs) {
        arrays.push_back(net.buffers[input].array);
        const auto limit = findings.index_limits.find(input.buffer);
        limits.push_back(limit == findings.index_limits.end() ? std::optional<std::int64_t>() : limit->second);
    }
    return [=, this, &memory = net.buffers.arrays](std::int64_t row, std::int64_t place) {
        for (std::size_t i = 0; i < feeds_.size(); ++i) {
            const Feed& feed = feeds_[i];
            if (!feed.follows_rows && place > 0) continue;
            const std::size_t length =
                inputs[i].size() / (feed.follows_rows ? batch : 1) * nn::bytes_of(inputs[i].type);
            const auto into = memory.write(arrays[i]).subspan(place * length, length);
            const std::int64_t source = feed.follows_rows ? row : 0;
            if (feed.path.empty())
                generate_row(into, feed.type, limits[i],
                             Random(Random(seed_ + (i << 32)).bits() ^ Random(source).bits()));
            else
                std::memcpy(into.data(), feed.bytes.data() + source * length, length);
        }
    };
}

}  // namespace spansim::onnx_model
