#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spansim {

inline constexpr std::uint64_t most_points = 1'000'000'000;

/// The values of a varied key. A range takes no memory for its members.
class ValueList {
public:
    /// Reads `1,2,8`, `1..8`, `0..64:16`, `1..1024:x2`, names, or a mix; a size such as 4MiB becomes its bytes.
    /// Throws InputError, which names `key`, for an empty item, a number such as 1,024, and a range that is
    /// malformed, backward or longer than `most_points`.
    ValueList(const std::string& key, std::string_view text);

    /// A list of exactly these values, which are not parsed.
    explicit ValueList(const std::vector<std::string>& values);

    std::uint64_t size() const { return size_; }
    std::string operator[](std::uint64_t index) const;

    /// Every single value, and the first, second and last of each range. That is enough to validate the list.
    std::vector<std::string> samples() const;

private:
    /// One item between commas: a single value or a range.
    struct Piece {
        std::string single;  ///< empty for a range
        std::uint64_t count = 1;
        double first = 0;
        double step = 1;
        bool geometric = false;
        std::uint64_t start = 0;  ///< its first index in the list
    };

    static Piece read_piece(const std::string& key, std::string_view text);
    void append(Piece piece);
    void drop_repeats();

    std::vector<Piece> pieces_;
    std::uint64_t size_ = 0;
};

}  // namespace spansim
