#include "isa/support/files.hpp"
#include "sim/cli/commands.hpp"
#include "tests/cli/cli.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

std::string manual(const std::string& page) { return read_text(source_path("docs/" + page), mebibyte); }

/// What bash offers for the last of `words`.
std::string completed(const std::string& words) {
    return output_of("source <(spansim show completion); COMP_WORDS=(spansim " + words +
                     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _spansim; printf '%s' \"${COMPREPLY[*]}\"");
}

}  // namespace

TEST_CASE("help, the man page and the manual have every option of every command") {
    std::string man = output_of("spansim show man");
    std::erase(man, '\\');
    const std::string page = manual("commands.md");
    for (const auto& command : commands()) {
        CHECK_CONTAINS(page, command.name);
        const std::string help = output_of("spansim " + command.name + " --help");
        for (const auto& entry : command.options)
            for (const auto& text : {help, man, page}) CHECK_CONTAINS(text, "--" + entry.option.name);
    }
}

TEST_CASE("help names the workloads and their options") {
    CHECK_CONTAINS(output_of("spansim --help"), "graph FILE");
    CHECK_CONTAINS(output_of("spansim run matvec -h"), "(default 784)");
    CHECK(output_of("spansim help sweep matvec") == output_of("spansim sweep matvec --help"));
    CHECK(output_of("spansim --version").starts_with("spansim 0."));
}

TEST_CASE("the manual's tables of settings and figures are current") {
    CHECK_MESSAGE(contains(manual("settings.md"), output_of("spansim show settings --markdown")),
                  "paste in the output of: spansim show settings --markdown");
    CHECK_MESSAGE(contains(manual("results.md"), output_of("spansim show figures --markdown")),
                  "paste in the output of: spansim show figures --markdown");
}

TEST_CASE("groff reads the man page without a warning") {
    if (run("command -v groff").status != 0) return skip("groff is not installed");
    const Finished finished = run("spansim show man | groff -man -ww -Tascii -P-cbou");
    CHECK(finished.err == "");
    CHECK_CONTAINS(finished.out, "--timing-only");
}

TEST_CASE("bash completes commands, workloads, options and values") {
    CHECK(completed("sw") == "sweep");
    CHECK(completed("show k") == "kernels");
    CHECK(completed("run mat") == "matvec");
    CHECK(completed("show graph mat") == "matvec");
    CHECK(completed("run matvec --co") == "--cores --cols");
    CHECK(completed("run matvec --engine ''") == "fast exact reference");
    CHECK(completed("run matvec --machine cou") == "course");
    CHECK(completed("run matvec --set latency.fpmu") == "latency.fpmult=");
    CHECK(completed("sweep matvec --vary ro") == "rows=");
    CHECK(completed("run graph ''").empty());
}
