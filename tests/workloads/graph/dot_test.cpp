#include <fmt/format.h>

#include "tests/workloads/graph/graph_files.hpp"

using namespace spansim;

namespace {

Recording recorded(std::string_view text) { return test::recording_of(graph_file::read_dot, text); }
std::string read(std::string_view text) { return test::sketch(recorded(text)); }
std::string dot_refusal(std::string_view text) { return test::refusal_of(graph_file::read_dot, text); }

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
    CHECK(read("digraph { node [size=2]; z -> {y x} -> w }") == "z:2 y:2<z x:2<z w:2<y<x");
    CHECK(read("digraph { node [size=2]; {rank=same; b; a} subgraph { c -> a } {b a} -> d }") ==
          "b:2 a:2<c c:2 d:2<b<a");
    CHECK(read("digraph { é [size=1e9; color=red]; 2a [size=1.]; é->2a }") == "é:1000000000 2a:1<é");
    CHECK(read("\xEF\xBB\xBFstrict DiGraph a {\r\n/* a -> b\r\n*/ b [Size=1] // a\r\n# a\r\nsubgraph cluster_1 { "
               "label=a; "
               "c [size=2, label=<<b>x</b>>]; a [size=3]; b:s -> a:n }\r\n}") == "b:1 c:2 a:3<b");
    CHECK(read(R"(digraph { "é \"x\" [" [size=9007199254740993]; a [size=1, label="] {"] })") ==
          "é \"x\" [:9007199254740993 a:1");
}

TEST_CASE("DOT's lists and subgraphs mean what they do in Graphviz") {
    CHECK(read("digraph { node [size=1]; a -> {b, c}; b, c -> d; e, f [size=2] };") ==
          "a:1 b:1<a c:1<a d:1<b<c e:2 f:2");
    CHECK(read("digraph { node [size=1]; {a -> b} -> c; subgraph s {d}; c -> subgraph s {e} }") ==
          "a:1 b:1<a c:1<a<b d:1<c e:1<c");
    CHECK(read("digraph { subgraph p { subgraph s { node [size=7]; a } } node [size=2]; subgraph q { subgraph s "
               "{b} } }") == "a:7 b:2");
    CHECK(read("strict digraph { node [size=1]; a -> b; a -> b }") == "a:1 b:1<a");
    CHECK(read("digraph { \"a\" + \"b\" [size=1]; \"%c\" [size=\"1\\\r\n2\"]; ab -> \"%c\" }") == "ab:1 %c:12<ab");
}

TEST_CASE("DOT in SimGrid's manner puts root before every task and end after") {
    CHECK(read("digraph { a [size=1]; b [size=2]; root [size=3]; end [size=4]; a -> end }") ==
          "a:1<root b:2<root root:3 end:4<a<b");
    CHECK(read("digraph { node [size=1]; a -> root; end -> b; c }") == "a:1 root:1<a end:1 b:1<end c:1");
    CHECK(read("digraph spansim { node [size=1]; root; end }") == "root:1 end:1");
}

TEST_CASE("DOT costs with fractions keep their ratios") {
    CHECK(read("digraph { a [size=0.4]; b [size=2]; c [sizes=\"2*.25\"] }") == "a:40 b:200 c:25x2");
    CHECK(read("digraph { a [size=1e-9]; b [size=2.5E-8] }") == "a:1 b:25");
    CHECK(read("digraph { a [size=0.3333333333333333]; b [size=1] }") == "a:333333 b:1000000");
}

