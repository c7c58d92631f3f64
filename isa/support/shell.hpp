#pragma once

// Commands as a POSIX shell writes and splits them. No shell is ever run.

#include <string>
#include <string_view>
#include <vector>

namespace spansim {

/// Splits at white space, and removes quotes and backslashes as a shell does. Nothing is expanded: `$`, `*`, `~`,
/// `#` and the like are ordinary characters. Throws InputError, which starts with `source`, for a quote that is not
/// closed or a backslash at the end.
std::vector<std::string> shell_words(std::string_view text, std::string_view source);

/// One word of a command, quoted if a shell would take it for anything else.
std::string for_shell(const std::string& word);

}  // namespace spansim
