#pragma once

#include <string>
#include <string_view>

namespace spansim::graph_file {

/// Cuts DOT text into tokens. cgraph does not say on which line it found a node, so it is handed one token at a
/// time.
class DotTokens {
public:
    struct Token {
        std::string_view text;  ///< as written; empty at the end of the file
        std::size_t line = 1;
    };

    /// Lines must end in LF.
    DotTokens(const std::string& path, std::string_view text) : path_(path), rest_(text) {}

    /// Moves to the next token, and gives it as cgraph should see it: followed by a space, and in quotes if cgraph
    /// would split it, as it does 1e9. Gives "" at the end. Throws InputError for a token that is open or too long.
    std::string_view next();

    const Token& current() const { return current_; }
    const Token& previous() const { return previous_; }

private:
    void skip_space_and_comments();
    std::string_view take(std::size_t length);
    std::string_view take_string();

    const std::string& path_;
    std::string_view rest_;
    std::size_t line_ = 1;
    Token current_, previous_;
    std::string spelling_;
};

}  // namespace spansim::graph_file
