#include "sim/report/html/page.hpp"

#include <fmt/format.h>

#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_unfolded_rows = 32;

constexpr std::string_view style_sheet = R"(
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #1c2430; background: #fff; max-width: 760px;
       margin: 1.4em auto; padding: 0 10px; overflow-wrap: break-word }
h1 { font-size: 1.5em; line-height: 1.2; margin: .5em 0 }
h2 { font-size: 1.2em; margin-top: 1.8em; border-bottom: 1px solid #dde1e6; break-after: avoid }
h2 a { float: right; font-size: 13px; font-weight: normal; margin-top: .3em }
a { color: #17609c }
nav, dl { display: flex; flex-wrap: wrap; gap: .4em 1.5em; margin: .8em 0 }
dt { font-size: 13px; color: #444d59 }
dd { margin: 0; font-size: 1.25em; font-weight: bold }
.finding { border-left: 4px solid #17609c; background: #eef5fb; padding: .5em .7em; margin: .8em 0 }
figure { margin: 1.4em 0; break-inside: avoid }
.wide svg { max-width: 100%; height: auto }
.narrow { display: none }
.narrow, .scrolls { overflow-x: auto }
figcaption { font-size: 13px; color: #444d59; padding: 0 8px }
pre { font-size: 12px; background: #f4f6f8; padding: .7em; white-space: pre-wrap }
summary { cursor: pointer; margin-top: .8em }
table { border-collapse: collapse; font-size: 13px; width: 100%; margin: .6em 0 }
th, td { text-align: left; vertical-align: top; padding: .2em .5em; border-bottom: 1px solid #dde1e6 }
td { max-width: 26em }
tr { break-inside: avoid }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
@media screen and (max-width: 700px) {
  body { margin: .6em auto; font-size: 14px }
  h1 { font-size: 1.3em }
  td { max-width: 11em }
  td:last-child:not(.number) { min-width: 9em }
  .wide { display: none }
  .narrow { display: block }
}
@media print {
  body { margin: 0; max-width: none; font-size: 13px }
  pre { font-size: 9px }
  svg { max-width: 100%; max-height: 22cm }
  a, nav { display: none }
  ::details-content { content-visibility: visible }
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

std::string table_cell(std::string_view tag, const Column& column, std::string_view text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, column.is_number ? " class='number'" : "", markup_text(text));
}

}  // namespace

void Page::heading(std::string_view text) { sections_.push_back({markup_text(text), {}}); }

void Page::key_figures(const std::vector<KeyFigure>& figures) {
    body() += "<dl>\n";
    for (const auto& [label, value] : figures)
        body() += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", markup_text(label), markup_text(value));
    body() += "</dl>\n";
}

void Page::finding(std::string_view text) {
    body() += fmt::format("<p class='finding'>{}</p>\n", markup_text(text));
}

void Page::paragraph(std::string_view text) {
    if (!text.empty()) body() += fmt::format("<p>{}</p>\n", markup_text(text));
}

void Page::verbatim(std::string_view text) { body() += fmt::format("<pre>{}</pre>\n", markup_text(text)); }

void Page::table(const std::vector<Column>& columns, const TableRows& rows) {
    if (rows.empty()) return;
    body() += "<div class='scrolls'><table>\n<thead><tr>";
    for (const Column& column : columns) body() += table_cell("th", column, column.heading);
    body() += "</tr></thead>\n";
    for (const auto& row : rows) {
        body() += "<tr>";
        for (std::size_t i = 0; i < columns.size(); ++i) body() += table_cell("td", columns[i], row.at(i));
        body() += "</tr>\n";
    }
    body() += "</table></div>\n";
}

void Page::titled_table(std::string_view title, const std::vector<Column>& columns, const TableRows& rows) {
    if (rows.empty()) return;
    body() += fmt::format("<details{}><summary>{}</summary>\n", rows.size() <= most_unfolded_rows ? " open=''" : "",
                          markup_text(title));
    table(columns, rows);
    body() += "</details>\n";
}

void Page::figure(std::string_view id, std::string_view title, const Svg& wide, const Svg* narrow,
                  std::string_view caption) {
    const std::string svg = wide.finish(id, title);
    body() += fmt::format("<figure>\n<div class='{}'>\n{}</div>\n", narrow != nullptr ? "wide" : "scrolls", svg);
    if (narrow != nullptr)
        body() +=
            fmt::format("<div class='narrow'>\n{}</div>\n", narrow->finish(fmt::format("{}-narrow", id), title));
    body() += fmt::format("<figcaption>{}\n<a download='{}.svg' href=\"data:image/svg+xml;charset=utf-8,{}\">",
                          markup_text(caption), id, percent_encoded(svg));
    body() += "Save as SVG</a></figcaption>\n</figure>\n";
}

std::string Page::finish() const {
    std::string contents, rest;
    for (std::size_t i = 1; i < sections_.size(); ++i) {
        const Section& section = sections_[i];
        if (section.body.empty()) continue;
        contents += fmt::format("<a href='#section-{}'>{}</a>\n", i, section.heading);
        rest += fmt::format("<h2 id='section-{}'>{} <a href='#contents'>contents</a></h2>\n{}", i, section.heading,
                            section.body);
    }
    return fmt::format(
        "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n"
        "<meta name='viewport' content='width=device-width, initial-scale=1'/>\n"
        "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n{2}"
        "<nav id='contents' aria-label='Contents'>\n{3}</nav>\n{4}</body>\n</html>\n",
        markup_text(title_), style_sheet, sections_.front().body, contents, rest);
}

}  // namespace spansim
