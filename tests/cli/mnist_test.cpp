#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "isa/support/digest.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "tests/support/support.hpp"
#include "workloads/mnist/weights.hpp"

using namespace spansim;
using namespace spansim::mnist;

namespace {

constexpr int image_count = 12;
const std::array<std::string, 4> mappings{"neuron", "split", "split --parts 9", "image"};

std::string idx(std::initializer_list<std::uint32_t> extents, const std::string& data) {
    std::string bytes{0, 0, 8, static_cast<char>(extents.size())};
    for (const auto extent : extents)
        for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(extent >> shift);
    return bytes + data;
}

/// A random net and images as files, and the answers that double precision gives.
struct Files : test::Folder {
    Files() {
        Random random(7);
        for (float& weight : weights) weight = random.normal() / 10;
        for (char& pixel : images) pixel = static_cast<char>(random.below(4) == 0 ? random.bits() : 0);
        std::string labels;
        for (int image = 0; image < image_count; ++image) {
            const auto logits = logits_of(image);
            const auto label = std::ranges::max_element(logits) - logits.begin();
            expected += fmt::format("{},{}\n", image, label);
            labels += static_cast<char>(image < 9 ? label : (label + 1) % classes);
        }
        write("images", idx({image_count, 28, 28}, images));
        write("labels", idx({image_count}, labels));
        write("weights.txt", weights_file(weights));
        write("expected", expected);
    }

    std::vector<double> logits_of(int image) const {
        std::vector<double> values;
        for (const unsigned char pixel : images.substr(image * pixels, pixels)) values.push_back(pixel / 255.0);
        auto weight = weights.begin();
        for (const auto units : {hidden_units, classes}) {
            std::vector<double> next(units);
            for (double& sum : next) {
                for (const double value : values) sum += *weight++ * value;
                sum += *weight++;
                if (units == hidden_units) sum = std::max(sum, 0.0);
            }
            values = next;
        }
        return values;
    }

    test::Finished mnist(const std::string& options) const {
        return run("spansim run mnist --images images --weights weights.txt " + options);
    }

    std::vector<float> weights = std::vector<float>(weight_count);
    std::string images = std::string(image_count * pixels, 0);
    std::string expected;
};

nlohmann::json json_of(const test::Finished& finished) {
    REQUIRE_MESSAGE(finished.status == 0, finished.err);
    return nlohmann::json::parse(finished.out);
}

}  // namespace

