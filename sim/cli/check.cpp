// The commands `check` and `diff`.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <set>

#include "isa/support/parallel.hpp"
#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/setup.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/verdicts.hpp"
#include "sim/study/check/lock_file.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

namespace fs = std::filesystem;

/// Makes a file's folder the working directory while it lives.
class InFolderOf {
public:
    explicit InFolderOf(const std::string& file) { fs::current_path(fs::absolute(file).parent_path()); }
    InFolderOf(const InFolderOf&) = delete;
    ~InFolderOf() {
        std::error_code ignored;
        fs::current_path(before_, ignored);
    }

private:
    fs::path before_ = fs::current_path();
};

/// A case on its way to a verdict. Each stage needs the suite's folder as the working directory, and does nothing
/// once an earlier one has failed.
class CaseRun {
public:
    /// Reads the case's command and machine files, and declares its inputs.
    CaseRun(const Catalogue& catalogue, const CheckCase& entry) : entry_(entry), verdict_{entry.name} {
        attempt([&] {
            invocation_.emplace(
                parse(catalogue, *std::ranges::find(commands(), "run", &Command::name), entry.words));
            declare_inputs(*invocation_);
            refuse_outputs();
            setup_.emplace(*invocation_);
        });
    }

    /// Whether `execute` may run beside that of other cases.
    bool is_thread_safe() const { return !setup_ || invocation_->subject->workload.thread_safe; }

    void execute() {
        attempt([&] {
            if (!experiment_) experiment_.emplace(*invocation_->subject, invocation_->arguments, setup_->method);
        });
    }

    /// Times the case, and holds it to its bounds and to `before`, which is null if it has no record. With
    /// `updating`, a figure that moved is listed but fails nothing.
    void assess(const LockedCase* before, bool updating, const std::string& suite) {
        attempt([&] {
            Simulator simulator = experiment_->simulator();
            const Result result = setup_->time(*invocation_->subject, *experiment_, simulator);
            const std::optional<std::string>& fault = experiment_->outcome().failure;
            auto failures = missed_bounds(entry_, result);
            if (fault) failures.push_back(*fault);

            LockedCase now{std::string(version()), entry_.run, record_of(result)};
            if (entry_.record && !updating) {
                verdict_ = judge(entry_, before, now,
                                 fmt::format("{} check {} --update --case {}", invocation_->catalogue.program,
                                             for_shell(suite), for_shell(entry_.name)));
            } else if (entry_.record && !fault) {
                if (before != nullptr) verdict_.lines = compare(before->record, now.record, {}).failures;
                new_record_ = std::move(now);
            }
            if (!failures.empty()) verdict_.status = Verdict::Status::failed;
            verdict_.lines.insert(verdict_.lines.begin(), failures.begin(), failures.end());
        });
        experiment_.reset();
        verdict_.seconds = seconds_.count();
    }

    void warn_of_inert_settings() const {
        if (setup_) setup_->inert.warn(invocation_->catalogue);
    }

    const CheckCase& entry() const { return entry_; }
    const Verdict& verdict() const { return verdict_; }
    const std::optional<LockedCase>& new_record() const { return new_record_; }

private:
    template <class Stage>
    void attempt(const Stage& stage) {
        if (verdict_.status != Verdict::Status::passed) return;
        const auto start = std::chrono::steady_clock::now();
        try {
            stage();
        } catch (const ReplacesInput&) {
            throw;
        } catch (const InputError& error) {
            verdict_ = {entry_.name, Verdict::Status::could_not_run, {error.what()}};
        } catch (const ProgramFault& fault) {
            verdict_ = {entry_.name, Verdict::Status::failed, {fault.what()}};
        }
        seconds_ += std::chrono::steady_clock::now() - start;
    }

    void refuse_outputs() const {
        const auto refuse = [](const std::string& name) {
            throw InputError(fmt::format("found --{}, but a case prints and writes nothing of its own", name));
        };
        if (invocation_->wants_help) refuse("help");
        if (invocation_->given("json")) refuse("json");
        for (const Arguments* arguments : {&invocation_->options, &invocation_->arguments})
            for (const auto& option : arguments->options())
                if (option.kind == Option::Kind::output_path && arguments->given(option.name)) refuse(option.name);
    }

    const CheckCase& entry_;
    std::optional<Invocation> invocation_;
    std::optional<RunSetup> setup_;
    std::optional<Experiment> experiment_;
    Verdict verdict_;
    std::optional<LockedCase> new_record_;
    std::chrono::duration<double> seconds_{};
};

