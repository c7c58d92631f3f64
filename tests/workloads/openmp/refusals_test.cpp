// What must give no figures, and how files and flags reach the compiler.

#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

/// `body` starts on line 1 of main.
Finished run_main(const std::string& body, const std::string& options = "") {
    const Folder folder;
    folder.write("a.c",
                 "#include <omp.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                 "volatile int sink;\nint main(void) {\n#line 1\n" +
                     body + "\n}");
    return folder.run("spansim run openmp a.c " + options);
}

void check_fails(const Finished& finished, int status, const std::string& message) {
    CHECK_MESSAGE(finished.status == status, message);
    CHECK(finished.out.empty());
    CHECK_CONTAINS(finished.err, message);
}

TEST_CASE("openmp: what one execution cannot time is refused by name and line") {
    if (!has_openmp_plugin()) return;
    const std::string loop = "#pragma omp parallel for\nfor (int i = 0; i < 9; i++) {\n";
    const std::pair<std::string, std::string> cases[]{
        {loop + "#pragma omp atomic\nsink++; }", "a.c:4: `atomic`"},
        {loop + "#pragma omp critical\nsink++; }", "a.c:3: `critical`"},
        {"omp_lock_t lock; omp_init_lock(&lock);\n" + loop + "omp_set_lock(&lock); }", "a.c:4: `omp_set_lock`"},
        {loop + "if (omp_get_thread_num() == 0) sink++; }", "a.c:3: work may be divided by `omp_get_thread_num`"},
        {"#pragma omp parallel\nfor (int i = omp_get_thread_num(); i < 9; i += 4) sink++;",
         "a.c:2: work may be divided by `omp_get_thread_num`"},
        {"int n = omp_get_max_threads();\n#pragma omp parallel for\nfor (int t = 0; t < n; t++) sink++;",
         "a.c:1: work may be divided by `omp_get_max_threads`"},
        {"#pragma omp parallel\nfor (int i = 0; i < 100; i++) sink = 0;", "a.c:1: every thread of this `parallel`"},
        {"#pragma omp parallel\n#pragma omp task\nsink++;", "a.c:2: every thread would create this task"},
        {"#pragma omp taskloop\nfor (int i = 0; i < 9; i++) sink++;", "a.c:1: `taskloop` is not supported"},
        {"#pragma omp parallel for\nfor (int i = 0; i < 9; i++) exit(0);",
         "a.c:1: the iterations of this worksharing"},
        {"__asm__ volatile(\"nop\");", "a.c:1: `asm` has no price"},
        {"sink = __builtin_readcyclecounter();", "a.c:1: `llvm.readcyclecounter` has no price"},
        {"int s = 0;\n#pragma omp parallel for reduction(inscan, + : s)\nfor (int i = 0; i < 9; i++) { s++;\n"
         "#pragma omp scan inclusive(s)\nsink = s; }",
         "a.c:2: `scan` is not supported"},
        {"#pragma omp parallel for schedule(static, 1)\nfor (int i = 0; i < 9; i++) sink++;",
         "a.c:1: `schedule(static, n)` cannot be timed"},
        {"#pragma omp parallel for schedule(guided)\nfor (int i = 0; i < 9; i++) sink++;",
         "a.c:1: `schedule(guided)` cannot be timed"},
        {"int n = 0;\n#pragma omp parallel reduction(+ : n)\nn += 1;",
         "a.c:3: every thread would update this `reduction`"},
        {"int n[2] = {0};\n#pragma omp parallel reduction(+ : n[:2])\n{ int* p = n;\n#pragma omp "
         "single\nn[0]++;\np[1] = 1; }",
         "a.c:6: every thread would update this `reduction`"},
        {"fork();", "a.c:1: `fork` starts a thread or process"},
    };
    for (const auto& entry : cases) check_fails(run_main(entry.first), 2, entry.second);
}

TEST_CASE("openmp: a reduction that every thread updates through a call is refused") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write(
        "a.cpp",
        "void bump(int& n) { n++; }\nint main() { int n = 0;\n#pragma omp parallel reduction(+ : n)\nbump(n); }");
    check_fails(folder.run("spansim run openmp a.cpp"), 2, "a.cpp:4: every thread would update this `reduction`");
}

