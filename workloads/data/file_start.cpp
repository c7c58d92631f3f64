#include "workloads/data/file_start.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "isa/support/text.hpp"

namespace spansim {

std::string first_bytes(const std::string& path) {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return "";
    std::string bytes(4096, '\0');
    bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
    return bytes;
}

std::string file_start(std::string_view bytes) {
    if (bytes.empty()) return "an empty file";
    const std::string_view start = bytes.substr(0, 200);
    if (std::ranges::any_of(start, [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); })) {
        std::string text = "a file that starts with the bytes";
        for (const unsigned char byte : start.substr(0, 8)) text += fmt::format(" {:02x}", byte);
        return text;
    }
    const std::string text = fmt::format("{}", fmt::join(words(start), " "));
    const bool is_page = text.starts_with('<') && lower_case(text).find("html") != std::string::npos;
    return fmt::format("{} that starts {}", is_page ? "a web page, as a failed download leaves," : "text",
                       quoted_excerpt(text));
}

}  // namespace spansim