/// Reads the cases that --case names, or all. It declares the inputs of the others too, which no output may
/// replace.
std::deque<CaseRun> chosen_cases(const Invocation& invocation, const std::vector<CheckCase>& cases) {
    const std::string& suite = invocation.options.operands[0];
    const std::vector<std::string> wanted = invocation.all("case");
    std::vector<std::string> names(cases.size());
    std::ranges::transform(cases, names.begin(), &CheckCase::name);
    for (const std::string& name : wanted)
        if (std::ranges::count(names, name) == 0)
            throw InputError(
                fmt::format("{}: no case is named {}{}", suite, quoted_excerpt(name), suggestion(name, names)));

    const InFolderOf folder(suite);
    std::deque<CaseRun> runs;
    for (const CheckCase& entry : cases) {
        runs.emplace_back(invocation.catalogue, entry);
        if (!wanted.empty() && std::ranges::count(wanted, entry.name) == 0) runs.pop_back();
    }
    return runs;
}

std::optional<OutputFile> open_junit(const Invocation& invocation, const std::string& lock_path) {
    if (!invocation.given("junit")) return std::nullopt;
    const std::string& path = invocation.options.text("junit");
    // The lock file may not exist yet, and so may not have been declared.
    if (output_target(path) == output_target(lock_path))
        throw InputError(fmt::format("--junit would replace {}; name another file", lock_path));
    if (output_target(path) != "-") declare_output(path, "--junit");
    return OutputFile(path);
}

/// Gives the number of cases recorded. With `whole_suite`, the records of cases that are gone are dropped.
std::size_t record_cases(const std::deque<CaseRun>& runs, bool whole_suite, LockFile& lock_file) {
    std::size_t recorded = 0;
    lock_file.update([&](Lock& lock) {
        std::set<std::string_view> names;
        for (const CaseRun& run : runs) {
            names.insert(run.entry().name);
            if (!run.entry().record) lock.erase(run.entry().name);
            if (!run.new_record()) continue;
            lock[run.entry().name] = *run.new_record();
            ++recorded;
        }
        if (whole_suite) std::erase_if(lock, [&](const auto& entry) { return !names.contains(entry.first); });
    });
    return recorded;
}

}  // namespace

int check_command(const Invocation& invocation) {
    const std::string& suite = invocation.options.operands[0];
    const std::string lock_path = fs::path(suite).replace_extension(".lock.json").string();
    const bool updating = invocation.given("update");
    const auto cases = read_suite(suite);
    auto runs = chosen_cases(invocation, cases);
    LockFile lock_file(lock_path, updating);
    auto junit = open_junit(invocation, lock_path);
    const auto tell = [&](const std::string& text) {
        if (!junit || junit->target() != "-") print(text);
    };

    std::vector<Verdict> verdicts;
    {
        const InFolderOf folder(suite);
        run_in_order(runs.size(), [&, next = runs.begin()]() mutable -> Job {
            if (next == runs.end()) return {};
            CaseRun* const run = &*next++;
            if (!run->is_thread_safe()) run->execute();
            return [&, run]() -> Delivery {
                run->execute();
                run->assess(lock_file.find(run->entry().name), updating, suite);
                return [&, run] {
                    run->warn_of_inert_settings();
                    tell(verdict_text(verdicts.emplace_back(run->verdict())));
                };
            };
        });
    }
    using enum Verdict::Status;
    const auto count = [&](Verdict::Status status) {
        return std::ranges::count(verdicts, status, &Verdict::status);
    };
    if (std::ranges::any_of(verdicts, &Verdict::is_partial))
        tell(
            "Some records lack the time, energy, area, fit or predictions, so those were not compared; --update "
            "adds them.\n");
    tell(fmt::format("{} of {} passed\n", count(passed), counted(verdicts.size(), "case")));

    if (junit) {
        junit->write(junit_xml(fs::path(suite).stem().string(), verdicts));
        junit->commit();
    }
    if (const auto error = std::ranges::find(verdicts, could_not_run, &Verdict::status); error != verdicts.end())
        throw InputError(fmt::format("{}: case {} could not run{}: {}", suite, quoted_excerpt(error->name),
                                     updating ? ", so nothing was recorded" : "", error->lines.front()));
    if (updating) {
        const std::size_t recorded = record_cases(runs, !invocation.given("case"), lock_file);
        tell(recorded == 0 ? "recorded no case\n"
                           : fmt::format("recorded {} in {}\n", counted(recorded, "case"), printable(lock_path)));
    }
    return count(failed) == 0 ? 0 : 1;
}

int diff_command(const Invocation& invocation) {
    const auto& files = invocation.options.operands;
    const Record before = read_record(files[0]);
    const Comparison comparison = compare(before, read_record(files[1]), {invocation.options.number("tolerance")});
    print(comparison_text(files[0], files[1], comparison));
    return comparison.failures.empty() ? 0 : 1;
}

}  // namespace spansim
