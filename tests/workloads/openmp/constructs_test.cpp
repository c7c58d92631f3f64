// Each construct's graph and each rule of the cost model, on programs small enough to count by eye.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "isa/program.hpp"
#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

TEST_CASE("openmp: schedules decide which core gets which iterations") {
    if (!has_openmp_plugin()) return;
    // Of 8 iterations on 2 cores, the first two are long.
    const auto tp = [](const std::string& clause, const std::string& options = "") {
        return count_main(
                   "\n#pragma omp parallel for " + clause + "\nfor (int i = 0; i < 8; i++) if (i < 2) WORK(100);",
                   "--cores 2 " + options)
            .tp;
    };
    const std::uint64_t light = 3 + 2, heavy = light + 500;
    CHECK(tp("") == 2 * heavy + 2 * light);
    CHECK(tp("schedule(dynamic)", "--set scheduler.policy=static") == heavy + 3 * light);
    CHECK(tp("schedule(dynamic, 2)") == 2 * heavy);
    CHECK(tp("schedule(runtime)", "--set scheduler.grain=3") == 2 * heavy + light);
}

TEST_CASE("openmp: static, cyclic and guided loops are cut as libgomp cuts them") {
    if (!has_openmp_plugin()) return;
    const std::string loop = "\nfor (int i = 0; i < 10; i++) WORK(100 * i);";
    const std::string source = "\n#pragma omp parallel for schedule(static)" + loop +
                               "\n#pragma omp parallel for schedule(static, 3)" + loop +
                               "\n#pragma omp parallel for schedule(guided)" + loop;
    const auto cost = [](std::initializer_list<std::uint64_t> iterations) {
        std::uint64_t cycles = 0;
        for (const std::uint64_t i : iterations) cycles += 3 + 1 + 500 * i;
        return cycles;
    };
    // On 4 cores the blocks hold 3, 3, 2 and 2 iterations. The guided chunks hold 3, 2, 2, 1, 1 and 1, and the last
    // goes to the second core, which is free after iterations 3 and 4 just later than the fourth core is after 7.
    const std::uint64_t tp = cost({8, 9}) + cost({6, 7, 8}) + cost({7, 9});
    for (const std::string engine : {"fast", "reference"})
        CHECK(count_main(source, "-p 4 --engine " + engine).tp == tp);
}

TEST_CASE("openmp: the wait for a core that is late after nowait belongs to the loop that made it late") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel
{
#pragma omp for nowait
    for (int i = 0; i < 4; i++) if (i == 0) WORK(1000);
#pragma omp for
    for (int i = 0; i < 4; i++) WORK(100);
})",
                                       "-p 4");
    const auto steps = nlohmann::json::parse(counted.json)["steps"];
    CHECK(steps[0]["tp_share"] == 5 + 5000);
    CHECK(steps[1]["tp_share"] == 3 + 500);
}

TEST_CASE("openmp: num_threads and omp_set_num_threads leave the other cores idle") {
    if (!has_openmp_plugin()) return;
    const std::string source = R"(
#pragma omp parallel for num_threads(4)
for (int i = 0; i < 48; i++) sink = 0;
omp_set_num_threads(3);
#pragma omp parallel for schedule(dynamic)
for (int i = 0; i < 48; i++) sink = 0;)";
    CHECK(count_main(source, "-p 64").tp == (48 / 4 + 48 / 3) * 5);
    CHECK(count_main(source, "-p 2").tp == (48 / 2 + 48 / 2) * 5);
}

TEST_CASE("openmp: taskloop, task reductions, loop, masked and untied") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
long sum = 0, parts = 0;
#pragma omp parallel
{
#pragma omp loop
    for (int i = 0; i < 4; i++) WORK(1000);
#pragma omp masked
    {
#pragma omp taskloop grainsize(2) reduction(+ : sum)
        for (int i = 0; i < 8; i++) { WORK(1000); sum += i; }
#pragma omp taskgroup task_reduction(+ : parts)
        for (int i = 1; i <= 4; i++)
#pragma omp task untied in_reduction(+ : parts)
        {
            int lengths[i];
            for (int j = 0; j < i; j++) lengths[j] = j;
#pragma omp taskwait
            WORK(1000);
            parts += lengths[i - 1];
        }
    }
}
printf("%ld %ld", sum, parts);)",
                                       "-p 4");
    CHECK(counted.output == "28 6");
    CHECK(counted.tp >= 5000 * (1 + 2 + 1));
    CHECK(counted.tp < 5000 * (1 + 2 + 1) + 150);
}

