#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "sim/cli/check.hpp"
#include "sim/cli/diff.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/setup.hpp"
#include "sim/report/html/run_report.hpp"
#include "sim/report/json.hpp"
#include "sim/report/table.hpp"
#include "sim/report/trace.hpp"

namespace spansim {
namespace {

/// What a `run` command executes and times.
struct Run {
    Run(const Invocation& invocation, const Machine& machine)
        : method(chosen_method(invocation, Values::all, is_banked(machine))),
          experiment(*invocation.subject, invocation.arguments, method),
          simulator(experiment.simulator()),
          result(experiment.time(simulator, machine)) {
        InertSettings inert(settings_given(invocation));
        inert.see(machine);
        inert.warn(invocation);
    }

    Method method;
    Experiment experiment;
    Simulator simulator;
    Result result;
};

void write_files(const Invocation& invocation, Run& run, Outputs& outputs) {
    const Result& result = run.result;
    const Recording& recording = run.experiment.recording();
    const Columns columns({}, result, {&result.machine, 1});
    outputs.write_csv_headers(columns);
    outputs.write_csv_rows(columns, {}, result);
    if (auto* report = outputs.file("report")) {
        const RunDetails details =
            recording.graphs.empty() ? RunDetails{} : gather_details(recording, run.method.engine, result);
        report->write(run_report(result, details, invocation.text));
    }
    if (auto* trace = outputs.file("trace")) {
        const std::string left_out = write_trace(*trace, recording, run.simulator, result.machine,
                                                 invocation.options.integer("trace-events"));
        if (!left_out.empty()) say(invocation.catalogue, left_out);
    }
}

/// A case of a suite: a `run` command that prints and writes nothing.
CaseRun run_case(const Catalogue& catalogue, const std::vector<std::string>& words) {
    const Invocation invocation = parse(catalogue, *std::ranges::find(commands(), "run", &Command::name), words);
    const auto refuse = [](const std::string& name) {
        throw InputError(fmt::format("found --{}, but a case prints and writes nothing of its own", name));
    };
    if (invocation.wants_help) refuse("help");
    if (invocation.given("json")) refuse("json");
    for (const Arguments* arguments : {&invocation.options, &invocation.arguments})
        for (const auto& option : arguments->options())
            if (option.kind == Option::Kind::output_path && arguments->given(option.name)) refuse(option.name);
    Run run(invocation, chosen_machine(invocation));
    return {std::move(run.result), run.experiment.outcome().failure};
}

}  // namespace

int run_command(const Invocation& invocation) {
    if (invocation.subject->drive && invocation.given("trace"))
        throw InputError(
            fmt::format("--trace: {} runs no tasks, so it has no timeline", invocation.subject->workload.name));
    if (invocation.given("trace-events") && !invocation.given("trace"))
        throw InputError("--trace-events needs --trace");
    const Machine machine = chosen_machine(invocation);
    Outputs outputs(invocation);
    Run run(invocation, machine);

    write_files(invocation, run, outputs);
    if (invocation.given("json"))
        print(to_json(run.result, &invocation.arguments));
    else if (!outputs.take_standard_output())
        print(to_table(run.result, invocation.given("all-steps") ? std::numeric_limits<std::size_t>::max()
                                                                 : default_step_rows));

    Outcome& outcome = run.experiment.outcome();
    if (outcome.failure) throw ProgramFault(*outcome.failure);
    outputs.commit(outcome.files);
    return 0;
}

int check_suite(const Invocation& invocation) {
    CheckOptions options{invocation.options.operands[0], invocation.given("update"), invocation.all("case"), {}};
    if (invocation.given("junit")) options.junit = invocation.options.text("junit");
    return check_command(options, [&](const auto& words) { return run_case(invocation.catalogue, words); });
}

int diff_results(const Invocation& invocation) {
    const auto& files = invocation.options.operands;
    return diff_command(files[0], files[1], invocation.options.number("tolerance"));
}

}  // namespace spansim
