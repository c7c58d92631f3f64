#include "sim/report/csv.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

class Row {
public:
    void add(std::monostate) { cells_.push_back(','); }
    void add(bool value) { add(std::string_view(value ? "true" : "false")); }

    /// The shortest digits that read back as the same number.
    template <class Number>
    requires std::is_arithmetic_v<Number>
    void add(Number number) { fmt::format_to(fmt::appender(cells_), FMT_COMPILE("{},"), number); }

    void add(const std::vector<double>& list) { list.empty() ? add(std::monostate{}) : add(list.back()); }

    void add(std::string_view text) {
        const bool formula =
            (trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0) && !parse_number(text);
        const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
        if (quoted) cells_.push_back('"');
        if (formula) cells_.push_back('\'');
        for (const char c : text) {
            if (c == '"') cells_.push_back('"');
            cells_.push_back(c);
        }
        if (quoted) cells_.push_back('"');
        cells_.push_back(',');
    }

    template <class Variant>
    void add_held(const Variant& variant) {
        std::visit([&](const auto& value) { this->add(value); }, variant);
    }

    /// Every row starts with the cores and the varied keys.
    template <class First>
    void start(First cores, std::span<const std::string> varied) {
        add(cores);
        for (const std::string_view text : varied) add(text);
    }

    void end() { cells_[cells_.size() - 1] = '\n'; }
    std::string text() const { return fmt::to_string(cells_); }

private:
    fmt::memory_buffer cells_;
};

constexpr std::string_view cores_key = "cores";

}  // namespace

Columns::Columns(std::vector<std::string> varied_keys, Result sample, std::span<const Machine> machines)
    : keys(std::move(varied_keys)) {
    for (const auto& figure : spansim::figures()) {
        const auto has_figure = [&](const Machine& machine) {
            sample.machine = machine;
            // A machine with a limit on its memory may have off-chip traffic, though the sample has none.
            sample.offchip.bytes = machine.memory.size != 0 && sample.footprint != 0 ? 1 : 0;
            return as_number(figure.value(sample)).has_value();
        };
        if (std::ranges::any_of(machines, has_figure)) figures.push_back(&figure);
    }
    for (const auto& figure : sample.results) results.push_back(figure.name);
}

std::string point_csv_header(const Columns& columns) {
    Row row;
    row.start(cores_key, columns.keys);
    for (const auto* figure : columns.figures) row.add(figure->name);
    for (const auto& name : columns.results) {
        const bool taken =
            name == cores_key || find_figure(name) != nullptr || std::ranges::count(columns.keys, name) != 0;
        row.add(taken ? "results." + name : name);
    }
    row.end();
    return row.text();
}

std::string point_csv_row(const Columns& columns, std::span<const std::string> values, const Result& result) {
    Row row;
    row.start(result.machine.cores, values);
    for (const auto* figure : columns.figures) row.add_held(figure->value(result));
    for (const auto& name : columns.results) {
        const auto found = std::ranges::find(result.results, name, &Figure::name);
        found != result.results.end() ? row.add_held(found->value) : row.add(std::monostate{});
    }
    row.end();
    return row.text();
}

std::string step_csv_header(const Columns& columns) {
    Row row;
    row.start(cores_key, columns.keys);
    for (const auto name : words("step phase group instances t1 tp speedup estimated busy memory scheduler idle"))
        row.add(name);
    for (const auto& entry : op_table) row.add(entry.name);
    for (const auto name : words("tp_share memory_conflict memory_offchip misses offchip_bytes")) row.add(name);
    row.end();
    return row.text();
}

std::string step_csv_rows(std::span<const std::string> values, const Result& result) {
    Row row;
    for (const auto& step : result.steps) {
        row.start(result.machine.cores, values);
        row.add(step.step.name);
        row.add(step_phase(step.step));
        row.add(step.step.group);
        for (const auto count : {step.instances, step.t1, step.tp}) row.add(count);
        row.add(speedup(step, result.machine.cores));
        row.add(result.estimated);
        for (const auto count : {step.cycles.busy(), step.cycles.memory, step.cycles.scheduler, step.cycles.idle()})
            row.add(count);
        for (const auto count : step.ops.values) row.add(count);
        row.add(tp_share(step, result.machine.cores));
        for (const auto count :
             {step.cycles.conflict(), step.cycles.offchip, step.offchip.misses, step.offchip.bytes})
            row.add(count);
        row.end();
    }
    return row.text();
}

}  // namespace spansim