TEST_CASE("openmp: a million tasks are kept as a tree") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(c_prelude + R"(
void halve(int depth) {
    if (depth == 0) return;
#pragma omp task
    halve(depth - 1);
#pragma omp task
    halve(depth - 1);
#pragma omp taskwait
    sink = 0;
}
int main(void) {
#pragma omp parallel
#pragma omp single
    halve(19);
})",
                                       "-p 64");
    // A call with its return and its test is 4, and an argument is 1.
    const std::uint64_t leaves = 1 << 19;
    CHECK(counted.work == (2 * leaves - 1) * 4 + (leaves - 1) * (2 + 2));
    CHECK(counted.span == 20 * 4 + 19 * (1 + 2));
    CHECK(counted.tp >= counted.work / 64);
    CHECK(counted.tp <= counted.work / 64 + counted.span);
    CHECK_CONTAINS(counted.json, "\"estimated\": true");
    CHECK_CONTAINS(counted.json, "is drawn as its steps");
}

TEST_CASE("openmp: branches that compare save a cycle in each loop and integer condition") {
    if (!has_openmp_plugin()) return;
    const std::string source = "\n#pragma omp parallel for\nfor (int i = 0; i < 8; i++) if (i < 2) WORK(100);";
    CHECK(count_main(source).t1 == 8 * (3 + 2) + 200 * 5);
    CHECK(count_main(source, "--set core.loops=fused").t1 == 8 * (2 + 1) + 200 * 4);
}

TEST_CASE("openmp: the result says when loops ignore the scheduler's settings") {
    if (!has_openmp_plugin()) return;
    const std::string loop = "\nfor (int i = 0; i < 8; i++) WORK(1);", note = "ignore scheduler.policy";
    CHECK_CONTAINS(count_main("\n#pragma omp parallel for" + loop).json, note);
    CHECK(count_main("\n#pragma omp parallel for schedule(runtime)" + loop).json.find(note) == std::string::npos);
}

TEST_CASE("openmp: a region's reduction may be updated inside its constructs") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(c_prelude + R"(
static void share(int* n) {
#pragma omp for
    for (int i = 0; i < 4; i++) *n += 1000;
}
int main(void) {
    int n = 0, bins[2] = {0};
    _Complex float z = 0;
#pragma omp parallel reduction(+ : n, z, bins[:2])
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 5; i++) n += i, z += 1, bins[i % 2]++;
#pragma omp single
        n += 100;
#pragma omp master
        n += 200;
#pragma omp sections
        { n += 400; }
        share(&n);
    }
    printf("%d %g %d", n, __real__ z, bins[0]);
})",
                                       "");
    CHECK(counted.output == "4710 5 3");  // 10 + 100 + 200 + 400 + 4 x 1000
}

TEST_CASE("openmp: barriers, nowait, single, master and sections") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel
{
#pragma omp for nowait
    for (int i = 0; i < 3; i++) WORK(10);
#pragma omp single
    WORK(20);
#pragma omp master
    WORK(30);
#pragma omp single nowait
    WORK(50);
#pragma omp master
    WORK(40);
#pragma omp barrier
#pragma omp sections
    {
#pragma omp section
        WORK(60);
#pragma omp section
        WORK(70);
    }
})");
    CHECK(counted.work == 3 * 53 + 5 * (20 + 30 + 50 + 40 + 60 + 70));
    CHECK(counted.span == 5 * (20 + (30 + 40) + 70));
    CHECK(counted.step_t1.at("main:4") == 3 * 53);
    CHECK(counted.step_instances.at("main:15") == 2);
}

