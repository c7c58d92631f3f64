#include "workloads/graph/dot_outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>
#include <vector>

#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/graph/builder.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::size_t most_names = 500'000;
constexpr std::size_t most_edges = 2'000'000;
constexpr std::size_t most_tokens = 10'000'000;
constexpr std::size_t most_copied_bytes = 2 * gibibyte;
constexpr std::size_t entry_bytes = 128;  ///< of one attribute in the parser's maps
constexpr int deepest = 100;

struct Token {
    std::string_view text;
    std::size_t line = 0;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || (c & 0x80) != 0;
}
bool is_comment(std::string_view text) {
    return text[0] == '#' || text.starts_with("//") || text.starts_with("/*");
}
bool is_name(std::string_view text) { return text.size() == 1 ? in_word(text[0]) : !text.empty() && text != "->"; }
bool ends_list(std::string_view text) { return text.empty() || text == "{" || text == "}" || text == "->"; }

bool is_keyword(std::string_view text) {
    const std::string word = lower_case(text);
    return word == "node" || word == "edge" || word == "graph" || word == "subgraph";
}

/// The length of the comment, string, word, arrow or other character that starts `rest`.
std::size_t first_length(std::string_view rest) {
    if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size()) + 2;
    if (is_comment(rest)) return rest.find_first_of("\r\n");
    if (rest.starts_with("->")) return 2;
    std::size_t length = 1;
    if (rest[0] == '"') {
        while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
        return length + 1;
    }
    if (rest[0] == '<')
        for (std::size_t open = 1; length < rest.size() && open > 0; ++length)
            open += (rest[length] == '<' ? 1 : 0) - (rest[length] == '>' ? 1 : 0);
    if (in_word(rest[0]) || rest[0] == '-')
        while (length < rest.size() && in_word(rest[length])) ++length;
    return length;
}

/// Whether the parser would split a bare word, as it does 1e9 and 2a, or reject it, as it does accents.
bool needs_quotes(std::string_view word) {
    if (!in_word(word.back()) || word[0] == '"') return false;
    if (is_digit(word[0]) || word[0] == '-') return word.find_first_not_of("0123456789") != std::string_view::npos;
    return std::ranges::any_of(word, [](char c) { return c == '.' || (c & 0x80) != 0; });
}

/// Whether `subgraph` or `subgraph NAME` stands just before a token.
bool follows_subgraph(const Token* at) {
    return lower_case(at[-1].text) == "subgraph" || (is_name(at[-1].text) && lower_case(at[-2].text) == "subgraph");
}

/// The parser copies default attributes to every node, edge and subgraph, and an edge statement's to each of its
/// edges. This bounds the memory that one copy takes.
class SharedAttributes {
public:
    /// Starts the list that follows `last`.
    void open(const Token* last) {
        shared_ = !is_name(last->text) || is_keyword(last->text) || last[-1].text == "->" || last[-1].text == ":";
    }

    void add(std::string_view previous, std::string_view text) {
        if (!shared_ || !is_name(text)) return;
        if (previous != "=" && previous != "+") {
            key_ = text;
            current_ = entry_bytes;
        }
        current_ += text.size();
        std::size_t& largest = largest_[key_];
        if (current_ > largest) bytes_ += current_ - std::exchange(largest, current_);
    }

    std::size_t bytes() const { return bytes_; }

private:
    std::unordered_map<std::string_view, std::size_t> largest_;
    std::string_view key_;
    std::size_t current_ = 0;
    std::size_t bytes_ = 0;
    bool shared_ = false;
};

