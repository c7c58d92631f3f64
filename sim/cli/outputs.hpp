#pragma once

#include <map>
#include <span>
#include <string>

#include "isa/support/files.hpp"
#include "sim/cli/commands.hpp"

namespace spansim {

/// Declares the files that the command line names as inputs, so that a clash with an output is found before any
/// work.
void declare_inputs(const Invocation& invocation);

/// Writes to standard output at once. Throws InputError if that fails.
void print(std::string_view text);

/// A message on standard error, after the program's name.
void say(const Catalogue& catalogue, std::string_view message);

/// Where `run` and `sweep` write. Files are opened before the work, so that a bad path fails early, and replace old
/// ones only at `commit`.
class Outputs {
public:
    /// Throws InputError if two outputs, or an output and an input, are the same file.
    explicit Outputs(const Invocation& invocation);

    /// The file of an option such as "csv"; null if it was not given.
    OutputFile* file(const std::string& option);

    /// Whether some option writes to standard output, which then gets no table.
    bool take_standard_output() const { return take_standard_output_; }

    /// Does nothing if the option was not given.
    void write(const std::string& option, std::string_view text);

    void flush();

    /// Commits these files and the workload's own.
    void commit(std::span<OutputFile> workload_files);

private:
    std::map<std::string, OutputFile> files_;
    bool take_standard_output_ = false;
};

}  // namespace spansim
