#include "sim/cli/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <set>

#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/report/layout.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/check/verdict.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

namespace fs = std::filesystem;
using Status = Verdict::Status;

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

std::vector<CheckCase> chosen_cases(const CheckOptions& options) {
    auto cases = read_suite(options.suite);
    if (options.cases.empty()) return cases;
    std::vector<std::string> names(cases.size());
    std::ranges::transform(cases, names.begin(), &CheckCase::name);
    for (const std::string& name : options.cases)
        if (std::ranges::count(names, name) == 0)
            throw InputError(fmt::format("{}: no case is named {}{}", options.suite, quoted_excerpt(name),
                                         suggestion(name, names)));
    std::erase_if(cases,
                  [&](const CheckCase& entry) { return std::ranges::count(options.cases, entry.name) == 0; });
    return cases;
}

class Checker {
public:
    Checker(const CheckOptions& options, const CaseRunner& run, Lock& lock)
        : options_(options), run_(run), lock_(lock) {}

    Verdict check(const CheckCase& entry) {
        const auto start = std::chrono::steady_clock::now();
        Verdict verdict;
        try {
            const InFolderOf folder(options_.suite);
            verdict = assess(entry, run_(entry.words));
        } catch (const ReplacesInput&) {
            throw;
        } catch (const InputError& error) {
            verdict = {entry.name, Status::could_not_run, {error.what()}};
        } catch (const ProgramFault& fault) {
            verdict = {entry.name, Status::failed, {fault.what()}};
        }
        verdict.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        return verdict;
    }

    std::size_t recorded() const { return recorded_; }

private:
    Verdict assess(const CheckCase& entry, const CaseRun& run) {
        auto faults = missed_bounds(entry, run.result);
        if (run.failure) faults.push_back(*run.failure);
        LockedCase now{std::string(version()), entry.run, record_of(run.result)};
        const auto before = lock_.find(entry.name);
        Verdict verdict{entry.name};
        if (!options_.update) {
            verdict = judge(entry, before == lock_.end() ? nullptr : &before->second, now,
                            fmt::format("spansim check {} --update --case {}", for_shell(options_.suite),
                                        for_shell(entry.name)));
        } else if (!run.failure) {
            if (before != lock_.end()) verdict.lines = compare(before->second.record, now.record, {}).failures;
            lock_[entry.name] = std::move(now);
            ++recorded_;
        }
        if (!faults.empty()) verdict.status = Status::failed;
        verdict.lines.insert(verdict.lines.begin(), faults.begin(), faults.end());
        return verdict;
    }

    const CheckOptions& options_;
    const CaseRunner& run_;
    Lock& lock_;
    std::size_t recorded_ = 0;
};

std::optional<OutputFile> open_junit(const CheckOptions& options, const std::string& lock_path) {
    if (!options.junit) return std::nullopt;
    if (options.junit->empty()) throw InputError("--junit needs the name of a file");
    for (const std::string& input : {options.suite, lock_path})
        if (output_target(input) == output_target(*options.junit))
            throw InputError(fmt::format("--junit would overwrite {}; name another file", input));
    if (*options.junit != "-") declare_output(*options.junit, "--junit");
    return OutputFile(*options.junit == "-" ? "-" : fs::absolute(*options.junit).string());
}

/// Drops the records of cases that the suite no longer has.
void prune(Lock& lock, const std::vector<CheckCase>& cases) {
    std::set<std::string_view> names;
    for (const CheckCase& entry : cases) names.insert(entry.name);
    std::erase_if(lock, [&](const auto& entry) { return !names.contains(entry.first); });
}

}  // namespace

int check_command(const CheckOptions& options, const CaseRunner& run) {
    const auto cases = chosen_cases(options);
    const std::string lock_path = fs::path(options.suite).replace_extension(".lock.json").string();
    std::error_code ignored;
    declare_input(lock_path, "check");
    if (options.update) declare_output(lock_path, "--update", "check");
    Lock lock = fs::exists(lock_path, ignored) ? read_lock(lock_path) : Lock{};
    // By absolute paths, so that Ctrl-C removes their temporary files from inside the suite's folder too.
    auto junit = open_junit(options, lock_path);
    auto lock_file = options.update ? std::optional(OutputFile(fs::absolute(lock_path).string())) : std::nullopt;
    OutputFile out("-");
    const auto say = [&](const std::string& text) {
        if (options.junit == "-") return;
        out.write(text);
        out.flush();
    };

    Checker checker(options, run, lock);
    std::vector<Verdict> verdicts;
    for (const CheckCase& entry : cases) {
        constexpr std::array labels{"ok", "FAILED", "ERROR"};
        const Verdict& verdict = verdicts.emplace_back(checker.check(entry));
        say(fmt::format("{:<6} {}\n{}", labels.at(static_cast<std::size_t>(verdict.status)), entry.name,
                        explanation(verdict)));
    }
    const auto count = [&](Status status) { return std::ranges::count(verdicts, status, &Verdict::status); };
    say(fmt::format("{} of {} passed\n", count(Status::passed), counted(cases.size(), "case")));

    if (junit) {
        junit->write(junit_xml(fs::path(options.suite).stem().string(), verdicts));
        junit->commit();
    }
    if (const auto error = std::ranges::find(verdicts, Status::could_not_run, &Verdict::status);
        error != verdicts.end())
        throw InputError(fmt::format("{}: case {} could not run{}: {}", options.suite, quoted_excerpt(error->name),
                                     options.update ? ", so nothing was recorded" : "", error->lines.front()));
    if (lock_file) {
        if (options.cases.empty()) prune(lock, cases);
        lock_file->write(lock_text(lock));
        lock_file->commit();
        say(fmt::format("recorded {} in {}\n", counted(checker.recorded(), "case"), printable(lock_path)));
    }
    return count(Status::failed) == 0 ? 0 : 1;
}

}  // namespace spansim