TEST_CASE("openmp: harmless uses of threads' numbers, and set-up that is not counted, pass") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_text(R"(#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
int total;
void kernel(void) {
    int* scratch = calloc(omp_get_max_threads(), sizeof(int));
#pragma omp parallel
    {
        int thread = omp_get_thread_num();
        if (thread == 0) printf("%d threads", omp_get_num_threads());
#pragma omp for
        for (int i = 0; i < 9; i++) scratch[thread] += i;
    }
}
int main(void) {
#pragma omp parallel
#pragma omp atomic
    total++;
    kernel();
})",
                                       "--only kernel");
    CHECK(counted.output == "1 threads");
    CHECK_CONTAINS(counted.json, "a.c:9: `omp_get_thread_num` gave 0");
}

TEST_CASE("openmp: a program that fails gives no figures") {
    if (!has_openmp_plugin()) return;
    check_fails(run_main("return missing;"), 2, "a.c:1:8: error: use of undeclared identifier 'missing'");
    check_fails(run_main("", "--cflags -c"), 2, "the compiler made no program");
    check_fails(run_main("return 3;"), 1, "exited with status 3");
    check_fails(run_main("abort();"), 1, "crashed with signal 6");
    check_fails(run_main("_exit(0);"), 1, "counts are missing");
    check_fails(run_main("for (;;) sink = 0;", "--timeout 0.05"), 1, "--timeout of 0.05 s");
    check_fails(run_main("", "--only mian"), 2, "no function 'mian' ran");
}

TEST_CASE("openmp: a failed run leaves the output file and no temporary ones") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("a.c", "#include <stdio.h>\nint main(void) { puts(\"new\"); return 1; }");
    folder.write("kept", "old");
    CHECK(folder.run("mkdir tmp; TMPDIR=$PWD/tmp spansim run openmp a.c --output kept; ls -A . tmp").out ==
          ".:\na.c\nkept\ntmp\n\ntmp:\n");
    CHECK(folder.read("kept") == "old");
}

TEST_CASE("openmp: machines and files that cannot serve are refused before compiling") {
    if (!has_openmp_plugin()) return;
    check_fails(run_main("error", "--set memory.banks=8"), 2, "--set memory.banks=0");
    check_fails(run_main("error", "--set core.pipeline=inorder"), 2, "--set core.pipeline=serial");
    check_fails(run_main("error", "--timing-only"), 2, "--timing-only");
    check_fails(run("spansim run openmp absent.c"), 2, "cannot read absent.c");
    check_fails(run("touch a.txt; spansim run openmp a.txt"), 2, "a.txt: expected a C or C++ source");
}

TEST_CASE("openmp: names, flags and arguments never meet a shell") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("@é $(touch x);.c",
                 "\xEF\xBB\xBF#include <stdio.h>\r\n"
                 "int main(int n, char** v) { printf(\"%s|%s|%s\", TEXT, v[1], v[2]); }\r\n");
    const Counted counted =
        count(folder, R"('@é $(touch x);.c' --cflags '-O0 "-DTEXT=\"`touch x` *\""' -- '; touch x' --json)");
    CHECK(counted.output == "`touch x` *|; touch x|--json");
    CHECK(folder.run("test -e x").status == 1);
}

TEST_CASE("openmp: a copied installation finds its plug-in") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("a.c", "int main(void) { return 0; }");
    const Finished finished = folder.run("mkdir bin lib; cp \"$(command -v spansim)\" bin; ln -s '" +
                                         binary_path("lib/spansim") + "' lib; bin/spansim run openmp a.c");
    CHECK_MESSAGE(finished.status == 0, finished.err);
}

}  // namespace
}  // namespace spansim::test