TEST_CASE("openmp: taskwait waits for children, and taskgroup for descendants") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel
{
#pragma omp single
    {
#pragma omp task
        {
#pragma omp task
            WORK(100);
            WORK(10);
        }
#pragma omp taskwait
        WORK(20);
    }
#pragma omp single
    {
#pragma omp taskgroup
        {
#pragma omp task
            {
#pragma omp task
                WORK(1000);
            }
        }
        WORK(2);
#pragma omp task final(1)
        {
#pragma omp task
            WORK(3);
#pragma omp task
            WORK(4);
        }
    }
})");
    CHECK(counted.work == 5 * (100 + 10 + 20 + 1000 + 2 + 3 + 4));
    CHECK(counted.span == 5 * (100 + (1000 + 2 + 3 + 4)));
}

TEST_CASE("openmp: readers run together, between writers") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
int x, y;
#pragma omp parallel
#pragma omp single
{
#pragma omp task depend(out : x)
    WORK(10);
#pragma omp task depend(in : x)
    WORK(200);
#pragma omp task depend(in : x)
    WORK(100);
#pragma omp task depend(inout : y)
    WORK(150);
#pragma omp task depend(inout : x)
    WORK(3);
#pragma omp task depend(in : x) if (0)
    WORK(4);
})");
    CHECK(counted.span == 5 * (10 + 200 + 3 + 4));
}

TEST_CASE("openmp: a section may create tasks, and a nested region has one thread") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel sections
{
    WORK(7);
#pragma omp section
    {
#pragma omp task
        WORK(100);
        WORK(90);
#pragma omp taskwait
        WORK(10);
    }
#pragma omp section
    WORK(8);
}
#pragma omp parallel for
for (int i = 0; i < 4; i++)
#pragma omp parallel for
    for (int j = 0; j < 6; j++) sink = 0;
#pragma omp parallel for if (0)
for (int i = 0; i < 9; i++) sink = 0;
)");
    CHECK(counted.work == 5 * (7 + 100 + 90 + 10 + 8) + 4 * (3 + 6 * 5) + 9 * 5);
    CHECK(counted.span == 5 * (100 + 10) + (3 + 6 * 5) + 9 * 5);
    CHECK_CONTAINS(counted.json, "a.c:18: a nested `parallel` region has one thread");
}

TEST_CASE("openmp: data clauses keep their meaning and cost nothing") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
int last = 0, top = 0, bins[300] = {0}, n = 0;
long code = 0;
#pragma omp parallel for lastprivate(last) reduction(max : top) reduction(+ : bins[:300]) num_threads(4)
for (int i = 20; i > 2; i -= 3) last = i, top = i > top ? i : top, bins[i]++;
#pragma omp parallel for collapse(3) schedule(dynamic) reduction(+ : code, n)
for (int i = 0; i < 3 + sink; i++)
    for (int j = 9; j > sink; j -= 2)
        for (unsigned k = 1; k < 5u + sink; k++) code += (i * 100 + j * 10 + k) * ++n;
printf("%d %d %d %ld", last, top, bins[8], code);
)");
    long code = 0, n = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 9; j > 0; j -= 2)
            for (int k = 1; k < 5; k++) code += (i * 100 + j * 10 + k) * ++n;
    CHECK(counted.output == fmt::format("5 20 1 {}", code));
    CHECK(counted.step_t1.at("main:4") == 6 * (3 + 2 + (2 + 1 + 2)));
    CHECK(counted.step_t1.at("main:6") == 60 * (3 + 3 + 4));
}

