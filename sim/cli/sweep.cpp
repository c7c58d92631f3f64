#include "sim/study/sweep/sweep.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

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

constexpr std::uint64_t most_listed = 100;

Space chosen_space(const Invocation& invocation) {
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
    for (const auto& name : names) machines.push_back(configured_machine(invocation, name));
    Space space(invocation.arguments, std::move(machines), names, varied);
    for (const Setting* setting : settings_given(invocation))
        if (std::ranges::count(space.axes(), setting, &Axis::setting) != 0)
            throw InputError(fmt::format("{} is both set by --set and varied; drop one", setting->key));
    return space;
}

/// Values are computed only for a user who shows an interest in what they give.
Values values_wanted(const Invocation& invocation, const Space& space, const std::vector<Objective>& objectives) {
    if (invocation.given("results") && invocation.given("timing-only"))
        throw InputError("--results needs the values that --timing-only leaves out; drop one");
    bool wanted = invocation.given("results") || std::ranges::any_of(objectives, &Objective::is_workload_result);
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

std::vector<const Setting*> settings_named(const Invocation& invocation, const Space& space) {
    auto named = settings_given(invocation);
    for (const auto& axis : space.axes())
        if (axis.setting != nullptr) named.push_back(axis.setting);
    return named;
}

/// Sends each point to the outputs that the command asks for.
class SweepWriter : public SweepObserver {
public:
    SweepWriter(const Invocation& invocation, const Space& space, const std::vector<Objective>& objectives)
        : invocation_(invocation),
          space_(space),
          outputs_(invocation),
          inert_(settings_named(invocation, space)),
          json_(invocation.given("json")) {
        for (const auto& objective : objectives) objective_names_.push_back(objective.name);
        if (!objectives.empty()) front_.emplace(objectives);
        if (invocation.given("report")) report_.emplace(report_axes(), objective_names_, invocation.text);
    }

    void executed(Experiment& experiment) override {
        Outcome& outcome = experiment.outcome();
        if (!failure_) failure_ = outcome.failure;
        workload_files_ = std::move(outcome.files);
    }

    void timed(std::uint64_t point, const Result& result) override {
        ++timed_;
        inert_.see(result.machine);
        if (report_) report_->add(space_.coordinates(point), result);
        front_ ? front_->add(point, result) : write_row(point, result);
    }

    void left_out(std::uint64_t point, const std::string& reason) override {
        if (++left_out_ > most_listed) return;
        standard_output_.flush();
        say(invocation_.catalogue, fmt::format("left out {}: {}", space_.describe(point), reason));
    }

    bool prints_rows() const override {
        return !front_ && (wants_table() || outputs_.take_standard_output()) && isatty(STDOUT_FILENO) != 0;
    }

    void pause() override { standard_output_.flush(); }

    void finish() {
        if (timed_ == 0 && !invocation_.given("shard")) throw InputError("no point of the sweep could be timed");
        if (front_) write_front();

        if (table_) standard_output_.write(table_->footer());
        if (report_) outputs_.file("report")->write(report_->page());
        outputs_.flush();
        inert_.warn(invocation_);
        if (failure_) throw ProgramFault(*failure_);
        outputs_.commit(workload_files_);
        say(invocation_.catalogue, tally());
    }

private:
    bool wants_table() const {
        return !outputs_.take_standard_output() && !invocation_.given("csv") && !invocation_.given("steps-csv");
    }

    std::vector<SweepAxis> report_axes() const {
        std::vector<SweepAxis> axes;
        for (const auto& axis : space_.axes())
            axes.push_back(
                {axis.key, axis.values.size(), [&axis](std::uint64_t index) { return axis.values[index]; }});
        return axes;
    }

    void start(const Result& sample) {
        const auto machines = space_.sample_machines();
        columns_.emplace(space_.keys(), sample, machines);
        outputs_.write_csv_headers(*columns_);
        if (!wants_table()) return;

        std::vector<std::string> widest;
        for (const auto& axis : space_.axes())
            if (axis.kind != Axis::Kind::cores)
                widest.push_back(std::ranges::max(axis.values.samples(), {}, &std::string::size));
        auto wanted = objective_names_;
        if (std::ranges::any_of(machines, [](const Machine& machine) { return machine.memory.size != 0; }))
            wanted.emplace_back("fits");
        table_.emplace(*columns_, wanted, std::ranges::any_of(machines, is_banked), std::move(widest));
    }

    void write_row(std::uint64_t point, const Result& result) {
        if (!columns_) start(result);
        const auto values = space_.values(point);
        outputs_.write_csv_rows(*columns_, values, result);
        if (table_) standard_output_.write(table_->row(values, result));
        if (json_) {
            const Arguments arguments = space_.arguments(point);
            standard_output_.write(to_json(result, &arguments, JsonLayout::one_line));
        }
    }

    void write_front() {
        for (const auto& [point, result] : front_->points()) {
            write_row(point, result);
            if (report_) report_->add_to_front(space_.coordinates(point), result);
        }
    }

    std::string tally() const {
        std::string text = counted(timed_, "point") + " timed";
        if (front_) text += fmt::format(", {} unbeaten", with_commas(front_->points().size()));
        if (left_out_ != 0) text += fmt::format(", {} left out", with_commas(left_out_));
        if (left_out_ > most_listed) text += fmt::format(" (the first {} are listed)", most_listed);
        return text;
    }

    const Invocation& invocation_;
    const Space& space_;
    Outputs outputs_;
    OutputFile standard_output_{"-"};
    InertSettings inert_;
    bool json_;
    std::vector<std::string> objective_names_;
    std::optional<ParetoFront> front_;
    std::optional<SweepReport> report_;
    std::optional<Columns> columns_;
    std::optional<SweepTable> table_;
    std::optional<std::string> failure_;
    std::vector<OutputFile> workload_files_;
    std::uint64_t timed_ = 0;
    std::uint64_t left_out_ = 0;
};

}  // namespace

int sweep_command(const Invocation& invocation) {
    const Space space = chosen_space(invocation);
    const Shard shard = invocation.given("shard") ? read_shard(invocation.options.text("shard")) : Shard{};
    const auto objectives =
        invocation.given("pareto") ? read_objectives(invocation.options.text("pareto")) : std::vector<Objective>{};
    const Method method = chosen_method(invocation, values_wanted(invocation, space, objectives),
                                        std::ranges::any_of(space.sample_machines(), is_banked));
    SweepWriter writer(invocation, space, objectives);
    sweep(*invocation.subject, space, method, shard, writer);
    writer.finish();
    return 0;
}

}  // namespace spansim
