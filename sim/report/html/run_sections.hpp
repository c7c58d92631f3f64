#pragma once

// The sections of a run's report. Each starts with its heading, and adds nothing where the run has nothing to show.

#include "sim/report/html/account.hpp"
#include "sim/report/html/bars.hpp"
#include "sim/report/html/page.hpp"
#include "sim/study/run_details.hpp"

namespace spansim {

/// Cumulative T1 and TP, each step's share and speed-up, and the totals by phase and by group.
void add_step_sections(Page& page, const Result& result);

/// What the run would gain without each cause, and where the P x TP core-cycles went.
void add_cause_section(Page& page, const Result& result);

/// Stalls and off-chip traffic by step and by array, the roofline, and the hottest banks.
void add_memory_section(Page& page, const Result& result);

/// Busy cores over time, who ran what when, the task graph and its critical path.
void add_schedule_sections(Page& page, const Result& result, const RunDetails& details);

/// Speed-up against the cores, the instruction mix, and the effect of each latency.
void add_machine_sections(Page& page, const Result& result, const RunDetails& details);

/// Steps as the rows of a chart, in their own order. Of more than `most_rows`, only the costliest stay, to fill
/// half that many, and the rest share the last row. `kind` is the word for one of them.
std::vector<StepResult> chart_rows(std::span<const StepResult> steps, std::string_view kind, std::uint64_t cores,
                                   std::size_t most_rows);

/// For each row, a bar with a segment for each of `parts` that the run has. Its text is its share of all
/// core-cycles.
BarChart account_chart(const Result& result, std::span<const StepResult> rows, std::span<const AccountPart> parts);

}  // namespace spansim
