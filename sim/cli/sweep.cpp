#include "sim/study/sweep/sweep.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/setup.hpp"
#include "sim/report/html/sweep_report.hpp"
#include "sim/report/json.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/table_sweep.hpp"
#include "sim/study/sweep/pareto.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_invalid_points_listed = 100;

Space chosen_space(const Invocation& invocation, InertSettings& inert) {
    std::vector<std::string> names = invocation.all("machine");
    std::vector<std::string> varied;
    for (const auto& assignment : invocation.all("vary")) {
        const auto [key, list] = split_assignment(assignment, "vary", "latency.fpmult=1..4");
        if (key != "machine") {
            varied.push_back(assignment);
        } else if (names.empty()) {
            for (const auto name : split(list, ",")) names.emplace_back(name);
        } else {
            throw InputError("machine is varied twice; give all the machines in one way");
        }
    }
    if (names.empty()) names.push_back(invocation.options.text("machine"));
    if (invocation.given("cores")) varied.push_back("cores=" + invocation.options.text("cores"));

    std::vector<Machine> machines;
    machines.reserve(names.size());
    for (const auto& name : names) machines.push_back(configured_machine(invocation, name, inert));
    Space space(invocation.arguments, std::move(machines), names, varied);
    for (const auto& [setting, value] : set_options(invocation))
        if (std::ranges::count(space.axes(), setting, &Axis::setting) != 0)
            throw InputError(fmt::format("{} is both set by --set and varied; drop one", setting->key));
    for (const Axis& axis : space.axes()) {
        if (axis.setting != nullptr) inert.watch_option(*axis.setting);
        // A value that names a file is an input of the sweep, even if only another shard reads it.
        if (axis.kind == Axis::Kind::option)
            for (const auto& value : axis.values.samples()) declare_input(value, "--vary " + axis.key);
    }
    return space;
}

/// A sweep computes values only if the command asks for something that they give.
Values values_wanted(const Invocation& invocation, const Space& space, std::span<const Quantity> named) {
    if (invocation.given("results") && invocation.given("timing-only"))
        throw InputError("--results needs the values that --timing-only leaves out; drop one");
    bool wanted = invocation.given("results") || std::ranges::any_of(named, &Quantity::is_result);
    const Arguments arguments = space.arguments(0);
    for (const auto& option : arguments.options()) {
        if (!arguments.given(option.name)) continue;
        const bool writes = option.kind == Option::Kind::output_path;
        if (writes && (space.size() > space.points_per_execution() || invocation.given("shard")))
            throw InputError(fmt::format("--{}: each execution of this sweep would write over the last; use 'run'",
                                         option.name));
        wanted = wanted || writes || option.asks_for_result;
    }
    return wanted ? Values::all : Values::if_needed;
}

/// Sends each point to the outputs that the command asks for.
class SweepWriter : public SweepObserver {
public:
    /// The table has a column for each figure in `named`.
    SweepWriter(const Invocation& invocation, const Space& space, const std::vector<Objective>& objectives,
                std::span<const Quantity> named, InertSettings inert)
        : invocation_(invocation), space_(space), outputs_(invocation), inert_(std::move(inert)) {
        for (const auto& quantity : named) extra_columns_.push_back(quantity.name());
        if (!objectives.empty()) front_.emplace(objectives);
        std::vector<std::string> objective_names;
        objective_names.reserve(objectives.size());
        for (const auto& objective : objectives) objective_names.push_back(objective.quantity.name());
        if (invocation.given("report"))
            report_.emplace(job_name(invocation.subject->workload.name, invocation.arguments), report_axes(),
                            objective_names, invocation.text);
    }

    void executed(Outcome& outcome) override {
        if (!failure_) failure_ = outcome.failure;
        workload_files_ = std::move(outcome.files);
    }

    void prepare(SweepPoint& point) const override {
        if (has_columns_ && !front_) point.rows = format_rows(point.number, *point.result);
    }

    void receive(SweepPoint& point) override {
        if (point.status == SweepPoint::Status::invalid) return list_invalid(point);
        if (point.result) {
            if (!has_columns_) start_outputs(*point.result);
            ++timed_;
            inert_.see(*invocation_.subject, *point.result);
        }
        if (point.status == SweepPoint::Status::out_of_bounds) {
            ++out_of_bounds_;
            return;
        }
        ++kept_;
        if (report_) report_->add(space_.coordinates(point.number), *point.result);
        if (front_)
            front_->add(point.number, *point.result);
        else
            write_rows(point.number, *point.result, std::move(point.rows));
    }

    bool prints_rows() const override {
        return !front_ && (wants_table() || outputs_.take_standard_output()) && isatty(STDOUT_FILENO) != 0;
    }

    /// Someone who watches a slow sweep gets its rows as they come, at the price of a repeated heading or two.
    void flush() override {
        if (table_ && prints_rows() && std::chrono::steady_clock::now() > start_ + std::chrono::milliseconds(500))
            standard_output_.write(table_->release());
        standard_output_.flush();
    }

