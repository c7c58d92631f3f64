#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/report/html/svg.hpp"

namespace spansim {

struct Column {
    std::string heading;
    bool is_number = true;
};

using TableRows = std::vector<std::vector<std::string>>;

/// A main figure, shown large.
struct KeyFigure {
    std::string label, value;
};

/// An HTML page that holds all it needs: no script, and nothing to fetch. All text is escaped here. What comes
/// before the first heading is the answer, and a list of the headings follows it.
class Page {
public:
    explicit Page(std::string title) : title_(std::move(title)) {}

    /// Starts a section. One that gets no content is left out.
    void heading(std::string_view text);

    void key_figures(const std::vector<KeyFigure>& figures);
    /// A paragraph that stands out.
    void finding(std::string_view text);
    void paragraph(std::string_view text);
    void verbatim(std::string_view text);
    void table(const std::vector<Column>& columns, const TableRows& rows);
    /// The same under a title, on which the reader must click to see a long table.
    void titled_table(std::string_view title, const std::vector<Column>& columns, const TableRows& rows);

    /// Anything with a function `draw(content, width)`, and a link that saves it as `id`.svg.
    template <class Content>
    void chart(std::string_view id, std::string_view title, const Content& content, std::string_view caption) {
        const Svg narrow = draw(content, narrow_chart);
        figure(id, title, draw(content, wide_chart), &narrow, caption);
    }
    /// A chart with only a wide form, which scrolls sideways on a phone.
    void wide_only_chart(std::string_view id, std::string_view title, const Svg& wide, std::string_view caption) {
        figure(id, title, wide, nullptr, caption);
    }

    std::string finish() const;

private:
    struct Section {
        std::string heading, body;
    };

    std::string& body() { return sections_.back().body; }
    void figure(std::string_view id, std::string_view title, const Svg& wide, const Svg* narrow,
                std::string_view caption);

    std::string title_;
    std::vector<Section> sections_{1};  ///< the first has no heading
};

}  // namespace spansim
