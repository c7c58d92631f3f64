#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace spansim {

/// A progress bar with the time left, on standard error. It shows only on a terminal, and only once its job has
/// taken half a second, and it erases itself at the end. If several exist at once, only the first shows. Calls on
/// one bar must not overlap.
class Progress {
public:
    Progress(std::string label, std::uint64_t total);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void advance(std::uint64_t amount = 1);
    /// Makes way for other output; the bar comes back as the job advances.
    void erase();

private:
    using Clock = std::chrono::steady_clock;

    std::string label_;
    std::uint64_t total_;
    std::uint64_t done_ = 0;
    bool owns_terminal_;
    bool drawn_ = false;
    Clock::time_point start_ = Clock::now();
    Clock::time_point next_draw_ = start_ + std::chrono::milliseconds(500);
};

}  // namespace spansim
