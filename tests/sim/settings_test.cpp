#include "sim/settings.hpp"

#include "tests/sim/machines.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

std::string refusal(const std::string& assignments) {
    return message_of<InputError>([&] { machine_with(assignments); });
}

std::string file_refusal(const std::string& text) {
    const Folder folder;
    return message_of<InputError>([&] { load_machine(folder.write("m.toml", text)); });
}

}  // namespace

TEST_CASE("course has the course's latencies, and intervals follow from them") {
    const Machine machine = machine_with("latency.fpsqrt=20 interval.fxdiv=3");
    CHECK(machine.core.latency.values == std::array<Cycles, 13>{4, 2, 16, 2, 2, 1, 1, 1, 1, 16, 20, 2, 6});
    CHECK(machine.core.interval.values == std::array<Cycles, 13>{1, 1, 16, 1, 1, 1, 1, 1, 1, 3, 20, 1, 1});
    CHECK(machine.cores == 1);
    CHECK(machine.memory.banks == 0);
    CHECK(!machine.clock_mhz);
}

TEST_CASE("a bad value names the key, what was found and what was expected") {
    CHECK(refusal("latency.fpmult=-1") ==
          "latency.fpmult: found '-1', expected a whole number from 1 to 1,000,000");
    CHECK_CONTAINS(refusal("latency.load=1.5"), "found '1.5'");
    CHECK_CONTAINS(refusal("cores=0"), "from 1 to 1,048,576");
    CHECK_CONTAINS(refusal("cores=1048577"), "from 1 to 1,048,576");
    CHECK_CONTAINS(refusal("scheduler.policy=greedy"), "list, critical-path or static");
    CHECK_CONTAINS(refusal("latency.fpmul=3"), "did you mean 'latency.fpmult'");
    for (const std::string bad :
         {"clock_mhz=0", "clock_mhz=nan", "area.core=inf", "energy.idle=-1", "scheduler.rate=2/3",
          "scheduler.rate=1/0", "scheduler.rate=0.3", "scheduler.rate=1.5", "memory.multicast=2"})
        CHECK_CONTAINS(refusal(bad), bad.substr(0, bad.find('=')) + ": found");
}

TEST_CASE("a rate is whole or one over a whole") {
    CHECK(machine_with("scheduler.rate=3").scheduler.rate == DispatchRate{3, 1});
    CHECK(machine_with("scheduler.rate=1/3").scheduler.rate == DispatchRate{1, 3});
    CHECK(machine_with("scheduler.rate=0.125").scheduler.rate == DispatchRate{1, 8});
    CHECK(machine_with("scheduler.rate=1/2 scheduler.rate=0").scheduler.rate == DispatchRate{});
}

TEST_CASE("banks follow the cores unless they are stated later") {
    CHECK(machine_with("memory.banks_per_core=1.1 cores=50").memory.banks == 55);
    CHECK(machine_with("memory.banks_per_core=0.25 cores=5").memory.banks == 2);
    CHECK(machine_with("memory.banks_per_core=4 memory.banks=7 cores=8").memory.banks == 7);
}

TEST_CASE("impossible machines say why") {
    CHECK_CONTAINS(refusal("memory.network=butterfly2 memory.banks=24"), "power of two");
    CHECK_CONTAINS(refusal("memory.network=butterfly4 memory.banks=16 cores=17"), "at least the 17 cores");
    CHECK_CONTAINS(refusal("memory.interleave=6"), "multiple of 4");
    CHECK_CONTAINS(refusal("memory.banks_per_core=5 cores=1048576"), "at most 4,194,304");
    CHECK(refusal("memory.banks=24 cores=100").empty());
}

TEST_CASE("settings that can have no effect say so") {
    CHECK_CONTAINS(why_inert(setting("interval.load"), machine_with("")), "core.pipeline=inorder");
    CHECK_CONTAINS(why_inert(setting("memory.multicast"), machine_with("")), "memory.banks");
    CHECK(why_inert(setting("interval.load"), machine_with("core.pipeline=inorder")).empty());
    CHECK(why_inert(setting("memory.multicast"), machine_with("memory.banks=2")).empty());
}

TEST_CASE("a machine file builds on its base, which may be a file beside it") {
    const Folder folder;
    folder.write("first.toml", "base = 'RC64-like'\nclock_mhz = 'none'\n[latency]\nload = 7\nstore = 7\n");
    const Machine machine = load_machine(folder.write(
        "my machine.toml", "\xEF\xBB\xBF# mine\r\nBase = \"first.toml\"\r\n\r\n[Latency]\r\nSTORE = 9.0 \r\n"));
    CHECK(machine.name == "my machine");
    CHECK(machine.cores == 64);
    CHECK(!machine.clock_mhz);
    CHECK(machine.core.latency[Op::load] == 7);
    CHECK(machine.core.latency[Op::store] == 9);
    CHECK(load_machine(folder.write("no base.toml", "cores = 2")).core == load_machine("course").core);
}

TEST_CASE("a written machine reads back the same") {
    std::vector<Machine> machines{machine_with(
        "cores=6 memory.banks_per_core=0.5 scheduler.rate=1/4 energy.load=1e-7 area.core=1e12 clock_mhz=333.3")};
    for (const std::string& name : preset_names()) machines.push_back(resolved(load_machine(name)));
    const Folder folder;
    for (const Machine& machine : machines) {
        const Machine read = resolved(load_machine(folder.write("m.toml", to_toml(machine))));
        for (const Setting& entry : settings()) CHECK_MESSAGE((entry.get(read) == entry.get(machine)), entry.key);
    }
}

TEST_CASE("a bad machine file is refused with its name and line") {
    CHECK_CONTAINS(file_refusal("[latency]\n\nfpmult = 2.5"), "m.toml:3: latency.fpmult: found '2.5'");
    CHECK_CONTAINS(file_refusal("[latncy]\nload = 1"), "m.toml:2: unknown setting 'latncy.load'; did you mean");
    CHECK_CONTAINS(file_refusal(""), "m.toml: found no settings");
    CHECK_CONTAINS(file_refusal("cores = [1, 2]"), "cores: found '[a list]'");
    CHECK_CONTAINS(file_refusal("cores = 1\nCores = 2"), "found twice");
    CHECK_CONTAINS(file_refusal("\nscheduler.policy = static"), "m.toml:2: expected TOML");
    CHECK_CONTAINS(file_refusal("base = 'm.toml'"), "found a loop");
    CHECK_CONTAINS(file_refusal("base = 'corse'"), "did you mean 'course'");
    CHECK_CONTAINS(file_refusal("[memory]\nbanks = 4\nbanks_per_core = 2"), "expected one of them");
    CHECK_CONTAINS(file_refusal(std::string(40'000, '#')), "m.toml");

    std::string deep = "a";
    while (deep.size() < 32'000) deep += ".a";
    CHECK_CONTAINS(file_refusal(deep + " = 1"), "m.toml:1");
}

}  // namespace spansim::test
