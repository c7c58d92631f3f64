// What must give no figures, and how files and flags reach the compiler.

#include "tests/workloads/openmp/harness.hpp"

namespace spansim::test {
namespace {

TEST_CASE("openmp: what cannot be timed is refused by name and line") {
    if (!has_openmp_plugin()) return;
    check_snippets(
        "",
        {
            {"\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) exit(0);",
             "a.c:2: the iterations of this worksharing"},
            {"__asm__ volatile(\"nop\");", "a.c:1: `asm` has no price"},
            {"int s = 0;\n#pragma omp parallel for reduction(inscan, + : s)\nfor (int i = 0; i < 9; i++) { s++;\n"
             "#pragma omp scan inclusive(s)\nsink = s; }",
             "a.c:2: `scan` is not supported"},
            {"omp_set_max_active_levels(2);\n#pragma omp parallel\n#pragma omp parallel\nsink = 0;",
             "a.c:3: nested parallelism"},
            {"fork();", "a.c:1: `fork` starts a thread or process"},
        },
        2);
}

TEST_CASE("openmp: no speed-up stands on work that could not be counted") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("slow.c", "void slow(long n) { for (volatile long i = 0; i < n; i++) {} }");
    folder.write("a.c", c_prelude + R"(void slow(long);
int main(int n, char** words) {
    slow(atol(words[1]));
#pragma omp parallel for
    for (int i = 0; i < 64; i++) WORK(10000);
})");
    REQUIRE(folder.run("cc -c slow.c").status == 0);
    check_fails(folder.run("spansim run openmp a.c --cflags slow.o -- 20000000"), 2, "% of the run went to `slow`");
    CHECK_CONTAINS(count(folder, "a.c --cflags slow.o -- 1").json, "Not counted: slow");
}

TEST_CASE("openmp: a program that fails gives no figures") {
    if (!has_openmp_plugin()) return;
    check_fails(run_main("return missing;"), 2, "a.c:1:24: error: use of undeclared identifier 'missing'");
    check_fails(run_main("", "--cflags -c"), 2, "the compiler made no program");
    check_fails(run_main("return 3;"), 1, "exited with status 3");
    check_fails(run_main("abort();"), 1, "crashed with signal 6");
    check_fails(run_main("_exit(0);"), 1, "counts are missing");
    check_fails(run_main("for (;;) sink++;", "--timeout 0.05"), 1, "--timeout of 0.05 s");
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

TEST_CASE("openmp: a compiled program is used again until anything that went into it changes") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write(
        "a.c",
        "#include <stdio.h>\n#include \"n.h\"\nint m(void);\nint main(void) { printf(\"%d\", N + K + m()); }");
    folder.write("n.h", "#define N 1\n");
    const auto make_library = [&](const std::string& value) {
        folder.write("m.c", "int m(void) { return " + value + "; }");
        REQUIRE(folder.run("cc -c m.c && ar rcs libm2.a m.o").status == 0);
    };
    const auto printed = [&](const std::string& k) {
        folder.run("XDG_CACHE_HOME=$PWD spansim run openmp a.c --output out --cflags '-L. -lm2 -DK=" + k + "'");
        return folder.read("out");
    };
    const auto kept = [&] { return folder.run("stat -c '%i %z' spansim/openmp/*/program").out; };
    make_library("100");
    CHECK(printed("10") == "111");
    const std::string first = kept();
    CHECK(!first.empty());
    CHECK(printed("10") == "111");
    CHECK(kept() == first);
    make_library("200");
    CHECK(printed("10") == "211");
    folder.write("n.h", "#define N 2\n");
    CHECK(printed("10") == "212");
    CHECK(printed("20") == "222");
}

TEST_CASE("openmp: programs as textbooks print them") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    folder.write("a.c", c_prelude + R"(void main(void) {
    int* cells = omp_alloc(8 * sizeof *cells, omp_default_mem_alloc);
    const unsigned long start = __builtin_readcyclecounter();
#pragma parallel for
    for (int i = 0; i < 8; i++) cells[i] = i;
    printf("%s %lu", NAME, start);
})");
    const Finished finished = folder.run(R"(spansim run openmp a.c --cflags "-DNAME='\"abc\"'")");
    CHECK(finished.status == 0);
    CHECK_CONTAINS(finished.err, "a.c:4:9: warning: unknown pragma");
    CHECK_CONTAINS(finished.err, "abc ");
    CHECK_CONTAINS(finished.out, "`main` returns no value");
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
