#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace spansim::openmp {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A file with no name, which a child process can use through its descriptor.
File temporary_file();

/// The descriptors that become a child's standard streams.
struct Streams {
    int input = STDIN_FILENO, output = STDERR_FILENO, errors = STDERR_FILENO;
};

/// A child process, started with no shell.
class Process {
public:
    struct Ending {
        enum class Kind { exited, signalled, timed_out };

        Kind kind;
        int code;  ///< the exit status or the signal

        bool is_success() const { return kind == Kind::exited && code == 0; }
    };

    /// `variables` are "NAME=VALUE", and stand over this process's own. With an `executable`, that open file is
    /// run, and `arguments[0]` is only its name. Throws InputError if it cannot be started.
    Process(std::vector<std::string> arguments, std::vector<std::string> variables, Streams streams,
            std::FILE* executable = nullptr);

    /// Kills it after `seconds`.
    Ending wait(double seconds) const;

private:
    pid_t id_ = 0;
};

}  // namespace spansim::openmp
