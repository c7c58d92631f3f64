// Files that spansim 0.1.0 wrote still open, and mean what they did.

#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"

namespace spansim::test {
namespace {

struct SavedFiles : Folder {
    SavedFiles() { output_of("cp '" + source_path("tests/cli/saved-by-0.1.0") + "'/* .", *this); }
};

TEST_CASE("saved by 0.1.0: a suite passes against its lock file, which --update completes") {
    const SavedFiles folder;
    CHECK_CONTAINS(output_of("spansim check suite.toml", folder), "--update adds them.\n4 of 4 cases passed");
    const std::string updated =
        output_of("spansim check suite.toml --update >&2 && spansim check suite.toml", folder);
    CHECK_FALSE(contains(updated, "--update"));
}

TEST_CASE("saved by 0.1.0: settings that it lacked are not named as changes") {
    const SavedFiles folder;
    const Finished failed = folder.run(
        "sed -i 's/--cores 8/& --set latency.load=3/' suite.toml;"
        "spansim check suite.toml | grep 'machine changed'");
    CHECK(failed.out == "    the machine changed: latency.load 2 -> 3\n");
}

TEST_CASE("saved by 0.1.0: where a machine means more now, check gives the options that restore the record") {
    const SavedFiles folder;
    for (const std::string name : {"preset", "based-on-a-preset", "does-not-fit"}) {
        CAPTURE(name);
        const std::string check = "spansim check revised.toml --case " + name;
        const std::string advice = folder.run(check + " | grep -oP \"add this to the case's run:\\K.*\"").out;
        std::string suite = folder.read("revised.toml");
        suite.insert(suite.find("\"\n", suite.find("run = ", suite.find('"' + name + '"'))),
                     trim(advice).empty() ? "" : " " + std::string(trim(advice)));
        folder.write("revised.toml", suite);
        const Finished finished = folder.run(check);
        CHECK_MESSAGE(finished.status == 0, advice, finished.out);
        CHECK(finished.err == "");
    }
}

TEST_CASE("saved by 0.1.0: a result equals that of its machine file today") {
    CHECK_CONTAINS(
        output_of("spansim run matvec --rows 16 --cols 20 --machine chip.toml --set core.pipeline=serial "
                  "--engine exact --json > now.json && spansim diff result.json now.json",
                  SavedFiles()),
        "agree");
}

TEST_CASE("saved by 0.1.0: trained weights give the loss that they gave then") {
    const auto result = nlohmann::json::parse(output_of(
        "spansim run cnn --net net.config --batch 4 --init weights.mat --forward-only --json", SavedFiles()));
    CHECK(result["results"]["loss"][0].get<double>() == doctest::Approx(0.27783397));  // fresh weights give 1.178
}

}  // namespace
}  // namespace spansim::test
