#include "tests/workloads/openmp/harness.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

namespace spansim::test {

bool has_openmp_plugin() {
    if (access(binary_path("lib/spansim/libspansim_plugin.so").c_str(), R_OK) == 0) return true;
    skip("the OpenMP plug-in was not built");
    return false;
}

Counted count(const Folder& folder, const std::string& arguments) {
    const Finished finished = folder.run("spansim run openmp --json --output printed " + arguments);
    REQUIRE_MESSAGE(finished.status == 0, finished.err);
    const auto result = nlohmann::json::parse(finished.out);
    Counted counted{result["t1"], result["tp"], result["work"], result["span"],        {},
                    {},           {},           finished.out,   folder.read("printed")};
    for (const auto& wait : result.value("lock_waits", nlohmann::json::array()))
        counted.lock_waits[wait["name"]] = wait["cycles"];
    for (const auto& step : result["steps"]) {
        counted.step_t1[step["name"]] = step["t1"];
        counted.step_instances[step["name"]] = step["instances"];
    }
    return counted;
}

Counted count_text(const std::string& source, const std::string& options, const std::string& file) {
    const Folder folder;
    folder.write(file, source);
    return count(folder, file + " " + options);
}

const std::string c_prelude = R"(#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
volatile int sink;
#define WORK(n) for (int w = 0; w < (n); w++) sink = 0
#line 1
)";

Counted count_main(const std::string& body, const std::string& options) {
    return count_text(c_prelude + "int main(void) {" + body + "\n}", options);
}

Finished run_main(const std::string& body, const std::string& options) {
    const Folder folder;
    folder.write("a.c", c_prelude + "int main(void) {" + body + "\n}");
    return folder.run("spansim run openmp a.c " + options);
}

void check_snippets(const std::string& globals, const std::vector<Snippet>& snippets, int status,
                    const std::string& file) {
    std::string source = c_prelude + globals, calls;
    for (std::size_t i = 0; i < snippets.size(); ++i) {
        source +=
            fmt::format("\n#line 1\n__attribute__((noinline)) void snippet_{}(void) {{{}\n}}", i, snippets[i].body);
        calls += fmt::format("case {0}: snippet_{0}(); break;", i);
    }
    const Folder folder;
    folder.write(file, source + "int main(int n, char** words) { switch (atoi(words[1])) {" + calls + "} }");
    for (std::size_t i = 0; i < snippets.size(); ++i) {
        INFO(snippets[i].body);
        const Finished finished = folder.run(fmt::format("spansim run openmp {} -p 4 --timeout 20 -- {}", file, i));
        CHECK_MESSAGE(finished.status == status, finished.err);
        CHECK_CONTAINS(status == 0 ? finished.err + finished.out : finished.err, snippets[i].message);
        CHECK(finished.out.empty() == (status != 0));
    }
}

void check_fails(const Finished& finished, int status, const std::string& message) {
    CHECK_MESSAGE(finished.status == status, message);
    CHECK(finished.out.empty());
    CHECK_CONTAINS(finished.err, message);
}

}  // namespace spansim::test