TEST_CASE("openmp: a program with no pragma gets its t1 by function") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(R"(
#include <math.h>
#include <stdio.h>
#include <string.h>
float a[100], b[100];
int index_of[100];
unsigned char bytes[100];
static void affine(void) { for (int i = 0; i < 10; i++) a[2 * i + 1] = -b[i]; }
static void squared(void) { for (int i = 0; i < 10; i++) a[i * i] = 1; }
static void gather(void) { for (int i = 0; i < 10; i++) a[i] = b[index_of[i] + 1]; }
static void pointer(void) { for (float* p = a; p != a + 10; p++) *p = 2; }
static void widen(void) { for (int i = 0; i < 10; i++) a[i] = bytes[i]; }
static void library(void) { memcpy(a, b, 40); a[0] = expf(b[0]); }
int main(void) { affine(); squared(); gather(); pointer(); widen(); library(); puts("done"); return 0; }
)",
                                       "--set latency.convert=7");
    Program program;
    const auto x = program.array("x", {1});
    Graph graph;
    graph.serial("exp", [&](Kernel&) { x(0) = exp(x(0)); });
    program.run(graph);
    const OpCounts ops = std::move(program).finish().profiles.at(0).ops;
    const std::uint64_t built_in_exp =
        total(ops) + 3 * ops[Op::fpmult] + ops[Op::fpadd] + ops[Op::load] + ops[Op::store];

    const std::map<std::string, std::uint64_t> expected{
        {"affine", 10 * (3 + 2 + 1 + 2)},     {"squared", 10 * (3 + 1 + 2)},
        {"gather", 10 * (3 + 2 + 1 + 2 + 2)}, {"pointer", 10 * (3 + 2)},
        {"widen", 10 * (3 + 2 + 7 + 2)},      {"library", 10 * (2 + 2) + built_in_exp}};
    CHECK(counted.step_t1.size() == expected.size());
    for (const auto& entry : expected) CHECK_MESSAGE(counted.step_t1.at(entry.first) == entry.second, entry.first);
    CHECK(counted.span == counted.t1);
    CHECK_CONTAINS(counted.json, "Not counted: puts.");
}

TEST_CASE("openmp: calls between files are counted, and --only works inside an iteration") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("b.c", "extern volatile int sink; void part(int n) { for (int i = 0; i < n; i++) sink = 0; }");
    folder.write("a.c", c_prelude + R"(void part(int);
int main(void) {
#pragma omp parallel for
    for (int i = 0; i < 4; i++) { part(i); WORK(10); }
})");
    const Counted whole = count(folder, "a.c b.c");
    CHECK(whole.work == 4 * (3 + 2 + 50) + 5 * (1 + 2 + 3));
    CHECK(!contains(whole.json, "Not counted"));
    const Counted only = count(folder, "a.c b.c --only part");
    CHECK(only.work == 5 * (1 + 2 + 3));
    CHECK(only.span == 5 * 3);
}

TEST_CASE("openmp: C++ with containers, exceptions and objects copied into tasks") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(R"(#include <cstdio>
#include <vector>
int alive;
struct Token { Token() { ++alive; } Token(const Token&) { ++alive; } ~Token() { --alive; } };
struct Grid {
    std::vector<float> cells = std::vector<float>(50, 1);
    void scale() {
#pragma omp parallel for
        for (std::size_t i = 0; i < cells.size(); ++i) cells[i] *= 3;
        throw 7;
    }
};
int main() {
    Grid grid;
    try { grid.scale(); } catch (int) { grid.cells[0] += 1; }
    Token token;
#pragma omp parallel
#pragma omp single
#pragma omp task firstprivate(token)
    std::printf("%d ", alive);
    std::printf("%d %g", alive, grid.cells[0]);
})",
                                       "--only scale", "a.cpp");
    CHECK(counted.output == "2 1 4");
    CHECK(counted.step_t1.at("Grid::scale:8") == 50 * (3 + 2 + 4 + 2));
    CHECK(counted.step_t1.count("main") == 0);
}

TEST_CASE("openmp: a reduction's own combiner is free, and a function may be named omp_") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("b.c", "void omp_add(int* to, int x) { for (volatile int i = 0; i < 99; i++) {} *to += x; }");
    folder.write("a.c", c_prelude + R"(void omp_add(int*, int);
#pragma omp declare reduction(slow : int : omp_add(&omp_out, omp_in))
int main(void) {
    int sum = 5;
#pragma omp parallel for reduction(slow : sum)
    for (int i = 0; i < 4; i++) sum += i;
    printf("%d", sum);
})");
    const Counted counted = count(folder, "a.c b.c");
    CHECK(counted.output == "11");
    CHECK(counted.step_t1.at("main:5") == 4 * (3 + 1));
    CHECK(counted.work < 99);
}

TEST_CASE("openmp: more than 2^32 equal iterations, and an exit inside a region") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel for
for (long i = 0; i < 10000000000; i++) {}
#pragma omp parallel
#pragma omp single
{ WORK(4); exit(0); }
)");
    CHECK(counted.work == 3 * 10'000'000'000 + 5 * 4);
}

}  // namespace
}  // namespace spansim::test
