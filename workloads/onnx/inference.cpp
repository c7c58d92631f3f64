#include <fmt/format.h>

#include <cstring>

#include "isa/support/digest.hpp"
#include "isa/support/progress.hpp"
#include "workloads/onnx/runs.hpp"

namespace spansim::onnx_model {
namespace {

/// An output over all runs, whose rows follow each other.
struct Output {
    NumberArray array;
    ArrayId source = 0;
    bool is_wanted = false;

    void collect(std::span<const std::byte> bytes, Digest& digest) {
        const auto append = [&]<class T>(std::span<const T> numbers) {
            if (is_wanted) array.bytes += NumberArray::of<T>({}, {}, numbers).bytes;
        };
        if (size_of(array.type) == 1) {
            for (const std::byte byte : bytes) digest.add(static_cast<std::int64_t>(byte));
            return append(bytes);
        }
        if (is_float(array.type)) {
            digest.add({reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)});
            return append(bytes);
        }
        const auto* first = reinterpret_cast<const std::int32_t*>(bytes.data());
        const Shape wide(first, first + bytes.size() / sizeof *first);
        for (const auto number : wide) digest.add(number);
        array.type == NumberType::int64 ? append(std::span(wide)) : append(bytes);
    }
};

}  // namespace

void infer(Program& program, const Arguments& arguments, const Model& model, Outcome& outcome) {
    std::vector<std::string> names;
    for (const auto& output : model.graph().output()) names.push_back(output.name());
    const Outline outline(model, names);
    const auto paths = files_for(arguments, "output", names);
    for (const std::string& path : paths)
        if (!path.empty()) outcome.files.emplace_back(path);
    const Feeds feeds(model, arguments, outcome);
    const std::int64_t batch = feeds.batch(), runs = feeds.rows() / batch;
    expect(feeds.rows() % batch == 0,
           fmt::format("--batch: found {}, which does not divide the {} rows of the inputs", batch, feeds.rows()));

    nn::Arrays arrays(program);
    nn::Net net(arrays, {tile_of(arguments)});
    Lowering lowering(model, outline, net);
    const auto inputs = feeds.declare(net, lowering, batch, runs == 1);
    std::vector<Output> outputs;
    for (const Datum& result : lowering.add_nodes()) {
        Shape shape = result.value->shape;
        const Tensor tensor =
            net.buffers.add(nn::Role::activation, names[outputs.size()], shape, result.value->type);
        store(net, tensor, result.value);
        if (runs > 1 && shape.empty()) shape = {1};
        if (runs > 1) shape.front() *= runs;
        outputs.push_back({{result.type, shape, ""}, net.buffers[tensor].array, !paths[outputs.size()].empty()});
    }
    const Graph graph = net.finish();
    const auto load_row = feeds.loader(net, lowering.findings, inputs, batch);
    Progress progress("runs", runs);
    Digest digest;
    const auto before = [&](std::uint64_t run) {
        for (std::int64_t place = 0; place < batch; ++place)
            load_row(static_cast<std::int64_t>(run) * batch + place, place);
    };
    program.repeat(graph, runs, before, [&](std::uint64_t) {
        for (Output& output : outputs) output.collect(arrays.read(output.source), digest);
        progress.advance(1);
    });

    outcome.unit = "row";
    outcome.unit_count = feeds.rows();
    outcome.results.push_back({"multiply_adds", lowering.findings.multiply_adds});
    if (!program.computes_values()) return;
    outcome.results.push_back({"predictions_digest", digest.value()});
    auto file = outcome.files.begin();
    for (std::size_t i = 0; i < outputs.size(); ++i)
        if (outputs[i].is_wanted)
            (file++)->write(tensor_file_bytes(paths[i], names[i], std::move(outputs[i].array)));
}

}  // namespace spansim::onnx_model
