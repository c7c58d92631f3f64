// Programs whose threads do different things, or that know how many there are.

#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

/// Leaves room for the few operations with which a thread finds its part.
void check_near(std::uint64_t cycles, std::uint64_t least) {
    CHECK(cycles >= least);
    CHECK(cycles <= least + 40);
}

TEST_CASE("openmp: threads that share work by their numbers are run for each team size") {
    if (!has_openmp_plugin()) return;
    const std::string source = R"(
static int part[64];
#pragma omp parallel
{
    const int me = omp_get_thread_num(), team = omp_get_num_threads();
    for (int k = me; k < 60; k += team) WORK(100);
    part[me] = team;
}
printf("%d %d", part[0], part[6]);)";
    const Counted four = count_main(source, "-p 4"), seven = count_main(source, "-p 7");
    CHECK(four.output == "4 0");
    CHECK(seven.output == "7 7");
    check_near(four.t1, 60 * 503);
    CHECK(seven.t1 == four.t1);
    check_near(four.tp, 15 * 503);
    check_near(seven.tp, 9 * 503);
    CHECK(count_main(source, "-p 7").json == seven.json);
}

TEST_CASE("openmp: a sweep runs a program again only if it knows its team, and with the same input") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("a.c", c_prelude + R"(int main(int count, char** words) {
    int n = 0;
    if (scanf("%d", &n) != 1) return 1;
    fputs("x", fopen("runs", "a"));
    const int parts = count > 1 ? omp_get_max_threads() : 12;
#pragma omp parallel for
    for (int i = 0; i < parts; i++) WORK(n);
})");
    const std::string sweep =
        "rm -f runs; echo 100 | spansim sweep openmp a.c --cores 1..4 --vary latency.store=2,3 --csv out";
    CHECK(folder.run(sweep).status == 0);
    CHECK(folder.read("runs") == "x");
    CHECK(folder.run(sweep + " -- asks").status == 0);
    CHECK(folder.read("runs") == "xxxx");
}

TEST_CASE("openmp: master and thread 0 have core 0") {
    if (!has_openmp_plugin()) return;
    const auto tp = [](const std::string& region) {
        return count_main("\n#pragma omp parallel\n{\n" + region + "}", "-p 4").tp;
    };
    check_near(tp("#pragma omp for nowait\nfor (int i = 0; i < 4; i++) if (i == 0) WORK(1000);\n#pragma omp "
                  "master\nWORK(1000);"),
               10'000);
    check_near(tp("#pragma omp master\n{\n#pragma omp task\nWORK(1000);\n}\n#pragma omp taskwait\n#pragma omp "
                  "master\nWORK(1000);"),
               10'000);
    // The other three threads share the loop meanwhile.
    check_near(tp("if (omp_get_thread_num() == 0) WORK(1000);\n#pragma omp for schedule(dynamic)\n"
                  "for (int i = 0; i < 7; i++) WORK(1000);"),
               10'000);
}

TEST_CASE("openmp: what each thread does for itself is on every thread's path") {
    if (!has_openmp_plugin()) return;
    const Counted bins = count_main(R"(static int bins[1000];
#pragma omp parallel for reduction(+ : bins[:1000])
for (int i = 0; i < 64; i++) bins[i]++;)",
                                    "-p 64");
    // A thread clears each bin, and then adds it to the shared one.
    CHECK(bins.tp >= 1000 * (2 + 2 + 2 + 1 + 2));
    const Counted copy = count_main(R"(static int table[1000];
#pragma omp parallel for firstprivate(table)
for (int i = 0; i < 64; i++) { table[i]++; if (table[sink] == 5) puts(""); })",
                                    "-p 64");
    check_near(copy.tp, 1000 * (2 + 2));
}

TEST_CASE("openmp: every thread runs what no construct shares out") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(c_prelude + R"(int own = 5;
#pragma omp threadprivate(own)
int main(void) {
    int threads = 0, tasks = 0, sum = 0;
#pragma omp parallel reduction(+ : threads) copyin(own)
    {
        threads += 1;
        own += omp_get_thread_num();
#pragma omp task
#pragma omp atomic
        tasks++;
    }
#pragma omp parallel reduction(+ : sum)
    sum += own;
#pragma omp parallel
    printf("hello ");
    printf("%d %d %d", threads, tasks, sum);
})",
                                       "-p 3");
    CHECK(counted.output == "hello hello hello 3 3 18");
}

TEST_CASE("openmp: a chunk of a collapsed loop may begin and end inside a row") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(static int by[3][5], visits[3][5];
#pragma omp parallel for collapse(2)
for (int i = 0; i < 3; i++)
    for (int j = 0; j < 5; j++) by[i][j] = omp_get_thread_num();
#pragma omp parallel master taskloop collapse(2) grainsize(2)
for (int i = 0; i < 3; i++)
    for (int j = 0; j < 5; j++) visits[i][j]++;
for (int k = 0; k < 15; k++) printf("%d%d ", by[k / 5][k % 5], visits[k / 5][k % 5]);)",
                                       "-p 4");
    CHECK(counted.output == "01 01 01 01 11 11 11 11 21 21 21 21 31 31 31 ");
}

TEST_CASE("openmp: a thread's number is followed into other files") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("b.c", c_prelude + "void part(void) { const int n = 100 * omp_get_thread_num(); WORK(n); }");
    folder.write(
        "a.c",
        "void part(void);\nint main(void) {\n#pragma omp parallel for\nfor (int i = 0; i < 4; i++) part(); }");
    check_near(count(folder, "a.c b.c -p 4").tp, 5 * 300);
}

}  // namespace
}  // namespace spansim::test
