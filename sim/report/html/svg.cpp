#include "sim/report/html/svg.hpp"

#include <fmt/format.h>

#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

std::string stroke(Pen pen) {
    if (pen.width == 0) return "";
    return fmt::format(" stroke='{}' stroke-width='{}'", pen.colour, pen.width) +
           (pen.dashes.empty() ? "" : fmt::format(" stroke-dasharray='{}'", pen.dashes));
}

std::string point_list(const std::vector<Point>& points) {
    std::string list;
    for (const Point& point : points)
        list += fmt::format("{}{:.1f},{:.1f}", list.empty() ? "" : " ", point.x, point.y);
    return list;
}

}  // namespace

void Svg::shape(std::string_view tag, const std::string& attributes, std::string_view tip) {
    body_ += tip.empty() ? fmt::format("<{} {}/>\n", tag, attributes)
                         : fmt::format("<{0} {1}><title>{2}</title></{0}>\n", tag, attributes, markup_text(tip));
}

void Svg::rectangle(Point corner, Point size, std::string_view fill, std::string_view tip, Pen edge) {
    shape("rect",
          fmt::format("x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'{}", corner.x, corner.y,
                      size.x, size.y, fill, stroke(edge)),
          tip);
}

void Svg::dot(Point centre, double radius, std::string_view fill, std::string_view tip) {
    shape("circle", fmt::format("cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'", centre.x, centre.y, radius, fill), tip);
}

void Svg::line(const std::vector<Point>& points, Pen pen) {
    shape("polyline", fmt::format("points='{}' fill='none'{}", point_list(points), stroke(pen)), {});
}

void Svg::area(const std::vector<Point>& points, std::string_view fill, std::string_view tip) {
    shape("polygon", fmt::format("points='{}' fill='{}'", point_list(points), fill), tip);
}

void Svg::text(Point at, std::string_view text, TextStyle style) {
    constexpr std::array anchors{"start", "middle", "end"};
    const std::string turn =
        style.angle == 0 ? "" : fmt::format(" transform='rotate({} {:.1f} {:.1f})'", style.angle, at.x, at.y);
    body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' font-size='{}' text-anchor='{}' fill='{}'{}>{}</text>\n",
                         at.x, at.y + 0.35 * style.size, style.size,
                         anchors.at(static_cast<std::size_t>(style.anchor)), style.colour, turn, markup_text(text));
}

double Svg::legend(std::span<const LegendEntry> entries) {
    constexpr double row_height = 18, margin = 8, mark_width = 22;
    if (entries.empty()) return 0;
    Point at{margin, row_height / 2};
    for (const auto& [full_name, mark, pen] : entries) {
        const std::string name = shortened(full_name, chart_width / 2, chart_font);
        const double width = mark_width + 5 + text_width(name, chart_font);
        if (at.x + width > chart_width) at = {margin, at.y + row_height};
        switch (mark) {
            case LegendEntry::Mark::block: rectangle({at.x, at.y - 5}, {mark_width, 10}, pen.colour); break;
            case LegendEntry::Mark::line: line({at, {at.x + mark_width, at.y}}, pen); break;
            case LegendEntry::Mark::dot: dot({at.x + mark_width - 6, at.y}, pen.width, pen.colour); break;
        }
        text({at.x + mark_width + 5, at.y}, name);
        at.x += width + 12;
    }
    return at.y + row_height;
}

std::string Svg::finish(std::string_view id, std::string_view title, double height) const {
    constexpr double title_height = 32, title_font = 15;
    Svg heading;
    heading.text({8, 15}, shortened(title, chart_width - 16, title_font), {.size = title_font});
    return fmt::format(
        "<svg id='{0}' xmlns='http://www.w3.org/2000/svg' width='{1}' height='{2:.0f}' viewBox='0 0 {1} {2:.0f}' "
        "role='img' aria-label='{3}' font-family='Helvetica, Arial, sans-serif'>\n"
        "<rect width='100%' height='100%' fill='{4}'/>\n{5}<g transform='translate(0 {6})'>\n{7}</g>\n</svg>\n",
        id, chart_width, height + title_height, markup_text(title), colour::white, heading.body_, title_height,
        body_);
}

}  // namespace spansim
