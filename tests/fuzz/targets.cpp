// One libFuzzer target for each parser; SPANSIM_FUZZ_TARGET names the one to run. A parser may take its input or
// throw InputError. Any other exception, a broken promise below, or a sanitizer's report is a finding.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

#include "isa/program.hpp"
#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "sim/report/verdicts.hpp"
#include "sim/settings.hpp"
#include "sim/study/check/compare.hpp"
#include "sim/study/check/suite.hpp"
#include "sim/study/sweep/value_list.hpp"
#include "workloads/cnn/net.hpp"
#include "workloads/data/images.hpp"
#include "workloads/data/labelled_text.hpp"
#include "workloads/data/mat.hpp"
#include "workloads/data/npy.hpp"
#include "workloads/data/word_vectors.hpp"
#include "workloads/graph/formats.hpp"
#include "workloads/mnist/labels.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace {

using Input = const std::string&;

void require(bool holds, const char* promise) {
    if (!holds) throw std::logic_error(promise);
}

/// Gives the path of a file, in the working folder, that holds `bytes`.
std::string saved(Input bytes) {
    const char* const path = "./input";
    std::remove(path);  // Some file systems wait for the disk when a file is overwritten.
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

/// What the product wrote itself, it may not refuse.
template <class Read>
auto read_back(Input bytes, const Read& read) {
    try {
        return read(saved(bytes));
    } catch (const InputError& error) {
        throw std::logic_error(error.what());
    }
}

void check_machine(const Machine& machine) {
    resolved(machine);
    const std::string text = to_toml(machine);
    require(to_toml(read_back(text, [](const std::string& path) { return load_machine(path); })) == text,
            "a machine reads back as it was written");
}

void fuzz_settings(Input input) {
    static const Machine course = load_machine("course");
    Machine machine = course;
    for (const auto line : split(input, "\n"))
        if (const auto sides = split(line, "="); sides.size() == 2) setting(sides[0]).set(machine, sides[1]);
    check_machine(machine);
}

void fuzz_machine(Input input) {
    // A base stays within the working folder.
    for (const auto line : split(input, "\n"))
        if (const auto code = line.substr(0, line.find('#')); code.find_first_of("/\\") != std::string::npos)
            return;
    check_machine(load_machine(saved(input)));
}

void fuzz_list(Input input) {
    const ValueList list("key", input);
    require(list.size() > 0 && !list[list.size() - 1].empty(), "a list has a last value");
    for (const auto& value : list.samples()) require(!value.empty(), "no value is empty");
}

void fuzz_images(Input input) {
    const Images images = read_images(saved(input), {2, 2}, MnistPart::test);
    require(std::ssize(images.pixels) == 4 * images.count, "every pixel is there");
    require(images.labels.empty() || std::ssize(images.labels) == images.count, "every image has a label, or none");
}

void fuzz_npy(Input input) {
    const NumberArray array = parse_npy(input, "input");
    require(read_back(npy_bytes(array), read_npy).bytes == array.bytes, "an array reads back as it was written");
    require(std::ssize(array.floats()) == array.size(), "every value is there");
    array.whole_numbers<std::int64_t>("input");
}

void fuzz_labels(Input input) {
    for (const auto label : mnist::read_labels_file(saved(input)).labels) require(label < 10, "a label is a digit");
}

void fuzz_net(Input input) {
    for (const auto& shape : cnn::load_net(saved(input)).net.weight_shapes())
        require(shape.outputs > 0 && shape.fan_in > 0, "no layer is empty");
}

void fuzz_text(Input input) {
    const LabelledText text = read_labelled_text(saved(input), 8);
    for (const auto& row : text.rows)
        for (const auto token : row.tokens)
            require(token >= 1 && token <= text.vocabulary.size(), "a token is in the vocabulary");
}

void fuzz_embeddings(Input input) { read_word_vectors(saved(input), {{"the", 1}, {"of", 2}}, 3); }

template <auto read>
void fuzz_graph(Input input) {
    Recorder recorder;
    read(saved(input), recorder);
    for (const GraphRecord& graph : recorder.recording().graphs)
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const TaskId before : graph.predecessors(task))
                require(before < graph.size() && before != task, "a predecessor is another task");
}

void fuzz_suite(Input input) {
    for (const CheckCase& entry : read_suite(saved(input)))
        require(!entry.name.empty() && !entry.words.empty(), "a case has a name and a run");
}

void fuzz_lock(Input input) {
    const std::string text = lock_text(read_lock(saved(input)));
    require(lock_text(read_back(text, read_lock)) == text, "a lock file reads back as it was written");
}

void fuzz_result(Input input) {
    const Record record = read_record(saved(input));
    require(compare(record, record, {}).failures.empty(), "a result equals itself");
    comparison_text("", "", compare({}, record, {0.5, true}));
}

void fuzz_mat(Input input) {
    const MatFile file(saved(input));
    for (const char* name : {"Z", "y"}) {
        // A sparse matrix may rightly be far larger than its file.
        if (const MatShape shape = file.shape(name); shape.rows * shape.columns < 1'000'000)
            require(std::ssize(file.read<float>(name)) == shape.rows * shape.columns, "every value is there");
    }
}

/// Reads a model and builds its graph, for inference and for training. The same bytes then serve as an input file.
void fuzz_onnx(Input input) {
    static const Workload workload = onnx_workload();
    const std::string path = saved(input);
    for (const auto& [option, value] :
         {std::pair<std::string, std::string>{"train", "false"}, {"train", "true"}, {"input", path}}) {
        Arguments arguments(workload.options);
        arguments.operands = {path};
        arguments.set(option, value);
        Program program({Runs::none});
        try {
            workload.run(program, arguments);
        } catch (const InputError&) {
            continue;
        }
    }
}

auto chosen_target() {
    const std::map<std::string, void (*)(Input)> targets{{"settings", fuzz_settings},
                                                         {"machine", fuzz_machine},
                                                         {"list", fuzz_list},
                                                         {"images", fuzz_images},
                                                         {"npy", fuzz_npy},
                                                         {"labels", fuzz_labels},
                                                         {"net", fuzz_net},
                                                         {"text", fuzz_text},
                                                         {"embeddings", fuzz_embeddings},
                                                         {"stg", fuzz_graph<graph_file::read_stg>},
                                                         {"dot", fuzz_graph<graph_file::read_dot>},
                                                         {"suite", fuzz_suite},
                                                         {"lock", fuzz_lock},
                                                         {"result", fuzz_result},
                                                         {"mat", fuzz_mat},
                                                         {"onnx", fuzz_onnx}};
    const char* name = std::getenv("SPANSIM_FUZZ_TARGET");
    require(name != nullptr && targets.contains(name), "SPANSIM_FUZZ_TARGET names a target");
    return targets.at(name);
}

}  // namespace
}  // namespace spansim

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    static const auto target = spansim::chosen_target();
    try {
        target(std::string(bytes, size));
    } catch (const spansim::InputError&) {
        // A refusal is a right answer.
    }
    return 0;
}
