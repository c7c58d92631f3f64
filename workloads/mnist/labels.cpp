#include "workloads/mnist/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

std::vector<Row> read_rows(const std::string& path) {
    const std::string text = read_text(path, 64 * mebibyte);
    std::vector<Row> rows;
    LineReader lines(text);
    while (const auto line = lines.next()) {
        if (line->size() > longest_line)
            throw InputError(fmt::format("{}:{}: longer than the limit of {} bytes a line", path, lines.number(),
                                         with_commas(longest_line)));
        auto fields = split(*line, ",;\t \"");
        std::erase(fields, std::string_view{});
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
