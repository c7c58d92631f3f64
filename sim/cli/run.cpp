#include <fmt/format.h>
#include <tbb/parallel_invoke.h>

#include <limits>

#include "sim/cli/outputs.hpp"
#include "sim/cli/setup.hpp"
#include "sim/report/csv.hpp"
#include "sim/report/html/run_report.hpp"
#include "sim/report/json.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/table.hpp"
#include "sim/report/trace.hpp"

namespace spansim {
namespace {

void write_run_csv(const Result& result, Outputs& outputs) {
    const Columns columns({}, result, {&result.machine, 1});
    if (auto* csv = outputs.file("csv")) csv->write(point_csv_header(columns) + point_csv_row(columns, {}, result));
    if (auto* csv = outputs.file("steps-csv")) csv->write(step_csv_header(columns) + step_csv_rows({}, result));
}

/// Gives the result its causes, and the page that shows it. Both need further timings, which run side by side.
std::string make_report(const Invocation& invocation, const Experiment& experiment, Simulator& simulator,
                        Engine engine, Result& result) {
    RunDetails details;
    tbb::parallel_invoke([&] { experiment.add_causes(simulator, result, CauseEffort::thorough); },
                         [&, run = result] { details = gather_details(experiment.recording(), engine, run); });
    return run_report(result, details, job_name(result.workload, invocation.arguments), invocation.text);
}

}  // namespace

int run_command(const Invocation& invocation) {
    const Subject& subject = *invocation.subject;
    if (invocation.given("trace-events") && !invocation.given("trace"))
        throw InputError("--trace-events needs --trace");
    RunSetup setup(invocation);
    Outputs outputs(invocation);

    Experiment experiment(subject, invocation.arguments, setup.method);
    const Recording& recording = experiment.recording();
    if (invocation.given("trace") && recording.graphs.empty())
        throw InputError(fmt::format("--trace: {} runs no tasks, so it has no timeline", subject.workload.name));
    Simulator simulator = experiment.simulator();
    Result result = setup.time(subject, experiment, simulator);
    if (auto* report = outputs.file("report"))
        report->write(make_report(invocation, experiment, simulator, setup.method.engine, result));
    else if (invocation.given("json") || !outputs.take_standard_output())
        experiment.add_causes(simulator, result, CauseEffort::quick);
    setup.inert.warn(invocation.catalogue);

    write_run_csv(result, outputs);
    if (auto* trace = outputs.file("trace")) {
        const TraceSelection selection =
            select_trace(recording, simulator, result.machine, invocation.options.integer("trace-events"));
        const std::string left_out = write_trace(*trace, recording, result.machine, selection);
        if (!left_out.empty()) say(invocation.catalogue, left_out);
    }
    if (invocation.given("json"))
        print(to_json(result, &invocation.arguments));
    else if (!outputs.take_standard_output())
        print(to_table(
            result, invocation.given("all-steps") ? std::numeric_limits<std::size_t>::max() : default_step_rows));

    Outcome& outcome = experiment.outcome();
    if (outcome.failure) throw ProgramFault(*outcome.failure);
    outputs.commit(outcome.files);
    return 0;
}

}  // namespace spansim
