#include "workloads/data/image_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim {
namespace {

/// How many lines, such as a title, may stand above the table.
constexpr int most_title_lines = 10;
/// How many columns there may be beside the pixels.
constexpr std::int64_t most_other_columns = 100;

enum class Column : std::uint8_t { pixel, label, unused };

std::string_view cell_text(std::string_view cell) {
    cell = trim(cell);
    return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"' ? trim(cell.substr(1, cell.size() - 2))
                                                                         : cell;
}

Column column_named(std::string_view cell) {
    const std::string name = lower_case(cell_text(cell));
    for (const char* label : {"label", "labels", "class", "target", "digit", "y"})
        if (name == label) return Column::label;
    // pandas writes its row numbers under no name, and reads that back as "Unnamed: 0".
    for (const char* unused : {"", "id", "imageid", "index", "unnamed: 0"})
        if (name == unused) return Column::unused;
    return Column::pixel;
}

/// "pixel" of "pixel12".
std::string_view without_number(std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

class ImageTable {
public:
    ImageTable(std::string_view text, std::int64_t pixels, const std::string& path)
        : text_(text), pixels_(pixels), path_(path) {}

    Images read() && {
        const std::string_view first = find_first_row();
        const bool has_header = choose_columns(first);
        images_.pixels.reserve(text_.size() / 2);
        if (!has_header) read_row(first);
        while (const auto line = lines_.next())
            if (!is_empty_row(*line) && !(has_header && *line == first)) read_row(*line);
        if (images_.count == 0) refuse("found no images under the header");
        check_that_labels_come_first();
        return std::move(images_);
    }

private:
    static bool is_empty_row(std::string_view line) { return line.find_first_not_of(",; \t\"") == line.npos; }

    /// The first line with a cell for each pixel. This also settles the separator.
    std::string_view find_first_row() {
        std::int64_t widest = 0;
        const bool may_be_table = text_.substr(0, 1000).find('\0') == text_.npos && !trim(text_).starts_with('<');
        for (int titles = 0; may_be_table && titles <= most_title_lines; ++titles) {
            const auto line = lines_.next();
            if (!line) break;
            const auto cells = [&](char separator) { return std::ranges::count(*line, separator) + 1; };
            separator_ = std::ranges::max(std::array{',', ';', '\t'}, {}, cells);
            // A spreadsheet pads a title with empty cells.
            const std::string_view filled = line->substr(0, line->find_last_not_of(",; \t\"") + 1);
            const std::int64_t width = std::ranges::count(filled, separator_) + 1;
            if (width >= pixels_ && width <= pixels_ + most_other_columns && !filled.empty()) return *line;
            // A row of numbers is data, and to pass over it would lose an image.
            widest = std::max(widest, width);
            if (width > 2 && parse_number(cell_text(filled.substr(filled.rfind(separator_) + 1)))) break;
        }
        throw InputError(fmt::format(
            "{}: found {}{}; expected images: IDX, .npz, .npy, or CSV with a column for each of the {} pixels",
            path_, file_start(text_), widest > 2 ? fmt::format(", with {} columns", with_commas(widest)) : "",
            with_commas(pixels_)));
    }

    /// Gives whether the row is a header.
    bool choose_columns(std::string_view first_row) {
        auto cells = split(first_row.substr(0, first_row.find_last_not_of(",; \t") + 1), {&separator_, 1});
        std::ranges::transform(cells, cells.begin(), cell_text);
        const auto names = std::ranges::count_if(cells, [](auto cell) { return !parse_number(cell); });
        // pandas numbers the columns that have no names.
        const bool counts_up =
            cells.size() > 16 && std::ranges::adjacent_find(cells.begin() + 1, cells.end(), [](auto a, auto b) {
                                     return parse_whole(a).value_or(-2) != parse_whole(b).value_or(-2) - 1;
                                 }) == cells.end();
        const bool is_header = counts_up || 2 * names > std::ssize(cells);
        for (const auto cell : cells) columns_.push_back(is_header ? column_named(cell) : Column::pixel);
        const bool are_numbered = is_header && keep_numbered_pixels(cells);

        if (count(Column::pixel) == pixels_ + 1 && count(Column::label) == 0) {
            *std::ranges::find(columns_, Column::pixel) = Column::label;
            label_is_guessed_ = true;
        }
        if (count(Column::pixel) != pixels_ || count(Column::label) > 1)
            refuse(fmt::format(
                "found {} columns; expected one for each of the {} pixels, and at most one for the label",
                with_commas(cells.size()), with_commas(pixels_)));
        place_pixels(are_numbered ? cells : std::vector<std::string_view>(cells.size()));
        return is_header;
    }

    std::int64_t count(Column kind) const { return std::ranges::count(columns_, kind); }

    /// Gives whether there is a column for each pixel among names such as pixel0, pixel1 and so on. No other column
    /// is then a pixel: it is the label, if there is none yet and no doubt which, or else a remark.
    bool keep_numbered_pixels(const std::vector<std::string_view>& names) {
        std::map<std::string_view, std::int64_t> uses;
        for (std::size_t column = 0; column < names.size(); ++column)
            if (columns_[column] == Column::pixel) ++uses[without_number(names[column])];
        const auto stem = std::ranges::find(uses, pixels_, [](const auto& entry) { return entry.second; });
        const bool has_label = count(Column::label) != 0;
        if (stem == uses.end() || (!has_label && count(Column::pixel) > pixels_ + 1)) return false;
        for (std::size_t column = 0; column < names.size(); ++column)
            if (columns_[column] == Column::pixel && without_number(names[column]) != stem->first)
                columns_[column] = has_label ? Column::unused : Column::label;
        return true;
    }

    /// Pixels are in the order of the numbers that their columns' names end in, or else in that of the columns.
    void place_pixels(const std::vector<std::string_view>& names) {
        std::vector<std::pair<std::int64_t, std::size_t>> numbers_and_columns;
        for (std::size_t column = 0; column < names.size(); ++column) {
            if (columns_[column] != Column::pixel) continue;
            const std::string_view digits = names[column].substr(without_number(names[column]).size());
            numbers_and_columns.emplace_back(parse_integer(digits).value_or(0), column);
        }
        std::ranges::sort(numbers_and_columns);
        places_.resize(names.size());
        for (std::int64_t place = 0; place < pixels_; ++place) places_[numbers_and_columns[place].second] = place;
    }

    void read_row(std::string_view line) {
        images_.pixels.resize(images_.pixels.size() + pixels_);
        char* const image = &images_.pixels[images_.count++ * pixels_];
        const char* at = line.data();
        const char* const end = at + line.size();
        const char separator = separator_;
        for (std::size_t column = 0; column < columns_.size(); ++column) {
            // Nearly every cell is a few plain digits.
            const char* const start = at;
            std::int64_t value = 0;
            for (; at != end && *at >= '0' && *at <= '9' && value < 1000; ++at) value = 10 * value + (*at - '0');
            const bool is_plain = at != start && (at == end || *at == separator) && value <= 255;
            if (!is_plain) {
                at = std::find(at, end, separator);
                if (columns_[column] != Column::unused) value = cell_value({start, at}, column);
            }
            if (columns_[column] == Column::pixel) image[places_[column]] = static_cast<char>(value);
            if (columns_[column] == Column::label) images_.labels.push_back(value);
            if (at != end)
                ++at;
            else if (column + 1 < columns_.size())
                refuse_width(line);
        }
        if (!is_empty_row({at, end})) refuse_width(line);
    }

    std::int64_t cell_value(std::string_view cell, std::size_t column) const {
        const double value = parse_number(cell_text(cell)).value_or(NAN);
        const bool is_pixel = columns_[column] == Column::pixel;
        if (value != std::floor(value) || (is_pixel ? value < 0 || value > 255 : std::abs(value) > 0x1p53))
            refuse(fmt::format("found {} in column {}; expected {}", quoted_excerpt(cell), column + 1,
                               is_pixel ? "a pixel, a whole number from 0 to 255" : "a label, a whole number"));
        return static_cast<std::int64_t>(value);
    }

    /// An image's corner is nearly always blank, so this is how labels in the last column would look.
    void check_that_labels_come_first() const {
        if (!label_is_guessed_ || std::ranges::count(images_.labels, 0) != images_.count || images_.count == 1)
            return;
        for (std::int64_t image = 1; image <= images_.count; ++image)
            if (images_.pixels[image * pixels_ - 1] != 0)
                throw InputError(path_ +
                                 ": the first column is all 0, so the labels may be in the last; add a header that "
                                 "calls their column 'label'");
    }

    [[noreturn]] void refuse_width(std::string_view line) const {
        refuse(fmt::format("found {} columns; expected {}, as in the first row",
                           with_commas(std::ranges::count(line, separator_) + 1), with_commas(columns_.size())));
    }

    [[noreturn]] void refuse(const std::string& problem) const {
        throw InputError(fmt::format("{}:{}: {}", path_, lines_.number(), problem));
    }

    const std::string_view text_;
    const std::int64_t pixels_;
    const std::string& path_;
    LineReader lines_{text_};
    char separator_ = ',';
    std::vector<Column> columns_;
    std::vector<std::int64_t> places_;  ///< in an image, of the pixel in each column
    bool label_is_guessed_ = false;
    Images images_;
};

}  // namespace

Images parse_image_csv(std::string_view text, std::int64_t pixels, const std::string& path) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    return ImageTable(text, pixels, path).read();
}

}  // namespace spansim
