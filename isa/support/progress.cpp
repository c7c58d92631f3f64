#include "isa/support/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace spansim {
namespace {

std::atomic<bool> terminal_taken;

}  // namespace

Progress::Progress(std::string label, std::uint64_t total)
    : label_(std::move(label)), total_(total), owns_terminal_([] {
          static const bool terminal = isatty(STDERR_FILENO) != 0;
          return terminal && !terminal_taken.exchange(true);
      }()) {}

Progress::~Progress() {
    erase();
    if (owns_terminal_) terminal_taken = false;
}

void Progress::erase() {
    if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

void Progress::advance(std::uint64_t amount) {
    done_ += amount;
    if (!owns_terminal_ || done_ == 0) return;
    const auto now = Clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);
    drawn_ = true;

    constexpr std::size_t width = 30;
    const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
    const auto left =
        static_cast<std::uint64_t>(std::chrono::duration<double>(now - start_).count() * (1 / share - 1));
    fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%  {}:{:02} left\033[K", label_,
               std::string(static_cast<std::size_t>(share * width), '#'), width, 100 * share, left / 60, left % 60);
}

}  // namespace spansim
