#include "sim/study/sweep/sweep.hpp"

#include "isa/program.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

enum class Needs : std::uint8_t { nothing, addresses, values };

/// A workload that logs its executions: 'v' for one that computes all values, '-' for any other.
Subject logging(std::string& log, Needs needs) {
    const auto run = [&log, needs](Program& program, const Arguments& arguments) {
        log += program.computes_values() ? 'v' : '-';
        const auto size = arguments.integer("size");
        const auto where = program.array<std::int32_t>("where", {size});
        const auto in = program.array("in", {size});
        const auto out = program.array("out", {size});
        Graph graph;
        graph.parallel("copy", {size}, [&](Kernel&, const Index& i) {
            if (needs == Needs::addresses)
                out(i) = Float(in(Int(where(i))));
            else
                out(i) = Float(in(i));
        });
        program.run(graph);
        if (needs == Needs::values) program.read(out);
        return Outcome{};
    };
    return {{"logging", "", {Option::integer("size", "", 4, 1, 100)}, run}};
}

std::string executions(Needs needs, Values values, bool banked) {
    std::string log;
    const Subject subject = logging(log, needs);
    const Experiment experiment(subject, Arguments(subject.workload.options), {Engine::fast, values, banked});
    return log;
}

struct PointLog : SweepObserver {
    void executed(Outcome&) override {}
    void receive(SweepPoint& point) override {
        if (point.status == SweepPoint::Status::kept) points.push_back(point.number);
    }

    std::vector<std::uint64_t> points;
};

}  // namespace

TEST_CASE("values are computed only where the cycle counts need them") {
    CHECK(executions(Needs::nothing, Values::all, false) == "v");
    CHECK(executions(Needs::nothing, Values::if_needed, true) == "-");
    CHECK(executions(Needs::addresses, Values::if_needed, false) == "-");
    CHECK(executions(Needs::addresses, Values::if_needed, true) == "--");
    CHECK(executions(Needs::addresses, Values::none, true) == "--");
    CHECK(executions(Needs::values, Values::if_needed, false) == "-v");
    CHECK_THROWS_AS(executions(Needs::values, Values::none, false), NeedsValues);
}

TEST_CASE("a sweep executes once for each set of options that its shard meets") {
    std::string log;
    const Subject subject = logging(log, Needs::nothing);
    const Space space(Arguments(subject.workload.options), {load_machine("course")}, {},
                      {"cores=1..5", "size=1..3", "latency.load=1,2"});
    const Method method{Engine::fast, Values::if_needed, false};
    PointLog whole;
    sweep(subject, space, {method}, whole);
    CHECK(whole.points.size() == 30);
    CHECK(log == "---");

    log.clear();
    PointLog part;
    sweep(subject, space, {method, read_shard("5/20")}, part);
    CHECK(part.points == std::vector<std::uint64_t>{4, 24});
    CHECK(log == "--");
}
