#include <algorithm>

#include "sim/report/html/markup.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/point_labels.hpp"
#include "sim/report/html/sweep_digest.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

std::string labels_of(const Scale& scale) {
    std::string labels;
    for (const Tick& tick : scale.ticks()) labels += tick.label + " ";
    return labels;
}

}  // namespace

TEST_CASE("markup keeps any bytes as text") {
    CHECK(markup_text("<a href=\"x\">&'") == "&lt;a href=&quot;x&quot;&gt;&amp;&#39;");
    CHECK(markup_text("caf\xC3\xA9 \x01\x1b") == "caf\xC3\xA9 ??");
    CHECK(markup_text("a\xFFz") == "az");
}

TEST_CASE("a shortened label fits, and keeps both ends and whole letters") {
    CHECK(shortened("hidden", 100, 12) == "hidden");
    const std::string label = shortened("éééééééééééééééééééééééé_17", 100, 12);
    CHECK(text_width(label, 12) <= 100);
    CHECK(label.starts_with("éé"));
    CHECK(label.ends_with("17"));
    CHECK(markup_text(label) == label);
}

TEST_CASE("short numbers have three digits and a prefix") {
    CHECK(short_number(0) == "0");
    CHECK(short_number(999) == "999");
    CHECK(short_number(999.7) == "1k");
    CHECK(short_number(10'198'000) == "10.2M");
    CHECK(short_number(1.8e19) == "18E");
}

TEST_CASE("scales end on round values") {
    CHECK(labels_of({3, 64, Spacing::linear, 9}) == "0 10 20 30 40 50 60 70 ");
    CHECK(labels_of({1000, 1e6, Spacing::powers_of_ten, 9}) == "1k 10k 100k 1M ");
    CHECK(labels_of({1, 65'536, Spacing::powers_of_two, 9}) == "1 4 16 64 256 1,024 4,096 16,384 65,536 ");
    CHECK(Scale(1, 16, Spacing::powers_of_two, 9).position(4) == doctest::Approx(0.5));
    CHECK(Scale(0, 0, Spacing::linear, 9).position(0) == 0);
    CHECK(Scale(1, 1, Spacing::powers_of_ten, 9).position(1) == 0);
}

TEST_CASE("layers are stacked, and a chart's link holds the same drawing") {
    // The frame runs from x = 37.7 to 710.2 and y = 268 up to 18; both scales end at 4.
    const Plot plot{
        {"x"},
        {"y"},
        {{"", Series::Kind::layer, {}, {{0, 1}, {4, 1}}}, {"", Series::Kind::layer, {}, {{0, 1}, {4, 3}}}}};
    Page page("page");
    page.chart("c", "100% <b>", plot, "caption");
    const std::string html = page.finish();
    CHECK_CONTAINS(html, "<polygon points='37.7,143.0 710.2,18.0 710.2,268.0 37.7,268.0'");
    CHECK_CONTAINS(html, "%3Cpolygon points='37.7,143.0 710.2,18.0 710.2,268.0 37.7,268.0'");
    CHECK_CONTAINS(html, "100%25 %26lt;b%26gt;");
}

TEST_CASE("labels cover no point and no other label, and stay inside") {
    const std::vector<Point> points(20, {100, 100});
    const auto places = place_labels(points, std::vector<std::string>(20, "label"), {0, 0}, {200, 110});
    std::vector<Point> placed;
    for (const auto& place : places)
        if (place) placed.push_back(*place);
    CHECK(placed.size() >= 2);
    const double width = text_width("label", small_chart_font);
    placed.push_back(points.front());
    for (const Point& a : placed)
        for (const Point& b : placed)
            CHECK((&a == &b || std::abs(a.x - b.x) >= width / 2 || std::abs(a.y - b.y) >= small_chart_font / 2));
    for (const Point& place : placed) CHECK(place.y + small_chart_font / 2 <= 110);
}

TEST_CASE("a projection of a long axis keeps both its ends, and the best and worst over other axes") {
    Projection projection(AxisSample(1, 1001, 5));
    for (std::uint64_t other = 0; other < 3; ++other)
        for (std::uint64_t index = 0; index <= 1000; ++index)
            projection.add(std::array{other, index}, {index + (other + 2) % 3});
    CHECK(projection.columns().chosen() == std::vector<std::optional<std::uint64_t>>{0, 250, 500, 750, 1000});
    CHECK(projection.cell(2)->fastest.tp == 500);
    CHECK(projection.cell(2)->slowest_tp == 502);
}

TEST_CASE("a reservoir is bounded, and draws on all that it is offered") {
    Reservoir<int> reservoir(100);
    for (int i = 0; i < 100'000; ++i) reservoir.offer([&] { return i; });
    CHECK(reservoir.items().size() == 100);
    const auto late = std::ranges::count_if(reservoir.items(), [](int item) { return item >= 50'000; });
    CHECK(late > 30);
    CHECK(late < 70);
}
