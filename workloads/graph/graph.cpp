#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>

#include <filesystem>
#include <memory>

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

/// A large graph is held in many flat arrays, which cost a third of the run in page faults. So this grows the heap
/// by about what they need, asks for huge pages there, and has malloc keep that part and serve them from it.
void prepare_heap_for(const std::string& path) {
    constexpr std::size_t huge_page = 2 * mebibyte, bytes_per_file_byte = 12;
    std::error_code unknown;
    const std::size_t file_bytes = std::filesystem::file_size(path, unknown);
    if (unknown || file_bytes < mebibyte / 4) return;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, gibibyte);
    std::size_t space = std::min(file_bytes * bytes_per_file_byte, gibibyte / 2);
    void* const block = std::malloc(space);
    if (void* start = block; block != nullptr && std::align(huge_page, 1, start, space) != nullptr)
        madvise(start, space, MADV_HUGEPAGE);
    std::free(block);
}

Outcome run_graph(Program& program, const Arguments& arguments) {
    const std::string& path = arguments.operands.at(0);
    const std::string format = arguments.has("format") ? arguments.text("format") : format_of(path);
    prepare_heap_for(path);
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
