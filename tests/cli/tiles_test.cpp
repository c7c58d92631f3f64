#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"

namespace spansim {
namespace {

using namespace test;

nlohmann::json result_of_net(const std::string& options) {
    return nlohmann::json::parse(output_of("spansim run " + options + " --json"));
}

TEST_CASE("tiles: a net's losses and predictions are the same for every tile and machine") {
    for (const std::string net : {"mnist --count 5", "mnist --count 5 --mapping image",
                                  "mnist --count 2 --mapping split", "mnist-train --count 7 --epochs 2",
                                  "cnn --batch 3 --epochs 2", "cnn --batch 3 --epochs 2 --conv direct"}) {
        CAPTURE(net);
        const auto plain = result_of_net(net);
        const auto tiled = result_of_net(net + " --tile 3x7 -p 5 --set core.fma=true --set core.simd=16");
        CHECK(plain["results"].contains("predictions_digest"));
        CHECK(tiled["results"] == plain["results"]);
        CHECK(result_of_net(net + " --tile 3x7 --timing-only")["ops"]["load"] < plain["ops"]["load"]);
    }
}

TEST_CASE("tiles: KimCNN at 4x4 issues a multiply-add in most cycles of an in-order core") {
    const auto result = result_of_net(
        "cnn --tile 4x4 --timing-only --set core.pipeline=inorder --set core.fma=true --set core.loops=hardware "
        "--set core.registers=32");
    // Each multiply-add of a 4 x 4 tile needs half a load, so two cycles in three is the most.
    const double share = result["ops"]["fpfma"].get<double>() / result["tp"].get<double>();
    CHECK(share > 0.55);
    CHECK(share < 2.0 / 3);
}

}  // namespace
}  // namespace spansim