    void finish() {
        if (kept_ + out_of_bounds_ == 0 && !invocation_.given("shard"))
            throw InputError("no point of the sweep could be timed");
        if (front_) write_front();

        if (table_) standard_output_.write(table_->finish());
        if (report_) outputs_.write("report", report_->page());
        outputs_.flush();
        inert_.warn(invocation_.catalogue);
        if (failure_) throw ProgramFault(*failure_);
        outputs_.commit(workload_files_);
        say(invocation_.catalogue, tally());
    }

private:
    bool wants_table() const { return !outputs_.take_standard_output() && !wants_csv_ && !wants_steps_csv_; }

    std::vector<SweepAxis> report_axes() const {
        std::vector<SweepAxis> axes;
        for (const auto& axis : space_.axes())
            axes.push_back(
                {axis.key, axis.values.size(), [&axis](std::uint64_t index) { return axis.values[index]; }});
        return axes;
    }

    /// The columns follow from the first result.
    void start_outputs(const Result& sample) {
        columns_.emplace(space_.keys(), sample, space_.sample_machines());
        has_columns_ = true;
        outputs_.write("csv", point_csv_header(*columns_));
        outputs_.write("steps-csv", step_csv_header(*columns_));
        if (wants_table()) table_.emplace(*columns_, extra_columns_, sample.unit);
    }

    /// A point's text for --csv, --steps-csv and --json, in that order.
    std::vector<std::string> format_rows(std::uint64_t point, const Result& result) const {
        std::vector<std::string> rows(3);
        const auto values = space_.values(point);
        if (wants_csv_) rows[0] = point_csv_row(*columns_, values, result);
        if (wants_steps_csv_) rows[1] = step_csv_rows(values, result);
        if (wants_json_) {
            const Arguments arguments = space_.arguments(point);
            rows[2] = to_json(result, &arguments, JsonLayout::one_line);
        }
        return rows;
    }

    void write_rows(std::uint64_t point, const Result& result, std::vector<std::string> rows) {
        if (rows.empty()) rows = format_rows(point, result);
        outputs_.write("csv", rows[0]);
        outputs_.write("steps-csv", rows[1]);
        standard_output_.write(table_ ? table_->add(space_.values(point), result) : rows[2]);
    }

    void write_front() {
        for (const auto& [point, result] : front_->points()) {
            write_rows(point, result, {});
            if (report_) report_->add_to_front(space_.coordinates(point), result);
        }
    }

    void list_invalid(const SweepPoint& point) {
        if (++invalid_ > most_invalid_points_listed) return;
        standard_output_.flush();
        say(invocation_.catalogue,
            fmt::format("left out {}: {}", space_.describe(point.number), point.why_invalid));
    }

    std::string tally() const {
        std::string text = counted(timed_, "point") + " timed";
        if (invocation_.given("where"))
            text += fmt::format(", {} of {} within the bounds", with_commas(kept_),
                                with_commas(kept_ + out_of_bounds_));
        if (front_) text += fmt::format(", {} unbeaten", with_commas(front_->points().size()));
        if (invalid_ != 0) text += fmt::format(", {} left out", with_commas(invalid_));
        if (invalid_ > most_invalid_points_listed)
            text += fmt::format(" (the first {} are listed)", most_invalid_points_listed);
        return text;
    }

    const Invocation& invocation_;
    const Space& space_;
    const bool wants_csv_ = invocation_.given("csv");
    const bool wants_steps_csv_ = invocation_.given("steps-csv");
    const bool wants_json_ = invocation_.given("json");
    Outputs outputs_;
    OutputFile standard_output_{"-"};
    InertSettings inert_;
    std::vector<std::string> extra_columns_;
    std::optional<ParetoFront> front_;
    std::optional<SweepReport> report_;
    std::optional<Columns> columns_;
    std::atomic<bool> has_columns_ = false;  ///< tells the threads in `prepare` that `columns_` is settled
    std::optional<SweepTable> table_;
    std::optional<std::string> failure_;
    std::vector<OutputFile> workload_files_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::uint64_t timed_ = 0, kept_ = 0, out_of_bounds_ = 0, invalid_ = 0;
};

}  // namespace

int sweep_command(const Invocation& invocation) {
    InertSettings inert;
    const Space space = chosen_space(invocation, inert);
    SweepOptions options;
    if (invocation.given("shard")) options.shard = read_shard(invocation.options.text("shard"));
    options.finds_causes = invocation.given("json");
    options.baseline = chosen_baseline(invocation);

    std::vector<Objective> objectives;
    if (invocation.given("pareto")) objectives = read_objectives(invocation.options.text("pareto"));
    std::vector<Quantity> named;
    named.reserve(objectives.size());
    for (const auto& objective : objectives) named.push_back(objective.quantity);
    for (const auto& text : invocation.all("where"))
        named.push_back(options.where.emplace_back(read_bound(text)).quantity);
    options.method = chosen_method(invocation, values_wanted(invocation, space, named), space.sample_machines(),
                                   options.baseline);

    SweepWriter writer(invocation, space, objectives, named, std::move(inert));
    sweep(*invocation.subject, space, options, writer);
    writer.finish();
    return 0;
}

}  // namespace spansim