TEST_CASE("matvec takes its closed form for any size, latencies and core count") {
    const auto course = json_of(test::run("spansim run matvec --cores 64 --json"));
    CHECK(course["t1"] == 10'198'000);
    CHECK(course["tp"] == 163'168);
    Random random(1);
    for (int draw = 0; draw < 12; ++draw) {
        std::string command = "spansim run matvec --json";
        const auto option = [&](const char* name, std::int64_t most) {
            const auto value = random.between(1, most);
            command += fmt::format(" --{}={}", name, value);
            return value;
        };
        const auto latency = [&](const char* op) { return option(fmt::format("set latency.{}", op).c_str(), 20); };
        const auto rows = option("rows", 3000), cols = option("cols", 300),
                   cores = option("cores", draw < 2 ? 1 << 20 : 200);
        const auto fxadd = latency("fxadd"), branch = latency("branch"), load = latency("load"),
                   store = latency("store"), fpmult = latency("fpmult"), fpadd = latency("fpadd"),
                   fpmove = latency("fpmove");
        const auto row = (2 * fxadd + branch) * (cols + 1) + fpmove + cols * (2 * load + fpmult + fpadd) + store;
        const auto result = json_of(test::run(command));
        CHECK(result["t1"] == rows * row);
        CHECK(result["tp"] == (rows + cores - 1) / cores * row);
    }
}

TEST_CASE("every mapping gives the labels and softmax of a double-precision net") {
    const Files files;
    Digest labels;
    for (LineReader lines(files.expected); const auto line = lines.next();)
        labels.add(parse_integer(split(*line, ",")[1]).value());
    for (const auto& mapping : mappings) {
        const auto results = json_of(
            files.mnist("--labels labels --expect expected --predictions out --probabilities p --json --mapping " +
                        mapping))["results"];
        CHECK(results == nlohmann::json{{"images", image_count},
                                        {"accuracy", 0.75},
                                        {"mismatches", 0},
                                        {"predictions_digest", labels.value()}});
        CHECK(files.read("out") == files.expected);
        const std::string text = files.read("p");
        const auto rows = words(text);
        REQUIRE(rows.size() == image_count);
        for (int image = 0; image < image_count; ++image) {
            const auto logits = files.logits_of(image);
            double total = 0;
            for (const double logit : logits) total += std::exp(logit);
            for (int label = 0; label < classes; ++label)
                CHECK(parse_number(split(rows[image], ",").at(label + 1)).value() ==
                      doctest::Approx(std::exp(logits[label]) / total).epsilon(1e-4));
        }
    }
}

TEST_CASE("softmax sums to 1 for logits of plus and minus 10,000") {
    const test::Folder folder;
    std::vector<float> weights(weight_count);
    for (int label = 0; label < classes; ++label)
        weights[weight_count - 1 - label * (hidden_units + 1)] = label < 2 ? 1e4F : -1e4F;
    folder.write("weights", weights_file(weights));
    REQUIRE(folder.run("spansim run mnist --weights weights --probabilities p").status == 0);
    CHECK(folder.read("p") == "0,0,0,0,0,0,0,0,0,0.5,0.5\n");
}

TEST_CASE("t1 depends on no core count, and grows with the images past 32 bits") {
    const auto one = json_of(test::run("spansim run mnist --json"));
    CHECK(one["tp"] == one["t1"]);
    const auto many = json_of(test::run("spansim run mnist --json --cores 48 --count 10000 --timing-only"));
    CHECK(many["t1"] == one["t1"].get<std::uint64_t>() * 10'000);
    CHECK(many["t1"] > 100'000'000'000);
    CHECK_FALSE(one["results"].contains("accuracy"));
}

TEST_CASE("labels files are read as people save them") {
    const Files files;
    for (const char* edit : {R"(awk -F, '{ print $1 + 1 ", " $2 }')",
                             R"(sed '1s/^/\xEF\xBB\xBFSample;Label\r\n/; s/,/;/; s/$/ \r\n/')",
                             R"(awk -F, 'NR == 1 { print "Label,Note,Sample" } { print $2 ",a b," $1 }')",
                             R"(sed 's/,/"\t"/; s/.*/"&"/' | tac)"}) {
        files.run(fmt::format("cat expected | {} > 'é dited'", edit));
        CHECK_MESSAGE(json_of(files.mnist("--json --expect 'é dited'"))["results"]["mismatches"] == 0, edit);
    }
}

TEST_CASE("a mismatch exits 1, names the images and leaves output files alone") {
    const Files files;
    files.write("out", "old");
    files.run(
        "awk -F, '{ print $1 \",\" ($2 + 1) % 10 }' expected > all; (head -3 expected; sed -n 4p all; tail -n +5 "
        "expected) > one");
    const auto one = files.mnist("--expect one --predictions out"), all = files.mnist("--expect all");
    CHECK(one.status == 1);
    CHECK_CONTAINS(one.err, "1 of 12 labels differ from one: image 3 gave");
    CHECK_FALSE(test::contains(one.err, "--pixel-scale"));
    CHECK_CONTAINS(all.err, "--pixel-scale 1");
    CHECK(files.read("out") == "old");
}

TEST_CASE("bad files exit 2 with the cause, and leave output files alone") {
    Files files;
    files.write("out", "old");
    files.write("claims", idx({2'000'000, 28, 28}, files.images));
    files.write("absurd", idx({~0U, ~0U, ~0U}, ""));
    files.write("small", idx({1, 2, 2}, "abcd"));
    files.weights[4] = NAN;
    files.write("nan", weights_file(files.weights));
    files.run(
        "gzip -k images; head -c 1000 images.gz > cut.gz; head -c -4 images.gz > tail.gz; head -c 100 weights.txt "
        "> short;"
        "(cat images; head -c 50000000 /dev/zero) | gzip -1 > bomb.gz; sed 3d expected > gap; sed '2s/,.*/,12/' "
        "expected > twelve");
    CHECK(files.run("spansim run mnist --images images.gz --weights weights.txt --expect expected").status == 0);
    const std::string real = "--images images --weights weights.txt ";
    const std::pair<std::string, std::string> cases[] = {
        {"--images labels --labels images", "labels: found a list of labels, expected images"},
        {"--images cut.gz", "cut.gz: truncated"},
        {"--images tail.gz", "tail.gz: truncated"},
        {"--images claims", "claims 2000000 x 28 x 28 bytes of data, but it holds 9,408"},
        {"--images absurd", "absurd: truncated"},
        {"--images bomb.gz", "but it holds more"},
        {"--images small", "2 x 2 pixels, expected 28 x 28"},
        {"--images expected", "expected: found text that starts '0,"},
        {"--images absent", "cannot read absent"},
        {"--data .", "found no t10k-images"},
        {"--weights short", "short: found 100 bytes, expected 3,180,040"},
        {"--weights nan", "nan: found nan as weight 5"},
        {real + "--count 13", "at most the 12 images"},
        {real + "--expect gap", "gap:3: found sample 3, expected 2"},
        {real + "--expect twelve", "twelve:2: found '1,12'"},
        {real + "--timing-only", "--predictions needs values"},
    };
    for (const auto& [options, message] : cases) {
        const auto finished = files.run("spansim run mnist --predictions out " + options);
        CHECK(finished.status == 2);
        CHECK_CONTAINS(finished.err, message);
    }
    CHECK(files.read("out") == "old");
}

TEST_CASE("the real test set has no mismatch under any mapping") {
    const auto data = test::outside_data("mnist");
    if (!data) return;
    for (const auto& mapping : mappings) {
        const auto command = fmt::format(
            "spansim run mnist --json --data '{0}' --weights '{0}/weights.bin' --expect '{0}/expected-labels.txt' "
            "--mapping {1}",
            *data, mapping);
        auto results = json_of(test::run(command))["results"];
        results.erase("predictions_digest");
        CHECK(results == nlohmann::json{{"images", 10'000}, {"accuracy", 0.9817}, {"mismatches", 0}});
    }
}