/// The tokens, with only the ] of each attribute list, and three empty ones at each end. Also fills the last two
/// arguments.
std::vector<Token> tokenize(const std::string& path, std::string_view rest, std::string& plain,
                            SharedAttributes& shared) {
    std::vector<Token> tokens(3);
    std::size_t line = 1;
    bool in_graph = false;
    bool in_attributes = false;
    std::string_view previous;
    while (!rest.empty()) {
        const std::string_view text = rest.substr(0, first_length(rest));
        rest.remove_prefix(text.size());
        const auto line_ends = static_cast<std::size_t>(std::ranges::count(text, '\n'));
        line += line_ends;
        if (trim(text).empty() || is_comment(text)) {
            plain.append(std::max<std::size_t>(line_ends, 1), line_ends > 0 ? '\n' : ' ');
            continue;
        }
        if (in_attributes && is_digit(text[0]) && previous != "=")
            refuse(path, line,
                   fmt::format("found {}; expected an attribute's name (a number takes no commas or spaces)",
                               quoted_excerpt(text)));
        if (text == "[") shared.open(&tokens.back());
        if (in_attributes) shared.add(previous, text);
        in_attributes = text == "[" || (in_attributes && text != "]");
        if (!in_attributes) tokens.push_back({text, line});
        if (tokens.size() > most_tokens)
            refuse(path, line, fmt::format("past the limit for DOT of {} tokens", with_commas(most_tokens)));

        if (text == "{" && std::exchange(in_graph, true) && !follows_subgraph(&tokens.back()))
            plain += " subgraph ";
        if (text[0] == '<' && previous == "=")
            plain.append("\"<...>\"").append(line_ends, '\n');
        else if (needs_quotes(text))
            plain.append("\"").append(text).append("\"");
        else
            plain += in_attributes && text == ";" ? "," : text;
        previous = text;
    }
    tokens.resize(tokens.size() + 3);
    return tokens;
}

/// At most how many nodes stand on one side of an arrow: `step` is -1 for its left and 1 for its right.
std::size_t side_width(const std::string& path, const Token* arrow, int step) {
    const Token* at = arrow + step;
    std::size_t width = 1;
    bool plain = true;
    if (at->text == (step < 0 ? "}" : "{")) {
        for (width = 0, at += step; !ends_list(at->text); at += step) width += is_name(at->text) ? 1 : 0;
        plain = at->text == (step < 0 ? "{" : "}");
    }
    if (!plain || follows_subgraph(step < 0 ? at : arrow + 2))
        refuse(path, arrow->line, "found an edge to or from a subgraph; expected a node or a list such as {a b}");
    return width;
}

std::string unquoted(std::string_view name) {
    if (name[0] != '"') return std::string(name);
    return boost::replace_all_copy(std::string(name.substr(1, name.size() - 2)), "\\\"", "\"");
}

}  // namespace

DotOutline outline_dot(const std::string& path, std::string_view text) {
    DotOutline outline;
    SharedAttributes shared;
    const std::vector<Token> tokens = tokenize(path, text, outline.text, shared);
    auto& declarations = outline.declarations;
    std::size_t edges = 0;
    std::size_t subgraphs = 0;
    int depth = 0;
    for (std::size_t i = 3; i + 3 < tokens.size(); ++i) {
        const auto& [token, line] = tokens[i];
        const std::string_view before = tokens[i - 1].text;
        const std::string_view after = tokens[i + 1].text;
        depth += (token == "{" ? 1 : 0) - (token == "}" ? 1 : 0);
        if (token == "{" || follows_subgraph(&tokens[i])) ++subgraphs;
        if (token == "->") edges += side_width(path, &tokens[i], -1) * side_width(path, &tokens[i], 1);
        if (depth > 0 && is_name(token) && !is_keyword(token) && before != "=" && after != "=" && before != ":") {
            const Declaration here{i, line, after == "]" && before != "->"};
            Declaration& first = declarations.try_emplace(unquoted(token), here).first->second;
            if (here.has_attributes && !first.has_attributes) first = here;
        }
        if (depth > deepest || declarations.size() > most_names || edges + subgraphs > most_edges)
            refuse(path, line,
                   fmt::format("past the limits for DOT of {} nodes, {} edges and subgraphs, and nesting {} deep",
                               with_commas(most_names), with_commas(most_edges), deepest));
        if (shared.bytes() * (declarations.size() + edges + subgraphs) > most_copied_bytes)
            refuse(path, line,
                   "past the limit for DOT of 2 GiB of default and edge attributes, over all their copies");
    }
    return outline;
}

}  // namespace spansim::graph_file
