#pragma once

#include <array>
#include <thread>

#include "workloads/openmp/process.hpp"

namespace spansim::openmp {

/// Gives each execution of a program the same standard input. A file is read again from where the first began. A
/// pipe or a terminal is copied as the first reads it, if the program has any use for it.
class StandardInput {
public:
    explicit StandardInput(bool is_read);
    StandardInput(const StandardInput&) = delete;
    ~StandardInput() { end_first(); }

    /// The descriptor for the first execution.
    int first() const { return copier_.joinable() ? to_program_[0] : STDIN_FILENO; }
    void end_first();
    /// That for a later one. Only one may run at a time.
    int again();

private:
    void copy();

    off_t start_;  ///< -1 where standard input is not a file
    File copy_ = temporary_file();
    std::array<int, 2> to_program_{-1, -1}, stop_{-1, -1};  ///< pipes
    std::thread copier_;
};

}  // namespace spansim::openmp
