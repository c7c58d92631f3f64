#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace spansim {

/// Charts are drawn at two widths, so that their text keeps its size on a phone.
inline constexpr double wide_chart = 720, narrow_chart = 340;
inline constexpr double chart_font = 12, small_chart_font = 11;

namespace colour {

inline constexpr std::string_view ink = "#1c2430", faint = "#dde1e6", grey = "#8a939e", white = "#ffffff",
                                  blue = "#17609c", orange = "#e8963a", green = "#1d7f5f", red = "#b8322a",
                                  sky = "#8fc3e8", purple = "#6b4a9b", yellow = "#e3cf5b";

/// For the series of a chart. Dark and light alternate, so that neighbours differ in black-and-white print too.
inline constexpr std::array<std::string_view, 10> series{blue,   orange, green,     sky,       red,
                                                         yellow, purple, "#a5d6a7", "#7a5230", "#eba9c9"};

/// Series past the tenth are grey.
inline std::string_view of_series(std::size_t index) { return index < series.size() ? series.at(index) : grey; }

/// White or ink, whichever can be read on a fill of the form "#rrggbb".
std::string_view text_on(std::string_view fill);

}  // namespace colour

struct Point {
    double x = 0, y = 0;
};

struct Pen {
    std::string_view colour = colour::ink;
    double width = 1;
    std::string_view dashes = {};  ///< lengths of dashes and gaps, such as "6 3"
};

enum class Anchor : std::uint8_t { start, middle, end };

struct TextStyle {
    Anchor anchor = Anchor::start;
    double size = chart_font;
    std::string_view colour = colour::ink;
    double angle = 0;       ///< degrees, clockwise
    bool has_halo = false;  ///< a white outline, which keeps it readable over lines
};

struct LegendEntry {
    enum class Mark : std::uint8_t { block, line, dot };

    std::string name;
    Mark mark = Mark::block;
    Pen pen;
};

/// A drawing that needs no style sheet, so that it can be saved alone. All text is escaped here. A `tip` shows when
/// the pointer rests on a shape.
class Svg {
public:
    explicit Svg(double width) : width_(width) {}

    void rectangle(Point corner, Point size, std::string_view fill, std::string_view tip = {}, Pen edge = {{}, 0});
    /// A rectangle with `label` in its middle, if that fits.
    void labelled_rectangle(Point corner, Point size, std::string_view fill, std::string_view label,
                            std::string_view tip, Pen edge = {{}, 0});
    void dot(Point centre, double radius, std::string_view fill, std::string_view tip = {});
    void line(const std::vector<Point>& points, Pen pen, std::string_view tip = {});
    void area(const std::vector<Point>& points, std::string_view fill, std::string_view tip);
    /// `at` is at half the text's height.
    void text(Point at, std::string_view text, TextStyle style = {});

    /// Draws the entries in rows from the top, and gives the height that they take.
    double legend(std::span<const LegendEntry> entries);

    void set_height(double height) { height_ = height; }
    double width() const { return width_; }

    /// The whole element, with the title drawn above. Its first and last tags each start a line.
    std::string finish(std::string_view id, std::string_view title) const;

private:
    void shape(std::string_view tag, const std::string& attributes, std::string_view tip);

    double width_, height_ = 0;
    std::string body_;
};

}  // namespace spansim
