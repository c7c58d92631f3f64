#include "sim/report/html/markup.hpp"

#include <fmt/format.h>

#include <boost/locale/encoding_utf.hpp>
#include <cmath>

namespace spansim {
namespace {

using boost::locale::conv::utf_to_utf;

std::u32string decoded(std::string_view text) {
    return utf_to_utf<char32_t>(text.data(), text.data() + text.size());
}

/// As a fraction of the font size.
double letter_width(char32_t letter) {
    if (std::u32string_view(U" .,:;'|!()[]-/fijlrtI").find(letter) != std::u32string_view::npos) return 0.38;
    if (letter > 0x7f || std::u32string_view(U"mwMW@%").find(letter) != std::u32string_view::npos) return 1;
    const bool is_small = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
    return is_small ? 0.64 : 0.82;
}

}  // namespace

std::string markup_text(std::string_view text) {
    std::u32string safe;
    for (const char32_t letter : decoded(text)) {
        const bool is_allowed = letter >= ' ' ? letter != 0xfffe && letter != 0xffff : letter == '\n';
        switch (letter) {
            case '<': safe += U"&lt;"; break;
            case '>': safe += U"&gt;"; break;
            case '&': safe += U"&amp;"; break;
            case '"': safe += U"&quot;"; break;
            case '\'': safe += U"&#39;"; break;
            default: safe += is_allowed ? letter : U'?';
        }
    }
    return utf_to_utf<char>(safe);
}

double text_width(std::string_view text, double font_size) {
    double width = 0;
    for (const char32_t letter : decoded(text)) width += letter_width(letter);
    return width * font_size;
}

std::string shortened(std::string_view text, double width, double font_size) {
    if (text_width(text, font_size) <= width) return std::string(text);
    const std::u32string letters = decoded(text);
    double room = width / font_size - letter_width(U'…');
    std::size_t head = 0, tail = letters.size();
    while (head < tail) {
        const bool from_start = head <= 2 * (letters.size() - tail);
        room -= letter_width(letters[from_start ? head : tail - 1]);
        if (room < 0) break;
        from_start ? ++head : --tail;
    }
    return utf_to_utf<char>(letters.substr(0, head) + U'…' + letters.substr(tail));
}

std::string short_number(double number) {
    for (const char* prefix : {"", "k", "M", "G", "T", "P"}) {
        if (std::abs(number) < 999.5) return fmt::format("{:.3g}{}", number, prefix);
        number /= 1000;
    }
    return fmt::format("{:.3g}E", number);
}

}  // namespace spansim
