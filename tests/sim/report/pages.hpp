#pragma once

// Reading the HTML of a report.

#include <string>
#include <string_view>
#include <vector>

namespace spansim::test {

/// Each piece of `text` that follows a `start`, up to the next `end`.
inline std::vector<std::string_view> all_between(std::string_view text, std::string_view start,
                                                 std::string_view end) {
    std::vector<std::string_view> pieces;
    for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start)) {
        text.remove_prefix(at + start.size());
        pieces.push_back(text.substr(0, text.find(end)));
    }
    return pieces;
}

/// The first of those. Throws if there is none.
inline std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
    return all_between(text, start, end).at(0);
}

inline std::string_view svg_of(std::string_view page, const std::string& id) {
    return between(page, "\n<svg id='" + id + "'", "\n</svg>");
}

}  // namespace spansim::test
