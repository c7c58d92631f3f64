#pragma once

// No output replaces an input. `read_file` and `OutputFile` declare their files here, so code that uses them is
// covered. Code that has a library open a file by name calls `declare_input` first.

#include <string>

#include "isa/support/error.hpp"

namespace spansim {

/// An output of the command is also one of its inputs.
struct ReplacesInput : InputError {
    using InputError::InputError;
};

/// While a guard lives, the process remembers the files that any thread declares. Whichever declaration shows that
/// one file is both an input and an output throws ReplacesInput. Files are told apart by device and inode, so
/// links and other spellings of a path make no difference. A command has one guard; without one nothing is checked.
class FileGuard {
public:
    FileGuard();
    FileGuard(const FileGuard&) = delete;
    FileGuard& operator=(const FileGuard&) = delete;
    ~FileGuard();
};

/// Says that the command reads `path`. `reader` is for the message, such as "--init" or "the net's config".
/// A path that names no regular file is ignored.
void declare_input(const std::string& path, const std::string& reader = "");

/// Says that the command will write `path`. `writer` is for the message, such as "--csv". If the reader named by
/// `may_replace` is the only named one, the file may be read and then replaced, as with --init and --save.
void declare_output(const std::string& path, const std::string& writer = "", const std::string& may_replace = "");

}  // namespace spansim
