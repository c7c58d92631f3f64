#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cstring>
#include <filesystem>

#include "isa/program.hpp"
#include "isa/support/text.hpp"
#include "workloads/openmp/graphs.hpp"
#include "workloads/openmp/standard_input.hpp"
#include "workloads/openmp/toolchain.hpp"
#include "workloads/workloads.hpp"

namespace spansim::openmp {
namespace {

/// Calls `take` with each piece of a file, from its start.
void read_pieces(std::FILE* file, const std::function<void(std::string_view)>& take) {
    std::rewind(file);
    std::array<char, 1 << 16> buffer{};
    while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file)) take({buffer.data(), size});
}

/// Whether an executable names a function or a stream that reads standard input.
bool reads_input(std::FILE* executable) {
    using namespace std::string_view_literals;
    constexpr std::array symbols{"scanf\0"sv, "stdin\0"sv, "getchar\0"sv, "gets\0"sv, "read\0"sv, "_ZSt3cin\0"sv};
    std::string bytes;
    read_pieces(executable, [&](std::string_view piece) { bytes += piece; });
    return std::ranges::any_of(symbols,
                               [&](std::string_view symbol) { return bytes.find(symbol) != std::string::npos; });
}

/// A compiled program, which may be executed for any number of cores.
class UserProgram {
public:
    explicit UserProgram(const Arguments& arguments)
        : source_(arguments.operands[0]),
          only_(arguments.has("only") ? arguments.text("only") : ""),
          checks_races_(!arguments.given("allow-races") || !arguments.flag("allow-races")),
          timeout_(arguments.number("timeout")),
          command_(arguments.trailing),
          executable_(compile(
              {arguments.operands, arguments.has("cflags") ? arguments.text("cflags") : "", only_, checks_races_})),
          input_(reads_input(executable_.get())) {
        command_.insert(command_.begin(), std::filesystem::path(source_).stem());
    }

    bool checks_races() const { return checks_races_; }

    Log execute_first(std::uint64_t cores, int output) {
        const auto start = std::chrono::steady_clock::now();
        Log log = execute(cores, {input_.first(), output}, checks_races_, timeout_);
        first_seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        input_.end_first();
        return log;
    }

    /// Prints nothing. A team of one has no race, and may wait for ever for threads that it does not have.
    Log execute_again(std::uint64_t cores) {
        constexpr double patience = 20, least_seconds = 10;
        const File nowhere(std::fopen("/dev/null", "we"), std::fclose);
        const int discarded = nowhere ? fileno(nowhere.get()) : STDERR_FILENO;
        return execute(cores, {input_.again(), discarded, discarded}, checks_races_ && cores > 1,
                       cores > 1 ? timeout_ : std::min(timeout_, least_seconds + patience * first_seconds_));
    }

    /// Gives the notes for the result.
    std::vector<std::string> record(const Log& log, Recorder& recorder, std::uint64_t cores) const {
        std::vector<std::string> notes;
        if (!only_.empty()) notes.push_back(fmt::format("Only {} and what it calls are counted", only_));
        if (!log.uncounted.empty()) notes.push_back(fmt::format("Not counted: {}", fmt::join(log.uncounted, ", ")));
        notes.insert(notes.end(), log.notes.begin(), log.notes.end());
        for (std::string& note : record_graphs(log, recorder)) notes.push_back(std::move(note));
        for (std::string& note : notes) note += '.';
        if (log.knows_team_size) recorder.holds_only_for(cores);
        return notes;
    }

private:
    Log execute(std::uint64_t cores, Streams streams, bool checks_races, double seconds) const {
        const File log_file = temporary_file();
        const Process process(
            command_,
            {fmt::format("{}={}", only_variable, only_), fmt::format("{}={}", cores_variable, cores),
             fmt::format("{}={:d}", check_variable, checks_races),
             fmt::format("{}={}", log_variable, fileno(log_file.get()))},
            streams, executable_.get());
        const Process::Ending ending = process.wait(seconds);
        std::optional<Log> log = read_log(log_file.get());
        // A race may well be why the program then crashed or hung.
        if (log && log->failure == Failure::refusal) throw InputError(log->message);
        if (log && log->failure != Failure::none) throw ProgramFault(log->message);
        require_success(ending, seconds, cores);
        require_sound(log.has_value());
        if (!log->counted)
            throw InputError(
                fmt::format("--only: no function {} ran; expected one that the program defines and calls",
                            quoted_excerpt(only_)));
        return std::move(*log);
    }

    void require_success(const Process::Ending& ending, double seconds, std::uint64_t cores) const {
        if (ending.is_success()) return;
        using enum Process::Ending::Kind;
        const std::string what =
            ending.kind == timed_out ? fmt::format("was stopped at the --timeout of {} s", seconds)
            : ending.kind == signalled
                ? fmt::format("crashed with signal {} ({})", ending.code, strsignal(ending.code))
                : fmt::format("exited with status {}", ending.code);
        throw ProgramFault(
            fmt::format("{}: the program {}{}, so there are no figures", source_, what,
                        first_seconds_ == 0 ? "" : fmt::format(" when run again for {} cores", cores)));
    }

    std::string source_, only_;
    bool checks_races_;
    double timeout_, first_seconds_ = 0;
    std::vector<std::string> command_;
    File executable_;
    StandardInput input_;
};

Outcome run_program(Program& program, const Arguments& arguments) {
    if (!program.computes_values())
        throw NeedsValues("openmp learns a program's instructions by running it; leave out --timing-only");
    const auto user_program = std::make_shared<UserProgram>(arguments);

    Outcome outcome;
    File output(nullptr, std::fclose);
    if (arguments.has("output")) {
        outcome.files.emplace_back(arguments.text("output"));
        output = temporary_file();
    }
    const Log log = user_program->execute_first(arguments.cores, output ? fileno(output.get()) : STDERR_FILENO);
    if (output) read_pieces(output.get(), [&](std::string_view piece) { outcome.files.front().write(piece); });
    outcome.notes = user_program->record(log, program.recorder(), arguments.cores);
    outcome.assumptions.emplace_back(
        user_program->checks_races() ? "the program is timed as its pragmas declare it"
                                     : "the program is timed as its pragmas declare it, with no check for races");
    if (!log.knows_team_size) return outcome;

    // Whether a program races must not depend on --cores, and one thread shows no race.
    std::shared_ptr<const Log> on_two;
    if (arguments.cores == 1 && user_program->checks_races())
        on_two = std::make_shared<Log>(user_program->execute_again(2));
    outcome.execute_for = [user_program, on_two](Recorder& recorder, std::uint64_t cores) {
        if (cores == 2 && on_two) return user_program->record(*on_two, recorder, cores);
        return user_program->record(user_program->execute_again(cores), recorder, cores);
    };
    return outcome;
}

}  // namespace
}  // namespace spansim::openmp

spansim::Workload spansim::openmp_workload() {
    constexpr double day = 86'400;
    return {.name = "openmp",
            .summary = "your own C or C++ program, with or without OpenMP; its arguments follow --",
            .options = {Option::text("cflags", "flags for the compiler and linker, such as \"-DN=100 -lz\""),
                        Option::text("only", "count only this function and what it calls"),
                        Option::flag("allow-races",
                                     "skip the race check, and time the program as its pragmas declare it"),
                        Option::number("timeout", "seconds that the program may run", 300, 0.001, day),
                        Option::output_path("output", "where the program's output goes; default standard error")},
            .run = openmp::run_program,
            .operands = "FILE.c...",
            .many_operands = true,
            .takes_trailing = true,
            .counts_only = true};
}
