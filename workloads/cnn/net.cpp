#include "workloads/cnn/net.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <map>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/assignments.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim::cnn {
namespace {

constexpr std::int64_t most_layers = 100;
// Three of these multiply within 64 bits, padding included.
constexpr std::int64_t largest_number = 1'000'000;
// Of a layer's weights, and of any matrix that it makes of one instance.
constexpr std::int64_t most_values = std::int64_t{1} << 28;

const std::map<std::string, std::string>& presets() {
    static const std::map<std::string, std::string> texts{
#include "net_presets.inc"
    };
    return texts;
}

void check_size(const Assignments& config, const std::string& what, std::int64_t rows, std::int64_t columns) {
    if (rows > most_values / columns)
        config.refuse(fmt::format("{} would hold {} x {} values; the limit is {}", what, with_commas(rows),
                                  with_commas(columns), with_commas(most_values)));
}

void check_fits(const Assignments& config, const std::string& what, const Plane& window, const Plane& input) {
    if (window.columns > input.columns || window.rows > input.rows)
        config.refuse(fmt::format("{} is {} x {}, wider than its input of {} x {}", what, window.rows,
                                  window.columns, input.rows, input.columns));
}

std::vector<std::int64_t> list(const Assignments& config, const std::string& key, std::int64_t length,
                               const std::string& rule, std::int64_t minimum = 1) {
    if (length == 0 && !config.has(key)) return {};
    auto values = config.integers(key, minimum, largest_number);
    if (std::ssize(values) != length)
        config.refuse(key, fmt::format("found a list of {}, expected {} = {} values", values.size(), rule, length));
    return values;
}

Net net_of(const Assignments& config) {
    const auto layers = config.integer("L", 1, most_layers);
    const auto convolutions = config.integer("LC", 0, most_layers);
    const auto dense = config.integer("LF", 1, most_layers);
    if (layers != convolutions + dense)
        config.refuse("L", fmt::format("found {}, expected LC + LF = {}", layers, convolutions + dense));
    const auto channels = list(config, "ch_input", convolutions + 1, "LC + 1");
    const auto paddings = list(config, "wd_pad_added", convolutions, "LC", 0);
    const auto filters = list(config, "wd_filter", convolutions, "LC");
    const auto strides = list(config, "strides", convolutions, "LC");
    const auto pools = list(config, "wd_subimage_pool", convolutions, "LC");

    Net net;
    net.input = {{config.integer("wd_input", 1, largest_number), config.integer("ht_input", 1, largest_number)},
                 channels[0]};
    net.dense = list(config, "full_neurons", dense, "LF");
    check_size(config, "the input", net.input.channels, net.input.plane.size());

    const auto square = [&](std::int64_t side, std::int64_t text_rows) {
        return Plane{side, net.is_text() ? text_rows : side};
    };
    for (std::int64_t m = 0; m < convolutions; ++m) {
        const ConvolutionShape shape{.input = m == 0 ? net.input : net.convolutions.back().output(),
                                     .filters = channels[m + 1],
                                     .filter = square(filters[m], 1),
                                     .padding = square(paddings[m], 0),
                                     .stride = strides[m],
                                     .pool = square(pools[m], 1)};
        const auto of_layer = [&](const char* what) { return fmt::format("layer {}'s {}", m + 1, what); };
        check_fits(config, of_layer("filter (wd_filter)"), shape.filter, shape.padded().plane);
        check_fits(config, of_layer("pool (wd_subimage_pool)"), shape.pool, shape.convolved());
        check_size(config, of_layer("padded input"), shape.input.channels, shape.padded().plane.size());
        check_size(config, of_layer("phi"), shape.fan_in(), shape.convolved().size());
        check_size(config, of_layer("output"), shape.filters, shape.convolved().size());
        net.convolutions.push_back(shape);
    }
    int layer = 0;
    for (const auto& shape : net.weight_shapes())
        check_size(config, fmt::format("layer {}'s weights", ++layer), shape.outputs, shape.fan_in);
    return net;
}

/// Refuses what other tools describe a net with, such as an ONNX model or a table of layers.
std::string read_config(const std::string& path) {
    const auto refuse = [&](std::string_view start) {
        throw InputError(
            fmt::format("{}: found {}; --net takes a simpleNN config, with lines such as 'L = 4', or one of {}. "
                        "For other nets, export an ONNX model and give it to the workload onnx",
                        path, file_start(start), fmt::join(built_in_nets(), ", ")));
    };
    if (const std::string start = first_bytes(path);
        start.find('\0') != std::string::npos || lower_case(path).ends_with(".onnx"))
        if (!start.starts_with("\xFF\xFE")) refuse(start);
    std::string text = read_text(path, mebibyte);
    LineReader lines(text);
    while (const auto line = lines.next()) {
        const std::string_view statement = trim(line->substr(0, line->find_first_of("%#;")));
        if (statement.empty()) continue;
        const std::size_t equals = statement.find('=');
        if (equals == std::string_view::npos || words(statement.substr(0, equals)).size() != 1) refuse(text);
        break;
    }
    return text;
}

}  // namespace

std::vector<WeightShape> Net::weight_shapes() const {
    std::vector<WeightShape> shapes;
    shapes.reserve(convolutions.size() + dense.size());
    for (const auto& layer : convolutions) shapes.push_back({layer.filters, layer.fan_in()});
    std::int64_t fan_in = (convolutions.empty() ? input : convolutions.back().output()).size();
    for (const auto neurons : dense) {
        shapes.push_back({neurons, fan_in});
        fan_in = neurons;
    }
    return shapes;
}

std::vector<std::string> built_in_nets() {
    std::vector<std::string> names;
    for (const auto& preset : presets()) names.push_back(preset.first);
    return names;
}

NetConfig load_net(const std::string& name_or_path) {
    const auto preset = presets().find(lower_case(name_or_path));
    if (preset == presets().end() && access(name_or_path.c_str(), F_OK) != 0)
        throw InputError(fmt::format("--net: found '{}', expected a config file or one of {}{}", name_or_path,
                                     fmt::join(built_in_nets(), ", "), suggestion(name_or_path, built_in_nets())));
    const Assignments config(
        name_or_path, preset != presets().end() ? preset->second : read_config(name_or_path),
        {"L", "LC", "LF", "wd_input", "ht_input", "ch_input", "wd_pad_added", "wd_filter", "strides",
         "wd_subimage_pool", "full_neurons", "training_mat", "test_mat", "init_weight_mat"});
    const auto path = [&](const std::string& key) { return config.has(key) ? config.text(key) : ""; };
    return {net_of(config), name_or_path, path("training_mat"), path("test_mat"), path("init_weight_mat")};
}

}  // namespace spansim::cnn
