#include "workloads/openmp/standard_input.hpp"

#include <fcntl.h>
#include <poll.h>

#include <climits>
#include <cstring>

#include "isa/support/error.hpp"

namespace spansim::openmp {

StandardInput::StandardInput(bool is_read) : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
    if (start_ >= 0 || !is_read || errno != ESPIPE) return;
    if (pipe2(to_program_.data(), O_CLOEXEC) != 0 || pipe2(stop_.data(), O_CLOEXEC) != 0)
        throw InputError(std::string("cannot make a pipe: ") + std::strerror(errno));
    copier_ = std::thread([this] { copy(); });
}

void StandardInput::copy() {
    const auto is_ready = [&](int descriptor, short event) {
        std::array<pollfd, 2> waits{{{descriptor, event, 0}, {stop_[0], POLLIN, 0}}};
        while (poll(waits.data(), waits.size(), -1) < 0 && errno == EINTR) {
        }
        return waits[1].revents == 0;
    };
    std::array<char, PIPE_BUF> buffer{};  // A pipe that is ready takes this much without waiting.
    while (is_ready(to_program_[1], POLLOUT) && is_ready(STDIN_FILENO, POLLIN)) {
        const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
        if (size <= 0 || write(to_program_[1], buffer.data(), size) != size) break;
        std::fwrite(buffer.data(), 1, size, copy_.get());
    }
    close(to_program_[1]);
}

void StandardInput::end_first() {
    if (!copier_.joinable()) return;
    close(stop_[1]);
    copier_.join();
    close(stop_[0]);
    close(to_program_[0]);
    std::fflush(copy_.get());
}

int StandardInput::again() {
    const int descriptor = start_ >= 0 ? STDIN_FILENO : fileno(copy_.get());
    lseek(descriptor, std::max<off_t>(start_, 0), SEEK_SET);
    return descriptor;
}

}  // namespace spansim::openmp
