#include "sim/cli/command_line.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "isa/support/text.hpp"
#include "sim/cli/help.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

using Words = std::vector<std::string>;

constexpr int check_failed = 1;
constexpr int bad_input = 2;

bool asks_for_help(const std::string& word) { return word == "help" || word == "--help" || word == "-h"; }

/// Takes the command's name, of one word or two, off the front of `line`.
const Command& take_command(const Catalogue& catalogue, Words& line) {
    Words topics;  // the second words of the commands that start with the first word typed
    for (const auto& command : commands()) {
        const auto name = words(command.name);
        if (name.size() <= line.size() && std::equal(name.begin(), name.end(), line.begin())) {
            line.erase(line.begin(), line.begin() + std::ssize(name));
            return command;
        }
        if (name[0] == line[0]) topics.emplace_back(name[1]);
    }
    if (!topics.empty()) {
        const std::string typed = line.size() > 1 ? line[1] : "";
        throw InputError(fmt::format("{}: found {}, expected one of {}{}", line[0],
                                     typed.empty() ? "nothing" : quoted_excerpt(typed), fmt::join(topics, ", "),
                                     suggestion(typed, topics)));
    }
    const Words first_words = first_words_of_commands();
    std::string hint = suggestion(line[0], first_words);
    for (const auto& entry : catalogue.entries)
        if (entry.name() == line[0]) hint = fmt::format("; did you mean 'run {}'?", line[0]);
    throw InputError(fmt::format("unknown command {}; expected one of {}{}", quoted_excerpt(line[0]),
                                 fmt::join(first_words, ", "), hint));
}

/// Opens /dev/null on any standard stream that is closed. Otherwise the first output file would take that
/// descriptor, and receive whatever is printed to the stream.
void occupy_closed_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

int run_on_threads(const Invocation& invocation) {
    if (!invocation.given("threads")) return invocation.command.run(invocation);
    const auto threads = static_cast<int>(invocation.options.integer("threads"));
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    return tbb::task_arena(threads).execute([&] { return invocation.command.run(invocation); });
}

int run_command_line(const Catalogue& catalogue, Words line) {
    if (line.empty()) {
        std::fputs(overview(catalogue).c_str(), stderr);
        return bad_input;
    }
    if (line[0] == "--version") {
        print(fmt::format("spansim {}\n", version()));
        return 0;
    }
    if (asks_for_help(line[0])) {
        line.erase(line.begin());
        line.emplace_back("--help");
    }
    if (line[0] == "--help" || (line[0] == "show" && line.size() == 2 && asks_for_help(line[1]))) {
        print(overview(catalogue));
        return 0;
    }

    const Command& command = take_command(catalogue, line);
    const Invocation invocation = parse(catalogue, command, std::move(line));
    if (invocation.wants_help) {
        print(help(catalogue, command, invocation.subject));
        return 0;
    }
    const FileGuard guard;
    const auto start = std::chrono::steady_clock::now();
    const int status = run_on_threads(invocation);
    OutputFile("-").flush();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (command.run == run_command || command.run == sweep_command)
        say(catalogue, fmt::format("host time {:.3f} s", taken.count()));
    return status;
}

}  // namespace

int command_line_over(int argc, char** argv, std::vector<CatalogueEntry> entries) {
    occupy_closed_streams();
    const Catalogue catalogue{argc > 0 ? std::string(split(argv[0], "/").back()) : "spansim", std::move(entries)};
    const auto fail = [&](std::string_view message, int status) {
        std::fflush(stdout);
        say(catalogue, message);
        return status;
    };
    try {
        return run_command_line(catalogue, Words(argv + std::min(argc, 1), argv + argc));
    } catch (const ProgramFault& fault) {
        return fail(fault.what(), check_failed);
    } catch (const std::bad_alloc&) {
        return fail("the host is out of memory; use a smaller job, fewer --threads, or --timing-only", bad_input);
    } catch (const std::exception& error) {
        return fail(error.what(), bad_input);
    }
}

int command_line(int argc, char** argv, std::vector<Workload> workloads) {
    std::vector<CatalogueEntry> entries;
    entries.reserve(workloads.size());
    for (auto& workload : workloads) entries.emplace_back(Subject{std::move(workload)});
    return command_line_over(argc, argv, std::move(entries));
}

}  // namespace spansim
