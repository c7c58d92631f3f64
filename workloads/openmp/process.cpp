#include "workloads/openmp/process.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <future>

#include "isa/support/error.hpp"

namespace spansim::openmp {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::transform(texts.begin(), texts.end(), pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

}  // namespace

File temporary_file() {
    File file(std::tmpfile(), std::fclose);
    if (!file) throw InputError(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
    return file;
}

Process::Process(std::vector<std::string> arguments, std::vector<std::string> variables, Streams streams,
                 std::FILE* executable) {
    for (char** inherited = environ; *inherited != nullptr; ++inherited) {
        const std::string_view name(*inherited, std::strcspn(*inherited, "=") + 1);
        if (std::none_of(variables.begin(), variables.end(),
                         [&](const auto& set) { return set.starts_with(name); }))
            variables.emplace_back(*inherited);
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (streams.input != STDIN_FILENO) posix_spawn_file_actions_adddup2(&actions, streams.input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.errors, STDERR_FILENO);
    const std::string path =
        executable == nullptr ? arguments[0] : fmt::format("/proc/self/fd/{}", fileno(executable));
    const int error = posix_spawn(&id_, path.c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                  pointers_to(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw InputError(fmt::format("cannot start {}: {}", arguments[0], std::strerror(error)));
}

Process::Ending Process::wait(double seconds) const {
    // WNOWAIT keeps the id from being reused until after any kill.
    auto ended = std::async(std::launch::async, [this] {
        siginfo_t ignored;
        waitid(P_PID, id_, &ignored, WEXITED | WNOWAIT);
    });
    const bool late = ended.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::timeout;
    if (late) kill(id_, SIGKILL);
    ended.get();
    int status = 0;
    waitpid(id_, &status, 0);
    if (late) return {Ending::Kind::timed_out, 0};
    if (WIFSIGNALED(status)) return {Ending::Kind::signalled, WTERMSIG(status)};
    return {Ending::Kind::exited, WEXITSTATUS(status)};
}

}  // namespace spansim::openmp
