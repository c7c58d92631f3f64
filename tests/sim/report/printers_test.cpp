#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/table.hpp"
#include "sim/report/table_sweep.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

/// Adds a step of `tp` cycles, in which one of two cores loses `lost` cycles to `cause`.
void add_step(Result& result, Step step, Cycles tp, Cycles CycleAccount::*cause = &CycleAccount::too_few,
              Cycles lost = 0) {
    StepResult& added = result.steps.emplace_back();
    added.step = std::move(step);
    added.instances = 2;
    added.t1 = 2 * tp - lost;
    added.tp = tp;
    for (CycleAccount* account : {&added.cycles, &result.cycles}) {
        account->issuing += added.t1;
        account->*cause += lost;
    }
    result.machine.cores = 2;
    result.t1 += added.t1;
    result.tp += tp;
}

Step named(std::string name) { return {std::move(name), Phase::none, ""}; }

/// The words of the first line that starts with `start`, joined by single spaces.
std::string row_of(const std::string& table, const std::string& start) {
    std::string row;
    for (const auto line : split(table, "\n"))
        if (row.empty() && line.starts_with(start))
            for (const auto word : words(line)) row += (row.empty() ? "" : " ") + std::string(word);
    return row;
}

}  // namespace

TEST_CASE("whole numbers print in full, and digests not at all") {
    Result result;
    add_step(result, named("a"), 100);
    result.results = {{"count", std::int64_t{71'099'393}},
                      {"sum", -71'099'393.0},
                      {"mean", 0.123456789},
                      {"labels_digest", std::int64_t{7}}};
    const std::string table = to_table(result);
    CHECK(row_of(table, "count") == "count 71,099,393");
    CHECK(row_of(table, "sum") == "sum -71,099,393");
    CHECK(row_of(table, "mean") == "mean 0.123457");
    SweepTable sweep(Columns({}, result, {&result.machine, 1}), {}, "");
    sweep.add({}, result);
    const std::string rows = sweep.finish();
    CHECK_CONTAINS(rows, "71,099,393  -71,099,393  0.123457\n");
    CHECK_FALSE(test::contains(table + rows, "digest"));
}

TEST_CASE("a sweep's table stays aligned when a later row is wider") {
    Result narrow, wide;
    add_step(narrow, named("a"), 1);
    add_step(wide, named("a"), 1'000'000'000'000);
    SweepTable table(Columns({"key"}, narrow, {&narrow.machine, 1}), {}, "");
    std::string text = table.add(std::vector<std::string>{"1"}, narrow);
    text += table.add(std::vector<std::string>{"a long value"}, wide);
    text += table.release();
    text += table.add(std::vector<std::string>{"2"}, narrow);
    text += table.finish();
    const auto lines = split(text, "\n");
    CHECK(lines.at(2).starts_with("a long value"));
    for (const std::size_t row : {1, 2, 3}) CHECK(lines.at(row).size() == lines.at(0).size());
}

TEST_CASE("a sweep's table gains a column, and a new heading, when a later row needs it") {
    Result plain;
    add_step(plain, named("a"), 100);
    plain.work = plain.t1;
    Result held = plain;
    held.work = 50;
    SweepTable table(Columns({}, plain, {&plain.machine, 1}), {}, "");
    table.add({}, plain);
    CHECK(row_of(table.release(), "cores") == "cores TP T1 Speed-up Efficiency");
    table.add({}, plain);
    table.add({}, held);
    const std::string block = table.finish();
    CHECK(row_of(block, "cores") == "cores TP T1 Speed-up Efficiency Work / TP");
    CHECK_CONTAINS(block, "100.0%       2.00\n");
    CHECK_CONTAINS(block, "100.0%       0.50\n");
}

TEST_CASE("the table totals steps by phase and group") {
    Result result;
    add_step(result, {"a", Phase::forward, "products"}, 100);
    add_step(result, {"b", Phase::forward, ""}, 100, &CycleAccount::too_few, 100);
    add_step(result, {"c", Phase::backward, "products"}, 350);
    const std::string table = to_table(result);
    CHECK(row_of(table, "forward") == "forward 4 300 30.0% 200 36.4% 1.50");
    CHECK(row_of(table, "backward") == "backward 2 700 70.0% 350 63.6% 2.00");
    CHECK(row_of(table, "products") == "products 4 900 90.0% 450 81.8% 2.00");
    CHECK(row_of(table, "update").empty());
}

TEST_CASE("a table of many steps keeps the largest and sums the rest") {
    Result result;
    for (int i = 0; i < 500; ++i) add_step(result, named("s" + std::to_string(i)), i == 400 ? 1000 : 1);
    const std::string table = to_table(result);
    CHECK(std::ranges::count(table, '\n') < 80);
    CHECK_CONTAINS(row_of(table, "s400"), "2,000");
    CHECK_CONTAINS(row_of(table, "(441 other steps"), "882 882");
    CHECK(std::ranges::count(to_table(result, 500), '\n') > 500);
}

TEST_CASE("the table marks estimates and lists hot spots") {
    Result result;
    add_step(result, named("a"), 100, &CycleAccount::memory, 50);
    result.machine.memory.banks = 4;
    result.hot_arrays = {{"weights", 70, 50}};
    CHECK(row_of(to_table(result), "weights") == "weights 70 50");
    CHECK(row_of(to_table(result), "a ") == "a 2 150 100.0% 100 100.0% 1.50 25.0%");
    result.estimated = true;
    CHECK(row_of(to_table(result), "TP") == "TP ~100 cycles");
    CHECK(row_of(to_table(result), "T1") == "T1 150 cycles");
    CHECK_CONTAINS(to_table(result), "estimated stalls");
    result.tp_error = 0.0123;
    CHECK(row_of(to_table(result), "TP") == "TP ~100 cycles (within 1.3%)");
}

TEST_CASE("users' names stay text") {
    const auto cell = [](const std::string& name) {
        Result result;
        add_step(result, named(name), 1);
        const std::string row = step_csv_rows({}, result);
        return row.substr(2, row.find(",,,") - 2);
    };
    CHECK(cell("=1+1") == "'=1+1");
    CHECK(cell(" @SUM(A1)") == "' @SUM(A1)");
    CHECK(cell("-2+3") == "'-2+3");
    CHECK(cell("-2") == "-2");
    CHECK(cell("+a,\"b\"\n") == "\"'+a,\"\"b\"\"\n\"");
    CHECK(cell("a;=1") == "\"a;=1\"");

    Result result;
    add_step(result, named("\033[2J\"\xff"), 1);
    CHECK_FALSE(test::contains(to_table(result), "\033"));
    CHECK_CONTAINS(to_json(result), "\"\\u001b[2J\\\"\xEF\xBF\xBD\"");
}
