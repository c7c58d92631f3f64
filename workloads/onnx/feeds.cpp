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

int rank_of(const proto::ValueInfoProto& input) { return input.type().tensor_type().shape().dim_size(); }

std::int64_t extent_of(const proto::ValueInfoProto& input, int axis) {
    return input.type().tensor_type().shape().dim(axis).dim_value();
}

/// The symbol of an axis whose extent the model leaves open, or "". One with no symbol is called INPUT.AXIS.
std::string symbol_of(const proto::ValueInfoProto& input, int axis) {
    const auto& dimension = input.type().tensor_type().shape().dim(axis);
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) return "";
    return dimension.dim_param().empty() ? fmt::format("{}.{}", input.name(), axis) : dimension.dim_param();
}

std::string declared_shape(const proto::ValueInfoProto& input) {
    std::vector<std::string> parts(rank_of(input));
    for (int axis = 0; axis < rank_of(input); ++axis)
        parts[axis] = symbol_of(input, axis).empty() ? std::to_string(extent_of(input, axis))
                                                     : printable(symbol_of(input, axis));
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
    std::stable_partition(entries.begin(), entries.end(), [](const auto& entry) { return !entry.key.empty(); });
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

Feeds::Feeds(const Model& model, const Arguments& arguments, Outcome& outcome)
    : takes_batches_(arguments.flag("train") || arguments.has("batch")), seed_(arguments.integer("seed")) {
    std::vector<std::string> names;
    for (const auto* input : model.inputs()) names.push_back(input->name());
    const auto files = files_for(arguments, "input", names);
    for (const auto* input : model.inputs()) {
        const std::string name = quoted_excerpt(input->name());
        expect(input->type().has_tensor_type(), fmt::format("the input {} is not a tensor", name));
        const NumberType type = number_type(input->type().tensor_type().elem_type());
        expect(type != NumberType::float64, fmt::format("the input {} is float64, which is not supported", name));
        feeds_.push_back({input, input->name(), files[feeds_.size()], type, {}, false, ""});
    }
    read_dimensions(arguments);
    for (Feed& feed : feeds_)
        if (!feed.path.empty()) read_file_of(feed);
    choose_batch(arguments, outcome);
    shape_generated_inputs(outcome);
}

void Feeds::read_dimensions(const Arguments& arguments) {
    for (const Feed& feed : feeds_) {
        check_shape(Shape(rank_of(*feed.declared), 1));
        for (int axis = 0; axis < rank_of(*feed.declared); ++axis)
            if (const auto symbol = symbol_of(*feed.declared, axis);
                !symbol.empty() && std::ranges::count(symbols_, symbol) == 0)
                symbols_.push_back(symbol);
    }
    for (const auto& [symbol, extent] : arguments.entries("dim")) {
        expect(std::ranges::count(symbols_, symbol) > 0,
               fmt::format("--dim: found {}, expected NAME=N for a symbolic dimension; the model has {}",
                           quoted_excerpt(symbol.empty() ? extent : symbol), listed(symbols_)));
        extents_[symbol] = parse_whole(extent).value();
    }
    fixed_batch_ = 1;
    if (feeds_.empty() || rank_of(*feeds_.front().declared) == 0) return;
    const proto::ValueInfoProto& first = *feeds_.front().declared;
    batch_symbol_ = symbol_of(first, 0);
    if (batch_symbol_.empty() && extent_of(first, 0) == 0) return;
    if (batch_symbol_.empty())
        fixed_batch_ = extent_of(first, 0);
    else
        fixed_batch_ = extents_.contains(batch_symbol_) ? std::optional(extents_[batch_symbol_]) : std::nullopt;
    // Where rows are taken in batches, the open first axes are all the rows, whatever their symbols.
    for (Feed& feed : feeds_) {
        if (rank_of(*feed.declared) == 0) continue;
        const std::string symbol = symbol_of(*feed.declared, 0);
        feed.follows_rows = batch_symbol_.empty() ? symbol.empty() && extent_of(*feed.declared, 0) == fixed_batch_
                                                  : symbol == batch_symbol_ || (takes_batches_ && !symbol.empty());
        if (feed.follows_rows && symbol != batch_symbol_) std::erase(symbols_, symbol);
    }
}

void Feeds::read_file_of(Feed& feed) {
    NumberArray array = read_tensor_file(feed.path);
    expect(array.type == feed.type,
           fmt::format("{} holds {}, but the input {} is {}", feed.path, type_name(array.type),
                       quoted_excerpt(feed.name), type_name(feed.type)));
    feed.shape = array.shape;
    feed.bytes = size_of(array.type) == 8 ? narrowed(array, feed.clipped) : std::move(array.bytes);

    const proto::ValueInfoProto& input = *feed.declared;
    if (!input.type().tensor_type().has_shape()) return;
    const auto require = [&](bool holds, const std::string& reason = "") {
        if (!holds)
            throw InputError(fmt::format("{} has the shape {}, but the input {} is {}{}", feed.path,
                                         bracketed(feed.shape), quoted_excerpt(feed.name), declared_shape(input),
                                         reason));
    };
    require(std::ssize(feed.shape) == rank_of(input));
    for (int axis = feed.follows_rows ? 1 : 0; axis < rank_of(input); ++axis) {
        const std::string symbol = symbol_of(input, axis);
        const auto wanted =
            symbol.empty() ? extent_of(input, axis) : extents_.try_emplace(symbol, feed.shape[axis]).first->second;
        require(feed.shape[axis] == wanted,
                symbol.empty() ? "" : fmt::format(", with {} = {}", printable(symbol), wanted));
    }
    if (!feed.follows_rows) return;
    const std::int64_t rows = feed.shape[0], step = fixed_batch_.value_or(rows);
    require(rows > 0, ", with at least one row");
    require(rows_ == 0 || rows == rows_, fmt::format(", and the inputs before it have {} rows", rows_));
    require(rows % step == 0, fmt::format(", in batches of {}", step));
    require(rows == step || takes_batches_, fmt::format("; --batch {0} would take the rows {0} at a time", step));
    rows_ = rows;
}

void Feeds::choose_batch(const Arguments& arguments, Outcome& outcome) {
    const auto asked = arguments.has("batch") ? std::optional(arguments.integer("batch")) : std::nullopt;
    if (asked && fixed_batch_ && asked != fixed_batch_)
        throw InputError(fmt::format(
            "--batch: found {}, but the model or --dim fixes batches of {}; export it with a dynamic first axis",
            *asked, *fixed_batch_));
    const auto step = asked ? asked : fixed_batch_;
    const bool is_open = rows_ == 0 && !step;
    if (rows_ == 0) rows_ = step.value_or(1);
    batch_ = std::min(step.value_or(rows_), rows_);
    if (!is_open) extents_.try_emplace(batch_symbol_, batch_);
    if (!asked && batch_ < rows_) outcome.notes.push_back(fmt::format("The model takes batches of {}.", batch_));
}

void Feeds::shape_generated_inputs(Outcome& outcome) {
    for (const std::string& symbol : symbols_)
        if (extents_.try_emplace(symbol, 1).second)
            outcome.notes.push_back(
                fmt::format("The dimension {0} is taken as 1; --dim {0}=N sets it.", printable(symbol)));
    std::vector<std::string> generated;
    for (Feed& feed : feeds_) {
        if (!feed.path.empty()) continue;
        expect(feed.declared->type().tensor_type().has_shape(),
               fmt::format("the input {} has no shape; give it with --input", quoted_excerpt(feed.name)));
        generated.push_back(feed.name);
        for (int axis = 0; axis < rank_of(*feed.declared); ++axis) {
            const std::string symbol = symbol_of(*feed.declared, axis);
            feed.shape.push_back(symbol.empty() ? extent_of(*feed.declared, axis) : extents_[symbol]);
        }
    }
    if (generated.empty()) return;
    outcome.notes.push_back(generated.size() == feeds_.size()
                                ? "Inputs are generated; give --input for real ones."
                                : fmt::format("These inputs are generated: {}.", listed(generated)));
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