TEST_CASE("DOT from tools that write other costs, or none") {
    const auto notes = [](const char* text) {
        const test::Folder folder;
        Recorder recorder;
        return graph_file::read_dot(folder.write("g", text), recorder).notes.at(0);
    };
    const char* weighted = "digraph { a [Weight=2]; b [Weight=3]; a -> b [Weight=9] }";
    CHECK(read(weighted) == "a:2 b:3<a");
    CHECK_CONTAINS(notes(weighted), "edge weights are free");
    CHECK(read("digraph { a [size=2, weight=9] }") == "a:2");

    const char* snakemake = R"(digraph snakemake_dag { node[shape=box, style=rounded]; edge[penwidth=2];
        0[label = "all", color = "0.3 0.6 0.85"]; 1[label = "map\nsample: A"]; 1 -> 0 })";
    CHECK(read(snakemake) == "all:1<map sample: A map sample: A:1");
    CHECK_CONTAINS(notes(snakemake), "each task costs 1 cycle");
    CHECK(read(R"(digraph Taskflow { subgraph cluster_p0x7f { label="Taskflow: x";
        p0x1[label="A" ]; p0x1 -> p0x2; p0x2[label="B" ]; } })") == "A:1 B:1<A");
    CHECK_CONTAINS(dot_refusal("digraph Taskflow { p0x1 [shape=diamond]; p0x1 -> p0x2 }"), "a condition task");
    CHECK(read(R"(digraph { graph [rankdir=BT]; -71 [label=inc shape=circle]; 8 [label="" shape=box];
        -71 -> 8; 95 [label=add shape=circle]; 8 -> 95 })") == "inc:1 8:0<inc add:1<8");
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
        {"a [size=1,000]\n}", "g:2: not DOT: found ']' after '000'"},
        {"a [size=1, instances=2.5]\n}", "g:2: node 'a' has instances '2.5'; expected a whole number"},
        {"a [size=1, policy=fifo]\n}", "g:2: node 'a' has policy 'fifo'"},
        {"a [sizes=\"2*\"]\n}", "g:2: node 'a' has '2*' in its sizes"},
        {"a [sizes=\"1 2\", instances=3]\n}", "g:2: node 'a' has instances '3'; expected 2"},
        {"a [size=1, runs=2]\nb [size=1]\n}", "g:3: node 'b' has runs 1; expected 2"},
        {"a [size=1]\nb [size=1, stage=2]\na -> b }", "g:3: node 'b' has an edge from 'a' in another stage"},
        {"a [size=10, instance=100]\n}",
         "g:2: node 'a' has the unknown attribute 'instance'; did you mean 'instances'"},
        {"a [size=10, run=2, sides=5, shape=polygon]\n}", "did you mean 'runs'"},
        {"a [szie=10]\n}", "did you mean 'size'"},
        {"a [weight=-1]\n}", "has weight '-1'"},
        {"a [weight=1]; a -> b\n}", "node 'b' is an unknown task, with no weight"},
        {"a [size=1]\n}\ndigraph { b }", "g:4: expected one graph, but found 'digraph'"},
        {"a [size=1]\na -- b }", "g:3: not DOT: found '--' after 'a'"},
        {"a [size=1]\nb [label=\"open]\n}", "g:3: not DOT: found '\"open]?}', which is never closed"},
        {"a [size=1]\nb [size=]\nc [size=1]\n}", "g:3: not DOT"},
        {"a [size=1]\nb [size=1]\n", "g:3: not DOT"},
        {"}", "g:1: found no nodes"}};
    for (const auto& [body, message] : cases)
        CHECK_CONTAINS(dot_refusal(std::string("digraph {\n") + body), message);
    CHECK_CONTAINS(dot_refusal("\ngraph { a -- b }"), "g:2: found an undirected graph");
    CHECK_CONTAINS(dot_refusal(""), "g:1: not DOT");
    CHECK_CONTAINS(dot_refusal("strict digraph { node [size=1]; b -> b }"), "found the cycle 'b' -> 'b'");
    CHECK_CONTAINS(dot_refusal("<?xml version=\"1.0\"?>\n<adag></adag>"), "found a Pegasus DAX workflow");
    CHECK_CONTAINS(dot_refusal(" {\"workflow\": {}}"), "found JSON");
}

TEST_CASE("DOT that would exhaust the stack or the memory is refused, and the next file is read") {
    CHECK_CONTAINS(dot_refusal("digraph " + std::string(10'000, '{')), "g:1: past the limits for DOT");
    std::string list;
    for (int node = 0; node < 3000; ++node) list += fmt::format("n{} ", node);
    const std::string large(1'000'000, 'x');
    for (const std::string& body :
         {fmt::format("node [label={}]; {}", large, list), fmt::format("a -> {{{}}} [label={}]", list, large)})
        CHECK_CONTAINS(dot_refusal("digraph {" + body + "}"), "g:1: past the limit for DOT of 2 GiB");
    CHECK_CONTAINS(dot_refusal("digraph {" + large + large + "}"), "g:1: past the limit for DOT of 1 MiB");
    CHECK_CONTAINS(dot_refusal("digraph { a -> }"), "not DOT");
    CHECK(read("digraph { a [size=1] }") == "a:1");
}
