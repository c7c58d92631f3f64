#include <fmt/format.h>

#include "tests/workloads/graph/graph_files.hpp"

using namespace spansim;

namespace {

Recording recorded(std::string_view text) { return test::recording_of(graph_file::read_dot, text); }
std::string read(std::string_view text) { return test::sketch(recorded(text)); }
std::string refusal(std::string_view text) { return test::refusal_of(graph_file::read_dot, text); }

}  // namespace

TEST_CASE("DOT in daggen's manner keeps the order of its declarations") {
    CHECK(
        read("// generated\n// with a command\ndigraph G {\n"
             "  1 [size=\"1429365916024\", alpha=\"0.10\"]\n  1 -> 10 [size =\"8388608\"]\n  1 -> 2 [size =\"1\"]\n"
             "  2 [size=\"7\", alpha=\"0.02\"]\n  10 [size=\"9\", alpha=\"0.02\"]\n}\n") ==
        "1:1429365916024 2:7<1 10:9<1");
}

TEST_CASE("DOT in SimGrid's manner has exponents, fractions, and an entry and exit that are not declared") {
    CHECK(read("digraph G {\n p [size=\"3e9\" category=\"x\"];\n q [size=\"10.6\"];\n"
               " root->p [size=\"1e3\"];\n p->q [size=\"-1.\"];\n q->end;\n}\n") ==
          "p:3000000000<root q:11<p root:0 end:0<q");
}

TEST_CASE("DOT's own syntax is understood") {
    CHECK(read("digraph { node [size=2]; z -> {y x} -> w }") == "z:2 y:2<z x:2<z w:2<x<y");
    CHECK(read("digraph { node [size=2]; {rank=same; b; a} subgraph { c -> a } {b a} -> d }") ==
          "b:2 a:2<c c:2 d:2<a<b");
    CHECK(read("digraph { é [size=1e9; color=red]; 2a [size=.6]; é->2a }") == "é:1000000000 2a:1<é");
    CHECK(read("\xEF\xBB\xBFstrict DiGraph a {\r\n/* a -> b\r\n*/ b [Size=1] // a\r\n# a\r\nsubgraph cluster_1 { "
               "label=a; "
               "c [size=2, label=<<b>x</b>>]; a [size=3]; b:s -> a:n }\r\n}") == "b:1 c:2 a:3<b");
    CHECK(read(R"(digraph { "é \"x\" [" [size=9007199254740993]; a [size=1, label="] {"] })") ==
          "é \"x\" [:9007199254740993 a:1");
}

TEST_CASE("DOT attributes give instances, settings and stages") {
    const Recording recording = recorded(R"(digraph {
        a [size=5, instances=3, priority=-2, grain=4, policy=static]; b [size=5, instances=0]; c [sizes="5 2*8 8"]
        d [size=1]; e [size=1, stage=2, runs=7] })");
    CHECK(test::sketch(recording) == "a:5x3 b c:5:8x3 d:1");
    CHECK(recording.graphs[0].task(0) == TaskRecord{0, -2, 4, Policy::static_blocks, true});
    CHECK_FALSE(recording.graphs[0].task(3).duplicable);
    REQUIRE(recording.sequence.size() == 2);
    CHECK(recording.sequence[1].times == 7);
}

TEST_CASE("a bad DOT file is refused with its line") {
    const std::pair<const char*, const char*> cases[] = {
        {"a [size=1]\nb [size=-4]\n}", "g:3: node 'b' has size '-4'; expected a cost from 0"},
        {"a [size=\"nan\"]\n}", "g:2: node 'a' has size 'nan'"},
        {"a [size=\"1e19\"]\n}", "g:2: node 'a' has size '1e19'"},
        {"a [size=1]\n/*\n*/ typo -> a\n}", "g:4: node 'typo' is an unknown task"},
        {"a [size=1]\nb [size=1]\nc [size=1]\na -> b -> c -> b\n}", "g:3: found the cycle 'b' -> 'c' -> 'b'"},
        {"a [size=1,000]\n}", "g:2: found '000'; expected an attribute's name"},
        {"a [size=1, instances=2.5]\n}", "g:2: node 'a' has instances '2.5'; expected a whole number"},
        {"a [size=1, policy=fifo]\n}", "g:2: node 'a' has policy 'fifo'"},
        {"a [sizes=\"2*\"]\n}", "g:2: node 'a' has '2*' in its sizes"},
        {"a [sizes=\"1 2\", instances=3]\n}", "g:2: node 'a' has instances '3'; expected 2"},
        {"a [size=1, runs=2]\nb [size=1]\n}", "g:3: node 'b' has runs 1; expected 2"},
        {"a [size=1]\nb [size=1, stage=2]\na -> b }", "g:3: node 'b' has an edge from 'a' in another stage"},
        {"node [size=1]\n{a -> b} -> c }", "g:3: found an edge to or from a subgraph"},
        {"node [size=1]\nsubgraph s {a} -> c }", "g:3: found an edge to or from a subgraph"},
        {"a [size=1]\nb [size=]\nc [size=1]\n}", "g:3: not DOT"},
        {"a [size=1]\nb [size=1]\n", "g:3: not DOT"},
        {"}", "g:1: found no nodes"}};
    for (const auto& [body, message] : cases) CHECK_CONTAINS(refusal(std::string("digraph {\n") + body), message);
    CHECK_CONTAINS(refusal("\ngraph { a -- b }"), "g:2: found an undirected graph");
    CHECK_CONTAINS(refusal(""), "g:1: not DOT");
}

TEST_CASE("DOT that would exhaust the stack or the memory is refused first") {
    CHECK_CONTAINS(refusal("digraph " + std::string(10'000, '{')), "g:1: past the limits for DOT");
    std::string list;
    for (int node = 0; node < 1500; ++node) list += fmt::format("n{} ", node);
    CHECK_CONTAINS(refusal(fmt::format("digraph {{ {{{0}}} -> {{{0}}} }}", list)), "g:1: past the limits for DOT");
    const std::string large(2'000'000, 'x');
    for (const std::string& body :
         {fmt::format("node [label={}]; {}", large, list), fmt::format("a -> {{{}}} [label={}]", list, large)})
        CHECK_CONTAINS(refusal("digraph {" + body + "}"), "g:1: past the limit for DOT of 2 GiB");
}
