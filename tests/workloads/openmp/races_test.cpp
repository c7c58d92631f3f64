// The race check: each kind of race beside its cure.

#include <fmt/format.h>

#include <random>

#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

const std::string race_globals = R"(int a[1000], b[1000], grid[40][40], total, flag;
static void bump(int* n) { ++*n; }
static int count(int n, int waits) {
    int x = 0, y = 0;
    if (n < 2) return n;
#pragma omp task shared(x)
    x = count(n - 1, waits);
    y = count(n - 2, waits);
    if (waits) {
#pragma omp taskwait
    }
    return x + y;
})";

const std::string parallel_for = "\n#pragma omp parallel for\nfor (int i = 1; i < 999; i++) ";
const std::string parallel_single = "\n#pragma omp parallel\n#pragma omp single\n";

TEST_CASE("openmp: a race is named with its variable, both lines and a cure") {
    if (!has_openmp_plugin()) return;
    check_snippets(
        race_globals,
        {
            {parallel_for + "{\nint x = a[i - 1];\na[i] = x; }",
             "race on `a`: one iteration writes it at a.c:5 while another reads it at a.c:4. They depend on one "
             "another"},
            {parallel_for + "a[i] = a[i + 1];", "race on `a`: one iteration reads it"},
            {parallel_for + "total += a[i];", "`reduction(...: total)`"},
            {"int t;" + parallel_for + "{ t = a[i]; b[i] = t * t; }", "`private(t)`"},
            {"int j;" + parallel_for + "for (j = 0; j < 9; j++) b[i] += j;", "`private(j)`"},
            {parallel_for + "b[a[i]]++;", "Use `atomic`, or a `reduction` of the array"},
            // Only two iterations meet, and any static schedule gives them to one thread.
            {parallel_for + "a[i == 2 ? 1 : i] = i;", "race on `a`"},
            {parallel_for + "memcpy(&b[i], &a[i], 2 * sizeof(int));", "race on `b`"},
            {"\n#pragma omp parallel\ntotal = omp_get_num_threads();", "let one thread write it, in `single`"},
            {"\n#pragma omp parallel\nbump(&total);", "race on `total`"},
            {"\n#pragma omp parallel\na[omp_get_thread_num() / 2] = 1;", "race on `a`: one thread writes"},
            {"\n#pragma omp parallel\n{\n#pragma omp for nowait\nfor (int i = 0; i < 999; i++) a[i] = i;\n"
             "#pragma omp for\nfor (int i = 0; i < 999; i++) b[i] = a[i + 1]; }",
             "A barrier may be missing"},
            {"\n#pragma omp parallel\n{\n#pragma omp master\ntotal = 1;\n"
             "#pragma omp for\nfor (int i = 0; i < 999; i++) b[i] = total; }",
             "A barrier may be missing"},
            {"\n#pragma omp parallel sections\n{ total = 1;\n#pragma omp section\nb[0] = total; }",
             "race on `total`"},
            {parallel_single + "total = count(9, 0);", "A `taskwait` or a `depend` clause may be missing"},
            {parallel_single +
                 "{\n#pragma omp task\n{\n#pragma omp task\ntotal = 1;\n}\n#pragma omp taskwait\nb[0] = total; }",
             "race on `total`: one task writes it at a.c:8 while another reads it at a.c:11"},
            {parallel_single + "{\n#pragma omp task depend(in : total)\ntotal = 1;\n#pragma omp task depend(in : "
                               "total)\nb[0] = total; }",
             "race on `total`"},
            {parallel_for +
                 "if (i < 9) {\n#pragma omp critical(x)\ntotal++; } else {\n#pragma omp critical(y)\ntotal++; }",
             "Guard both with the same lock"},
            {parallel_for + "{\n#pragma omp atomic\ntotal++;\nb[i] = total; }", "Only one of them is guarded"},
            // The lock orders these two on one run, but not on every run.
            {"\n#pragma omp parallel sections\n{ { total = 1;\n#pragma omp critical\nflag++; }\n#pragma omp "
             "section\n{\n"
             "#pragma omp critical\nflag++;\ntotal = 2; } }",
             "race on `total`"},
        },
        1);
}

