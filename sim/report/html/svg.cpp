#include "sim/report/html/svg.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"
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

/// Whole words in lines of at most `width`. A word that is too long for a line is shortened.
std::vector<std::string> lines_of(std::string_view text, double width, double font_size) {
    std::vector<std::string> lines;
    for (const std::string_view word : words(text))
        if (!lines.empty() &&
            text_width(lines.back(), font_size) + text_width(word, font_size) + font_size <= width)
            lines.back().append(" ").append(word);
        else
            lines.push_back(shortened(word, width, font_size));
    return lines;
}

}  // namespace

std::string_view colour::text_on(std::string_view fill) {
    const auto channel = [&](std::size_t at) { return std::stoi(std::string(fill.substr(at, 2)), nullptr, 16); };
    return 0.299 * channel(1) + 0.587 * channel(3) + 0.114 * channel(5) < 135 ? white : ink;
}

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

void Svg::labelled_rectangle(Point corner, Point size, std::string_view fill, std::string_view label,
                             std::string_view tip, Pen edge) {
    rectangle(corner, size, fill, tip, edge);
    if (!label.empty() && size.y >= small_chart_font && text_width(label, small_chart_font) + 2 <= size.x)
        text({corner.x + size.x / 2, corner.y + size.y / 2}, label,
             {Anchor::middle, small_chart_font, colour::text_on(fill)});
}

void Svg::dot(Point centre, double radius, std::string_view fill, std::string_view tip) {
    shape("circle", fmt::format("cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'", centre.x, centre.y, radius, fill), tip);
}

void Svg::line(const std::vector<Point>& points, Pen pen, std::string_view tip) {
    shape("polyline", fmt::format("points='{}' fill='none'{}", point_list(points), stroke(pen)), tip);
}

void Svg::area(const std::vector<Point>& points, std::string_view fill, std::string_view tip) {
    shape("polygon", fmt::format("points='{}' fill='{}'", point_list(points), fill), tip);
}

void Svg::text(Point at, std::string_view text, TextStyle style) {
    constexpr std::array anchors{"start", "middle", "end"};
    std::string extras;
    if (style.angle != 0) extras = fmt::format(" transform='rotate({} {:.1f} {:.1f})'", style.angle, at.x, at.y);
    if (style.has_halo) extras += stroke({colour::white, 3}) + " paint-order='stroke'";
    body_ +=
        fmt::format("<text x='{:.1f}' y='{:.1f}' font-size='{}' text-anchor='{}' fill='{}'{}>{}</text>\n", at.x,
                    at.y + 0.35 * style.size, style.size, anchors.at(static_cast<std::size_t>(style.anchor)),
                    style.colour, extras, markup_text(text));
}

double Svg::legend(std::span<const LegendEntry> entries) {
    constexpr double row_height = 18, margin = 8, mark_width = 22;
    if (entries.empty()) return 0;
    Point at{margin, row_height / 2};
    for (const auto& [full_name, mark, pen] : entries) {
        const std::string name = shortened(full_name, narrow_chart - 2 * mark_width, chart_font);
        const double width = mark_width + 5 + text_width(name, chart_font);
        if (at.x > margin && at.x + width > width_) at = {margin, at.y + row_height};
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

std::string Svg::finish(std::string_view id, std::string_view title) const {
    constexpr double title_font = 15, line_height = 19;
    Svg heading(width_);
    double top = 13;
    for (const std::string& line : lines_of(title, width_ - 8, title_font)) {
        heading.text({8, top}, line, {.size = title_font});
        top += line_height;
    }
    // Text lets the pointer through, so that a label does not hide the tip of the shape under it.
    return fmt::format(
        "<svg id='{0}' xmlns='http://www.w3.org/2000/svg' width='{1}' height='{2:.0f}' viewBox='0 0 {1} {2:.0f}' "
        "role='img' aria-label='{3}' font-family='Helvetica, Arial, sans-serif'>\n"
        "<style>g text {{ pointer-events: none }}</style>\n"
        "<rect width='100%' height='100%' fill='{4}'/>\n{5}<g transform='translate(0 {6})'>\n{7}</g>\n</svg>\n",
        id, width_, height_ + top, markup_text(title), colour::white, heading.body_, top, body_);
}

}  // namespace spansim
