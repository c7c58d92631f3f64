#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "isa/program.hpp"
#include "isa/support/text.hpp"
#include "workloads/openmp/log_reader.hpp"
#include "workloads/openmp/process.hpp"
#include "workloads/openmp/protocol.hpp"
#include "workloads/openmp/toolchain.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace {

using openmp::Process;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File temporary_file() {
    File file(std::tmpfile(), std::fclose);
    if (!file) throw InputError(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
    return file;
}

void copy(std::FILE* from, OutputFile& to) {
    std::rewind(from);
    std::array<char, 1 << 16> buffer{};
    while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), from))
        to.write({buffer.data(), size});
}

/// The executable is removed as soon as it runs, so that an interrupt leaves nothing behind.
Process compile_and_start(const Arguments& arguments, const std::string& only, int log, int output) {
    const openmp::Executable executable(arguments.operands, arguments.has("cflags") ? arguments.text("cflags") : "",
                                        only);
    std::vector<std::string> command{executable.path()};
    command.insert(command.end(), arguments.trailing.begin(), arguments.trailing.end());
    return {command,
            {fmt::format("{}={}", openmp::only_variable, only), fmt::format("{}={}", openmp::log_variable, log)},
            output};
}

void require_success(const Process::Ending& ending, const Arguments& arguments) {
    const auto fault = [&](const std::string& what) {
        return ProgramFault(
            fmt::format("{}: the program {}, so there are no figures", arguments.operands[0], what));
    };
    if (ending.kind == Process::Ending::Kind::timed_out)
        throw fault(fmt::format("was stopped at the --timeout of {} s", arguments.number("timeout")));
    if (ending.kind == Process::Ending::Kind::signalled)
        throw fault(fmt::format("crashed with signal {} ({})", ending.code, strsignal(ending.code)));
    if (ending.code != 0) throw fault(fmt::format("exited with status {}", ending.code));
}

Outcome run_openmp(Program& program, const Arguments& arguments) {
    if (!program.computes_values())
        throw NeedsValues("openmp learns a program's instructions by running it; leave out --timing-only");
    const std::string only = arguments.has("only") ? arguments.text("only") : "";

    Outcome outcome;
    File output(nullptr, std::fclose);
    if (arguments.has("output")) {
        outcome.files.emplace_back(arguments.text("output"));
        output = temporary_file();
    }
    const File log = temporary_file();
    const Process process =
        compile_and_start(arguments, only, fileno(log.get()), output ? fileno(output.get()) : STDERR_FILENO);
    require_success(process.wait(arguments.number("timeout")), arguments);

    openmp::Remarks remarks = openmp::read_log(log.get(), program.recorder());
    if (!remarks.counted)
        throw InputError(fmt::format("--only: no function {} ran; expected one that the program defines and calls",
                                     quoted_excerpt(only)));
    if (output) copy(output.get(), outcome.files.front());

    outcome.assumptions.emplace_back("the program is timed as its pragmas declare it");
    if (!only.empty()) outcome.notes.push_back(fmt::format("Only {} and what it calls are counted.", only));
    if (!remarks.uncounted.empty())
        outcome.notes.push_back(fmt::format("Not counted: {}.", fmt::join(remarks.uncounted, ", ")));
    for (const std::string& note : remarks.notes) outcome.notes.push_back(note + ".");
    return outcome;
}

}  // namespace

Workload openmp_workload() {
    constexpr double day = 86'400;
    return {.name = "openmp",
            .summary = "your own C or C++ program, with or without OpenMP; its arguments follow --",
            .options = {Option::text("cflags", "flags for the compiler and linker, such as \"-DN=100 -lz\""),
                        Option::text("only", "count only this function and what it calls"),
                        Option::number("timeout", "seconds that the program may run", 300, 0.001, day),
                        Option::output_path("output", "where the program's output goes; default standard error")},
            .run = run_openmp,
            .operands = "FILE.c...",
            .many_operands = true,
            .takes_trailing = true,
            .counts_only = true};
}

}  // namespace spansim
