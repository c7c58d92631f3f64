// Cores that wait for one another. An iteration's own 3 cycles come at its end.

#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

const std::string eight_iterations = "\n#pragma omp parallel for\nfor (int i = 0; i < 8; i++) ";

TEST_CASE("openmp: a critical section is one core's at a time, and is blamed with its line") {
    if (!has_openmp_plugin()) return;
    const std::string source = eight_iterations + "{ WORK(10);\n#pragma omp critical\nWORK(20); }";
    for (const std::string engine : {"fast", "reference"}) {
        const Counted counted = count_main(source, "-p 8 --engine " + engine);
        CHECK(counted.t1 == 8 * (50 + 100 + 3));
        CHECK(counted.tp == 50 + 8 * 100 + 3);
        CHECK(counted.lock_waits == decltype(counted.lock_waits){{"critical at a.c:4", 100 * 7 * 8 / 2}});
    }
    CHECK_CONTAINS(run_main(source, "-p 8").out, "limited most by waiting for a lock (critical at a.c:4)");
}

TEST_CASE("openmp: different names, locks and atomic variables do not hold one another up") {
    if (!has_openmp_plugin()) return;
    const auto tp = [](const std::string& source) { return count_main(source, "-p 8").tp; };
    CHECK(tp(eight_iterations +
             "if (i < 5) {\n#pragma omp critical(x)\nWORK(20); } else {\n#pragma omp critical(y)\nWORK(20); }") ==
          2 + 5 * 100 + 3);
    CHECK(tp("static omp_lock_t locks[4];" + eight_iterations +
             "{ omp_lock_t* lock = &locks[i & 3]; omp_set_lock(lock); WORK(20); omp_unset_lock(lock); }") ==
          2 * 100 + 3);
    // An atomic add is a load, an add and a store.
    CHECK(tp("static int n;" + eight_iterations + "\n#pragma omp atomic\nn++;") == 8 * 5 + 3);
    CHECK(tp("static int n[8];" + eight_iterations + "\n#pragma omp atomic\nn[i]++;") == 5 + 3);
}

TEST_CASE("openmp: ordered blocks run in the order of their iterations") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(
#pragma omp parallel for ordered schedule(static, 1)
for (int i = 0; i < 8; i++) {
    if (i == 0) WORK(100);
#pragma omp ordered
    WORK(10);
})",
                                       "-p 8");
    CHECK(counted.tp == 2 + 500 + 8 * 50 + 3);
    CHECK(counted.lock_waits.count("ordered at a.c:5") == 1);
}

TEST_CASE("openmp: calls of rand form a chain") {
    if (!has_openmp_plugin()) return;
    // A call is 6 loads, 4 stores, 6 adds and 4 branches.
    CHECK(count_main(eight_iterations + "rand();", "-p 8").tp == 8 * 30 + 3);
}

TEST_CASE("openmp: a thread that waits for a flag starts when it is set, whichever comes first in the source") {
    if (!has_openmp_plugin()) return;
    const std::string producer = "{ for (int i = 0; i < 1000; i++) data[i] = i;\n#pragma omp flush\nready = 1; }";
    const std::string consumer =
        "{ while (!ready) {\n#pragma omp flush\n}\nint n = 0; for (int i = 0; i < 1000; i++) n += data[i];\nsum = "
        "n; }";
    const std::string producer_first = producer + "\n#pragma omp section\n" + consumer,
                      consumer_first = consumer + "\n#pragma omp section\n" + producer;
    for (const std::string& sections : {producer_first, consumer_first}) {
        const Counted counted = count_main(
            "static int data[1000]; static volatile int ready; int sum = 0;\n"
            "#pragma omp parallel sections num_threads(2)\n{" +
                sections + "} printf(\"%d\", sum);",
            "-p 4");
        CHECK(counted.output == "499500");
        CHECK(counted.tp >= 1000 * (5 + 6));
        CHECK(counted.tp < 1000 * (5 + 6) + 60);
    }
}

TEST_CASE("openmp: a lock that is held across a barrier orders its holder before the next") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_main(R"(static omp_lock_t lock;
#pragma omp parallel num_threads(2)
{
    const int me = omp_get_thread_num();
    if (me == 1) omp_set_lock(&lock);
#pragma omp barrier
    if (me == 0) omp_set_lock(&lock);
    WORK(1000);
    omp_unset_lock(&lock);
})",
                                       "-p 2");
    CHECK(counted.tp >= 2 * 5000);
    CHECK(counted.tp < 2 * 5000 + 20);
}

TEST_CASE("openmp: a deadlock or an endless spin is reported at once, with its line") {
    if (!has_openmp_plugin()) return;
    check_snippets(
        "omp_lock_t x, y; int flag;",
        {
            {"omp_set_lock(&x);\nomp_set_lock(&x);", "a.c:2: deadlock"},
            {eight_iterations + "\nomp_set_lock(&x);", "a.c:4: deadlock"},
            {"\n#pragma omp parallel num_threads(2)\n{ int me = omp_get_thread_num(); omp_set_lock(me ? &x : &y);\n"
             "#pragma omp barrier\nomp_set_lock(me ? &y : &x); }",
             "deadlock: 2 threads wait at the lock at a.c:5"},
            {"\n#pragma omp parallel\nif (omp_get_thread_num() != 0) {\n#pragma omp barrier\n}",
             "3 threads wait at the barrier at a.c:4; 1 has left the region"},
            {"\n#pragma omp parallel\n{ int seen = 0;\nwhile (!seen) {\n#pragma omp atomic read\nseen = flag; } }",
             "a.c:4: endless spin"},
            {"\nwhile (!flag) {}", "a.c:2: endless spin"},
        },
        1);
}

}  // namespace
}  // namespace spansim::test
