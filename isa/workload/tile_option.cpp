#include "isa/tile_option.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "isa/support/text.hpp"

namespace spansim {

Option tile_option(std::string default_value) {
    return Option::text("tile", "MxN: an instance of a product computes M x N outputs in registers",
                        std::move(default_value));
}

Tile tile_of(const Arguments& arguments) {
    constexpr std::int64_t largest = 64;
    const std::string_view text = arguments.text("tile");
    const auto factor = [&](std::string_view part) {
        part = trim(part);
        std::int64_t number = 0;
        const char* end = part.data() + part.size();
        if (std::from_chars(part.data(), end, number).ptr != end || number < 1 || number > largest)
            throw InputError(fmt::format("--tile: found {}, expected MxN with M and N from 1 to {}, such as 4x4",
                                         quoted_excerpt(text), largest));
        return number;
    };
    const std::size_t cross = text.find_first_of("xX");
    // One number alone stands for a square.
    return {factor(text.substr(0, cross)), factor(cross == std::string_view::npos ? text : text.substr(cross + 1))};
}

}  // namespace spansim
