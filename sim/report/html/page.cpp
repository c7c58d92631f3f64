#include "sim/report/html/page.hpp"

#include <fmt/format.h>

#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #1c2430; background: #fff; max-width: 760px;
       margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.6em }
h2 { font-size: 1.2em; margin-top: 1.8em; border-bottom: 1px solid #dde1e6; break-after: avoid }
figure { margin: 1.4em 0; break-inside: avoid }
svg { max-width: 100%; height: auto }
figcaption { font-size: 13px; color: #444d59; padding: 0 8px }
pre { font-size: 11px; background: #f4f6f8; padding: .7em; white-space: pre-wrap }
table { border-collapse: collapse; font-size: 13px; width: 100%; margin: 1em 0 }
th, td { text-align: left; vertical-align: top; padding: .2em .6em; border-bottom: 1px solid #dde1e6 }
td { max-width: 26em }
tr { break-inside: avoid }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
@media print {
  body { margin: 0; max-width: none; font-size: 13px }
  pre { font-size: 9px }
  svg { max-height: 22cm }
  a { display: none }
}
)";

/// As the text of a URL inside double quotes.
std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const char letter : text)
        if (std::string_view("%#<>&\"\n").find(letter) == std::string_view::npos)
            encoded += letter;
        else
            encoded += fmt::format("%{:02X}", static_cast<int>(letter));
    return encoded;
}

std::string cell(std::string_view tag, const Column& column, std::string_view text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, column.is_number ? " class='number'" : "", markup_text(text));
}

}  // namespace

void Page::heading(std::string_view text) { body_ += fmt::format("<h2>{}</h2>\n", markup_text(text)); }

void Page::paragraph(std::string_view text) {
    if (!text.empty()) body_ += fmt::format("<p>{}</p>\n", markup_text(text));
}

void Page::verbatim(std::string_view text) { body_ += fmt::format("<pre>{}</pre>\n", markup_text(text)); }

void Page::table(const std::vector<Column>& columns, const TableRows& rows) {
    body_ += "<table>\n<thead><tr>";
    for (const Column& column : columns) body_ += cell("th", column, column.heading);
    body_ += "</tr></thead>\n";
    for (const auto& row : rows) {
        body_ += "<tr>";
        for (std::size_t i = 0; i < columns.size(); ++i) body_ += cell("td", columns[i], row.at(i));
        body_ += "</tr>\n";
    }
    body_ += "</table>\n";
}

void Page::chart(std::string_view id, std::string_view title, const Drawing& drawing, std::string_view caption) {
    const std::string svg = drawing.svg.finish(id, title, drawing.height);
    body_ += fmt::format(
        "<figure>\n{}<figcaption>{}\n"
        "<a download='{}.svg' href=\"data:image/svg+xml;charset=utf-8,{}\">Save as "
        "SVG</a></figcaption>\n</figure>\n",
        svg, markup_text(caption), id, percent_encoded(svg));
}

std::string Page::finish() const {
    return fmt::format(
        "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n"
        "<meta name='viewport' content='width=device-width, initial-scale=1'/>\n"
        "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n{2}</body>\n</html>\n",
        markup_text(title_), style, body_);
}

}  // namespace spansim
