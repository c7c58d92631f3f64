#include "sim/cli/commands.hpp"
#include "sim/engine/traffic.hpp"
#include "workloads/workloads.hpp"

int main(int argc, char** argv) {
    using namespace spansim;
    // Graphviz keeps its parser's state in globals, and users' programs may write to the same files.
    constexpr bool side_by_side = true, one_at_a_time = false;
    const auto subject = [](Workload workload, bool thread_safe) {
        workload.thread_safe = thread_safe;
        return Subject{std::move(workload)};
    };
    const auto in_module = [&](const char* module_name, const char* name, bool thread_safe) {
        return CatalogueEntry(name, [=] { return subject(load_workload(module_name, name), thread_safe); });
    };
    return command_line_over(
        argc, argv,
        {
            subject(matvec_workload(), side_by_side),
            subject(mnist_workload(), side_by_side),
            in_module("cnn", "cnn", side_by_side),
            in_module("cnn", "mnist-train", side_by_side),
            in_module("onnx", "onnx", side_by_side),
            in_module("graph", "graph", one_at_a_time),
            in_module("openmp", "openmp", one_at_a_time),
            Subject{{"traffic", std::string(traffic_summary), traffic_options(), {}}, run_traffic},
        });
}
