#include "tests/workloads/openmp/harness.hpp"

using namespace spansim::test;

TEST_CASE("the project's own OpenMP cycle counts are as recorded") {
    if (!has_openmp_plugin()) return;
    const Finished finished = run("spansim check '" + source_path("configs/checks/openmp.toml") + "'");
    CHECK_MESSAGE(finished.status == 0, finished.out, finished.err);
}

TEST_CASE("a comment that moves a program's lines fails no check, and no output replaces a header") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    const std::string program =
        "#include \"size.h\"\nint a[N];\nint main(void) {\n#pragma omp parallel for\n"
        "for (int i = 0; i < N; i++) a[i] = i;\n}\n";
    folder.write("size.h", "#define N 8\n");
    folder.write("p.c", program);
    folder.write("s.toml", "[[case]]\nname = 'p'\nrun = 'openmp p.c -p 4'\n");
    REQUIRE(folder.run("spansim check s.toml --update").status == 0);
    folder.write("p.c", "// A comment.\n" + program);
    CHECK(folder.run("spansim check s.toml").status == 0);
    for (const std::string command : {"run openmp p.c --output size.h", "check s.toml --junit size.h"})
        CHECK_CONTAINS(folder.run("spansim " + command).err, "would replace ./size.h");
    CHECK(folder.read("size.h") == "#define N 8\n");
}
