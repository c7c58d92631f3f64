#include "workloads/openmp/pragmas.hpp"

#include <algorithm>
#include <regex>

#include "isa/support/text.hpp"

namespace spansim::openmp {
namespace {

constexpr std::string_view pragma_start = "\n#pragma omp ";

/// Where the statement that follows a pragma ends: at the first `;` or `}` that is inside no bracket.
std::size_t statement_end(std::string_view source, std::size_t at) {
    for (int depth = 0; at < source.size(); ++at) {
        const char letter = source[at];
        if (letter == '#') at = std::min(source.find('\n', at), source.size());
        if (letter == '"' || letter == '\'')
            while (++at < source.size() && source[at] != letter && source[at] != '\n')
                at += source[at] == '\\' ? 1 : 0;
        if (letter == '(' || letter == '{') ++depth;
        if (letter == ')' || letter == '}') --depth;
        if (depth <= 0 && (letter == ';' || letter == '}')) break;
    }
    return at;
}

std::string replaced(const std::string& text, const char* pattern, const char* with) {
    return std::regex_replace(text, std::regex(pattern), with);
}

/// `directive` is what follows "#pragma omp". A `loop` inside another loop's iteration runs on that thread.
std::string plain_directive(std::string directive, bool in_loop) {
    const auto parts = split(directive, " \t,(");
    const auto has = [&](std::string_view word) { return std::ranges::count(parts, word) != 0; };
    const bool is_untied = has("untied"), is_masked = has("masked") && !has("filter"), is_loop = has("loop");
    const bool is_bound = std::regex_search(directive, std::regex(R"(bind\s*\(\s*thread)"));
    if (is_untied) directive = replaced(directive, R"((^task[^()]*?|\))[ \t,]+untied\b)", "$1 ");
    if (is_masked) directive = replaced(directive, R"(^((parallel\s+)?)masked\b)", "$1master");
    if (!is_loop) return directive;
    const std::string before = directive;
    directive = replaced(directive, R"(^((target\s+)?parallel\s+)loop\b)", "$1for");
    directive = replaced(directive, R"(^((target\s+)?teams\s+)loop\b)", "$1distribute parallel for");
    directive = replaced(directive, R"(^loop\b)", in_loop || is_bound ? "simd" : "for");
    return directive == before ? directive : replaced(directive, R"(,?\s*\b(bind|order)\s*\([^)]*\))", "");
}

}  // namespace

std::optional<std::string> with_plain_pragmas(std::string_view source) {
    std::string result;
    std::size_t copied = 0, loop_end = 0;
    for (std::size_t at = 0; (at = source.find(pragma_start, at)) != std::string_view::npos;) {
        const std::size_t start = at + pragma_start.size();
        at = std::min(source.find('\n', start), source.size());
        const std::string directive(trim(source.substr(start, at - start)));
        const auto mentions = [&](const char* word) { return directive.find(word) != std::string::npos; };
        const bool in_loop = start < loop_end;
        if (!in_loop && (mentions("for") || mentions("loop") || mentions("sections")))
            loop_end = statement_end(source, at);
        if (!mentions("loop") && !mentions("untied") && !mentions("masked")) continue;
        const std::string plain = plain_directive(directive, in_loop);
        if (plain == directive) continue;
        result.append(source.substr(copied, start - copied)).append(plain);
        copied = at;
    }
    if (copied == 0) return std::nullopt;
    return result.append(source.substr(copied));
}

}  // namespace spansim::openmp
