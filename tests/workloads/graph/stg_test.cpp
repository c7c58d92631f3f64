#include <fmt/format.h>

#include "tests/workloads/graph/graph_files.hpp"

using namespace spansim;

namespace {

std::string read_stg(std::string_view text) { return test::sketch(test::recording_of(graph_file::read_stg, text)); }
std::string stg_refusal(std::string_view text) { return test::refusal_of(graph_file::read_stg, text); }

/// Tasks 1 to `length`, each after the next, so that the search for a cycle has to walk them all.
std::string backward_chain(int length, int predecessor_of_last) {
    std::string text = fmt::format("{}\n0 0 0\n", length);
    for (int id = 1; id <= length; ++id)
        text += fmt::format("{} 1 1 {}\n", id, id < length ? id + 1 : predecessor_of_last);
    return text + fmt::format("{} 0 1 1\n", length + 1);
}

}  // namespace

TEST_CASE("an STG file reads the same however it was saved") {
    for (const auto* text : {"2\n0 0 0\n1 5 1 0\n2 70000 2 0 1\n3 0 1 2\n",
                             "\xEF\xBB\xBF  2 \r\n\r\n0\t0\t0\r\n1 5 1 0  \r\n2 70000 2 0 1\r\n3 0 1 2",
                             "2\r0 0 0 # entry\r1 5 1 0\r2 70000 2 0 1\r3 0 1 2\r",
                             "# title\n2\n0 0 0\n1 5 1 0#first\n2 70000 2\n 0\n 1\n3 0 1 2\n# CP Length : 9\n"})
        CHECK(read_stg(text) == "0:0 1:5<0 2:70000<0<1 3:0<2");
}

TEST_CASE("an STG predecessor may come later in the file") {
    CHECK(read_stg("2\n0 0 0\n1 5 1 2\n2 7 1 0\n3 0 1 1\n") == "0:0 1:5<2 2:7<0 3:0<1");
}

TEST_CASE("an STG file may count its entry and exit, but may not be cut short") {
    CHECK(read_stg("4\n0 0 0\n1 30 1 0\n2 50 1 0\n3 0 2 1 2\n# end\n") == "0:0 1:30<0 2:50<0 3:0<1<2");
    for (const char* text :
         {"4\n0 0 0\n1 30 1 0\n2 50 1 0\n3 7 2 1 2\n", "4\n0 0 0\n1 30 1 5\n2 50 1 0\n3 0 2 1 2\n"})
        CHECK_CONTAINS(stg_refusal(text), "found the end of the file; expected the record of task 4");
}

TEST_CASE("an STG cost may have any number of digits") {
    for (Cycles cost = 9; cost < 1'000'000'000'000'000'000; cost = cost * 10 + (cost + 7) % 10)
        CHECK(read_stg(fmt::format("0\n0 {} 0\n1 0 1 0\n", cost)) == fmt::format("0:{} 1:0<0", cost));
}

TEST_CASE("a bad STG file is refused with its line") {
    const std::pair<const char*, const char*> cases[] = {
        {"", "g:1: found the end of the file; expected the number of tasks"},
        {"5000001\n", "g:1: found '5000001'; expected the number of tasks, from 0 to 5,000,000"},
        {"0 0 0\n1 5 1 0\n", "g:1: found '0'; expected the number of tasks on a line of its own"},
        {"1\r\n0 0 0\r\n\r\n1 -5 1 0\r\n2 0 1 1\r\n", "g:4: found '-5'; expected the cost of task 1"},
        {"1\n0 0 0\n1 2.5 1 0\n2 0 1 1\n", "g:3: found '2.5'; expected the cost of task 1"},
        {"1\n0 0 0\n1 9223372036854775808 0\n2 0 1 1\n", "g:3: found '9223372036854775808'"},
        {"1\n0 0 0\n1 5 1 3\n2 0 1 1\n",
         "g:3: found '3'; expected a predecessor of task 1, one of the tasks 0 to 2"},
        {"1\n0 0 0\n1 5 2 0\n2 0 1 1\n", "g:3: task 1 states 2 predecessors but lists another number"},
        {"1\n0 0 0\n1 5 1\n0 9\n2 0 1 1\n", "with no communication costs"},
        {"1\n0 0 0\n1 5 99999999999 0\n", "g:3: found '99999999999'; expected how many predecessors"},
        {"1\n0 0 0\n0 5 0\n2 0 1 1\n", "g:3: found '0'; expected the record of task 1"},
        {"1\n0 0 0\n1 5 1 0\n\n", "g:3: found the end of the file; expected the record of task 2"},
        {"0\n0 0 0\n1 0 1 0\n2 0 1 1\n", "g:4: found '2'; expected the end of the file"},
        {"1\n0 0 0\n1 5 1 1\n2 0 1 1\n", "g:3: found the cycle '1' -> '1';"},
        {"4\n0 0 0\n1 1 1 3\n2 1 2 0 4\n3 1 1 2\n4 1 1 3\n5 0 1 4\n",
         "g:4: found the cycle '2' -> '3' -> '4' -> '2';"}};
    for (const auto& [text, message] : cases) CHECK_CONTAINS(stg_refusal(text), message);
}

TEST_CASE("a long chain is searched without recursion, and makes one step") {
    const Recording recording = test::recording_of(graph_file::read_stg, backward_chain(300'000, 0));
    CHECK(recording.steps.size() == 1);
    CHECK(recording.profiles.size() == 2);
    CHECK(recording.graphs.at(0).names.at(299'999) == "299999");
    CHECK_CONTAINS(stg_refusal(backward_chain(300'000, 1)), "'299994' -> (299,992 more) -> '1';");
}
