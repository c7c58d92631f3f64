#include "workloads/mnist/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/mnist/weights.hpp"

namespace spansim::mnist {
namespace {

struct Row {
    double sample, label;
    std::size_t line;
};

constexpr std::size_t longest_line = 10'000;

bool is_whole(double number) { return number >= 0 && std::isfinite(number) && number == std::floor(number); }

/// Such as "#REF!,7". To pass over it as a title or comment would shift every label by one sample.
bool ends_in_label(std::string_view line) {
    const auto cells = split(line, ",;\t");
    return cells.size() == 2 && !cells[0].starts_with("# ") && cells[1].size() == 1 && parse_integer(cells[1]);
}

/// The places of the sample's and the label's cells in a line.
struct Columns {
    std::size_t sample, label;
};

/// Nothing unless the line is a header that names both columns.
std::optional<Columns> named_columns(std::string_view line) {
    std::string header = lower_case(line);
    std::erase(header, '"');
    const auto names = split(header, ",;\t");
    const auto place = [&](std::initializer_list<std::string_view> known) -> std::size_t {
        return std::ranges::find_first_of(names, known) - names.begin();
    };
    const Columns columns{place({"sample", "id", "imageid", "index"}), place({"label"})};
    return std::max(columns.sample, columns.label) < names.size() ? std::optional(columns) : std::nullopt;
}

/// The numbers or words of a line; under a header of more columns, or in another order, only the two that count.
std::vector<std::string_view> fields_of(std::string_view line, const std::optional<Columns>& columns) {
    const auto pieces = [](std::string_view text) {
        auto found = split(text, ",;\t \"");
        std::erase(found, std::string_view{});
        return found;
    };
    const auto cells = split(line, ",;\t");
    if (!columns || line.starts_with('#') || cells.size() <= std::max(columns->sample, columns->label))
        return pieces(line);
    auto fields = pieces(cells[columns->sample]);
    std::ranges::copy(pieces(cells[columns->label]), std::back_inserter(fields));
    return fields;
}

std::vector<Row> read_rows(const std::string& path) {
    const std::string text = read_text(path, 64 * mebibyte);
    std::vector<Row> rows;
    std::optional<Columns> columns;
    LineReader lines(text);
    while (const auto line = lines.next()) {
        if (line->size() > longest_line)
            throw InputError(fmt::format("{}:{}: longer than the limit of {} bytes a line", path, lines.number(),
                                         with_commas(longest_line)));
        if (rows.empty() && !columns) columns = named_columns(*line);
        const auto fields = fields_of(*line, columns);
        if (fields.empty()) continue;
        const auto sample = parse_number(fields[0]);
        const auto label = parse_number(fields.size() == 2 ? fields[1] : "");
        const bool remark = fields[0].starts_with('#') || (rows.empty() && !sample && !label);
        if (remark && !ends_in_label(*line)) continue;
        if (!sample || !label || !is_whole(*sample) || !is_whole(*label) || *label >= classes)
            throw InputError(
                fmt::format("{}:{}: found {}, expected a sample number and a label from 0 to 9, such as 0,7", path,
                            lines.number(), quoted_excerpt(*line)));
        rows.push_back({*sample, *label, lines.number()});
    }
    if (rows.empty()) throw InputError(path + ": found no labels, expected lines such as 0,7");
    return rows;
}

}  // namespace

LabelsFile read_labels_file(const std::string& path) {
    auto rows = read_rows(path);
    std::ranges::stable_sort(rows, {}, &Row::sample);
    LabelsFile file{rows.front().sample == 0 ? 0 : 1, {}};
    for (const Row& row : rows) {
        if (const auto next = file.first_sample + std::ssize(file.labels); row.sample != static_cast<double>(next))
            throw InputError(fmt::format("{}:{}: found sample {}, expected {}: each number once, from 0 or 1", path,
                                         row.line, row.sample, next));
        file.labels.push_back(static_cast<std::uint8_t>(row.label));
    }
    return file;
}

}  // namespace spansim::mnist
