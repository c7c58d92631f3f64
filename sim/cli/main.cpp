#include "sim/cli/commands.hpp"
#include "sim/engine/traffic.hpp"
#include "workloads/workloads.hpp"

int main(int argc, char** argv) {
    using namespace spansim;
    const auto in_module = [](const char* module_name, const char* name) {
        return CatalogueEntry(name, [=] { return Subject{load_workload(module_name, name)}; });
    };
    return command_line_over(
        argc, argv,
        {
            Subject{matvec_workload()},
            Subject{mnist_workload()},
            in_module("cnn", "cnn"),
            in_module("cnn", "mnist-train"),
            in_module("graph", "graph"),
            in_module("openmp", "openmp"),
            Subject{{"traffic", std::string(traffic_summary), traffic_options(), {}}, run_traffic},
        });
}
