#include <fmt/format.h>

#include "isa/program.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"
#include "workloads/graph/formats.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace {

std::string format_of(const std::string& path) {
    const std::string name = lower_case(path);
    if (name.ends_with(".stg")) return "stg";
    if (name.ends_with(".dot") || name.ends_with(".gv")) return "dot";
    graph_file::refuse_other_formats(path, first_bytes(path));
    throw InputError(fmt::format("{}: expected a name that ends in .stg, .dot or .gv, or --format stg|dot", path));
}

Outcome run_graph(Program& program, const Arguments& arguments) {
    const std::string& path = arguments.operands.at(0);
    const std::string format = arguments.has("format") ? arguments.text("format") : format_of(path);
    Outcome outcome = (format == "stg" ? graph_file::read_stg : graph_file::read_dot)(path, program.recorder());
    outcome.assumptions.emplace_back("stated costs that no latency, bank or pipeline changes");
    return outcome;
}

}  // namespace

Workload graph_workload() {
    Workload workload{
        "graph",
        "a task graph from a Standard Task Graph (.stg) or Graphviz (.dot) file",
        {Option::choice("format", "the file's format, where its name does not say", {}, {"stg", "dot"})},
        run_graph};
    workload.operands = "FILE";
    return workload;
}

}  // namespace spansim