TEST_CASE("openmp: correct programs raise no alarm") {
    if (!has_openmp_plugin()) return;
    check_snippets(
        race_globals + "\nint own;\n#pragma omp threadprivate(own)",
        {
            {parallel_for + "a[i] = a[i] + b[i - 1] + b[i + 1];"},
            {parallel_for + "((char*)a)[i] = 1;"},
            {parallel_for + "a[i * 7 % 1000] = i;"},
            {parallel_for + "{ int n = 0; bump(&n); a[i] = n; }"},
            {parallel_for + "{ int* p = malloc(8); *p = i; bump(p); a[i] = *p; free(p); }"},
            {parallel_for + "bump(&own);"},
            {"\n#pragma omp parallel for\nfor (int j = 0; j < 40; j++) for (int i = 1; i < 40; i++) grid[i][j] = "
             "grid[i - 1][j];"},
            {"int t;\n#pragma omp parallel for lastprivate(t) reduction(+ : total, b[:9])\n"
             "for (int i = 0; i < 99; i++) { t = i; bump(&total); b[i % 9]++; }"},
            {"\n#pragma omp parallel\n{ int* mine = calloc(9, 4);\n#pragma omp for\nfor (int i = 0; i < 99; i++) "
             "mine[i % 9]++;\n"
             "#pragma omp critical\ntotal += mine[0];\nfree(mine); } printf(\"<%d>\", total);",
             "<11>"},
            {"\n#pragma omp parallel\n{\n#pragma omp for schedule(static) nowait\nfor (int i = 0; i < 999; i++) "
             "a[i] = i;\n"
             "#pragma omp for schedule(static)\nfor (int i = 0; i < 999; i++) b[i] = a[i]; }"},
            {"\n#pragma omp parallel\n{ int me = omp_get_thread_num(); a[me] = me;\n#pragma omp barrier\nb[me] = "
             "a[me ^ 1]; }"},
            {parallel_single + "total = count(9, 1); printf(\"<%d>\", total);", "<34>"},
            {parallel_single + "{\n#pragma omp taskgroup\n{\n#pragma omp task\n{\n#pragma omp task\ntotal = "
                               "1;\n}\n}\nb[0] = total; }"},
            {parallel_single +
             "for (int i = 0; i < 9; i++) {\n#pragma omp task depend(inout : total)\ntotal += i;\n"
             "#pragma omp task depend(in : total)\nb[i] = total; }"},
            {parallel_single + "for (int i = 0; i < 9; i++)\n#pragma omp task\na[omp_get_thread_num()]++;"},
            {"\n#pragma omp parallel for ordered\nfor (int i = 1; i < 99; i++)\n#pragma omp ordered\na[i] = a[i - "
             "1] + 1;"},
            {parallel_for + "{ int slot;\n#pragma omp atomic capture\nslot = total++;\nb[slot] = i; }"},
            {"static int* bins;\nbins = calloc(9, 4);\n#pragma omp parallel for reduction(+ : bins[:total + 9])\n"
             "for (int i = 0; i < 99; i++) bump(&bins[i % 9]);\nprintf(\"<%d>\", bins[3]);",
             "<11>"},
            {"\n#pragma omp parallel num_threads(1)\ntotal++;"},
        },
        0);
}

TEST_CASE("openmp: memory that a library allocates again is not a race, and a shared container is") {
    if (!has_openmp_plugin()) return;
    const std::string headers = "#include <string>\n#include <vector>";
    check_snippets(headers,
                   {
                       {parallel_for + "{ char* copy = strdup(\"text\"); copy[0] = i; free(copy); }"},
                       {"std::vector<std::string> all(999);" + parallel_for +
                        "{ std::string text = std::to_string(i) + \" and enough for the heap\"; text[0] = 'x'; "
                        "all[i] = text; }"},
                   },
                   0, "a.cpp");
    check_snippets(headers, {{"std::string text;" + parallel_for + "text += 'x';", "race on `text`"}}, 1, "a.cpp");
}

TEST_CASE("openmp: the verdict does not depend on --cores, and --allow-races changes no count") {
    if (!has_openmp_plugin()) return;
    const std::string racy = "static int a[9];\n#pragma omp parallel\na[omp_get_thread_num() / 2] = 1;";
    check_fails(run_main(racy, "-p 1"), 1, "--allow-races");
    CHECK_CONTAINS(count_main(racy, "-p 4 --allow-races").json, "with no check for races");
    const Folder folder;
    for (const std::string name : {"cholesky", "sort", "spmv"}) {
        const std::string program = "'" + source_path("tests/workloads/openmp/programs/" + name + ".c") + "' -p 3";
        const Counted checked = count(folder, program + " -- 9 2");
        const Counted unchecked = count(folder, program + " --allow-races -- 9 2");
        CHECK(checked.step_t1 == unchecked.step_t1);
        CHECK(checked.tp == unchecked.tp);
    }
}

TEST_CASE("openmp: a loop nest races exactly when two of its iterations meet") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("a.c", c_prelude + R"(int cells[9000];
int main(int count, char** words) {
    long v[8];
    for (int k = 0; k < 8; k++) v[k] = atol(words[k + 1]);
    const long n = v[0], m = v[1], w0 = v[2], wi = v[3], wj = v[4], r0 = v[5], ri = v[6], rj = v[7];
#pragma omp parallel for collapse(LOOPS)
    for (long i = 0; i < n; i++)
        for (long j = 0; j < m; j++) cells[4000 + w0 + wi * i + wj * j] = cells[4000 + r0 + ri * i + rj * j];
})");
    std::mt19937 random(5);
    const auto pick = [&](std::vector<long> values) { return values[random() % values.size()]; };
    int races = 0;
    constexpr int trials = 60;
    for (int trial = 0; trial < trials; ++trial) {
        const long n = pick({2, 3, 7}), m = pick({1, 3, 300}), wj = pick({1, 1, -1, n}),
                   wi = pick({m, m, -m, 1, m - 1});
        const long offset = pick({0, 0, 1, -1, n * m, 1 - n * m}), ri = pick({wi, wi, wi, 0}),
                   rj = pick({wj, wj, 1});
        const long loops = 1 + trial % 2, per_iteration = loops == 1 ? m : 1;
        std::map<long, long> writer;
        bool meets = false;
        for (long k = 0; k < n * m; ++k)
            meets |= writer.try_emplace(wi * (k / m) + wj * (k % m), k / per_iteration).first->second !=
                     k / per_iteration;
        for (long k = 0; k < n * m; ++k) {
            const auto written = writer.find(offset + ri * (k / m) + rj * (k % m));
            meets |= written != writer.end() && written->second != k / per_iteration;
        }
        const std::string arguments = fmt::format("{} {} 0 {} {} {} {} {}", n, m, wi, wj, offset, ri, rj);
        const Finished finished =
            folder.run(fmt::format("spansim run openmp a.c --cflags -DLOOPS={} -- {}", loops, arguments));
        CHECK_MESSAGE(finished.status == (meets ? 1 : 0), arguments);
        CHECK(contains(finished.err, "race on `cells`") == meets);
        races += meets ? 1 : 0;
    }
    CHECK(races > trials / 5);
    CHECK(races < trials * 4 / 5);
}

}  // namespace
}  // namespace spansim::test
