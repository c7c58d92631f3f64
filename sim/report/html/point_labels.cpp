#include "sim/report/html/point_labels.hpp"

#include <algorithm>
#include <cmath>

#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

struct LabelBox {
    Point middle, half_size;

    bool overlaps(const LabelBox& other) const {
        return std::abs(middle.x - other.middle.x) < half_size.x + other.half_size.x &&
               std::abs(middle.y - other.middle.y) < half_size.y + other.half_size.y;
    }
};

/// Where a label may stand, seen from its point, best first.
constexpr std::array label_directions{Point{1, -1}, Point{0, -1}, Point{1, 0}, Point{-1, 1},
                                      Point{0, 1},  Point{-1, 0}, Point{1, 1}, Point{-1, -1}};

}  // namespace

std::vector<std::optional<Point>> place_labels(std::span<const Point> points, std::span<const std::string> labels,
                                               Point top_left, Point bottom_right) {
    constexpr double clearance = 4;
    std::vector<LabelBox> taken;
    taken.reserve(2 * points.size());
    for (const Point& point : points) taken.push_back({point, {clearance - 1, clearance - 1}});
    std::vector<std::optional<Point>> places(labels.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (labels[i].empty()) continue;
        const Point half{text_width(labels[i], small_chart_font) / 2 + 1, small_chart_font / 2 + 1};
        for (const Point& direction : label_directions) {
            const LabelBox box{{points[i].x + direction.x * (half.x + clearance),
                                points[i].y + direction.y * (half.y + clearance)},
                               half};
            const bool is_inside = box.middle.x - half.x >= top_left.x && box.middle.y - half.y >= top_left.y &&
                                   box.middle.x + half.x <= bottom_right.x &&
                                   box.middle.y + half.y <= bottom_right.y;
            if (!is_inside ||
                std::ranges::any_of(taken, [&](const LabelBox& other) { return box.overlaps(other); }))
                continue;
            places[i] = taken.emplace_back(box).middle;
            break;
        }
    }
    return places;
}

}  // namespace spansim
