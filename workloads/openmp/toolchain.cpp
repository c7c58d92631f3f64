#include "workloads/openmp/toolchain.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "isa/support/files.hpp"
#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"
#include "workloads/openmp/process.hpp"
#include "workloads/openmp/protocol.hpp"

namespace spansim::openmp {
namespace {

namespace fs = std::filesystem;

constexpr const char* plugin_file = "libspansim_plugin.so";
constexpr const char* runtime_file = "libspansim_runtime.a";
constexpr int compile_seconds = 600;

fs::path support_folder() {
    std::error_code unknown;
    const fs::path home = fs::read_symlink("/proc/self/exe", unknown).parent_path();
    for (const fs::path& prefix : {home, home.parent_path(), fs::path(SPANSIM_PREFIX)})
        if (fs::path folder = prefix / "lib/spansim"; fs::exists(folder / plugin_file, unknown)) return folder;
    throw InputError(
        "this spansim was built without its OpenMP plug-in; install clang, llvm-dev and libomp-dev, "
        "then build it again");
}

/// A source's name in a form that the compiler cannot take for a flag or a file of flags.
std::string source_argument(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0)
        throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    constexpr std::array endings{".c", ".cpp", ".cc", ".cxx", ".C"};
    if (std::find(endings.begin(), endings.end(), fs::path(path).extension()) == endings.end())
        throw InputError(path +
                         ": expected a C or C++ source, named .c, .cpp, .cc, .cxx or .C; give libraries in "
                         "--cflags, and the program's own arguments after --");
    return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

/// Declares the files that the sources included. Clang lists each on a line, escaped as in a C string.
void declare_headers(const std::string& list_path) {
    const std::string list = read_file(list_path, gibibyte);
    for (LineReader lines(list); const auto line = lines.next();)
        declare_input(shell_words(fmt::format("\"{}\"", *line), list_path).front(), "the compiler");
}

}  // namespace

Executable::Folder::Folder() {
    std::error_code error;
    path = fs::temp_directory_path(error) / "spansim-XXXXXX";
    if (error || mkdtemp(path.data()) == nullptr)
        throw InputError(fmt::format("cannot make a temporary folder: {}; check TMPDIR",
                                     error ? error.message() : std::strerror(errno)));
}

Executable::Folder::~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

Executable::Executable(const std::vector<std::string>& sources, const std::string& flags, const std::string& only) {
    const fs::path support = support_folder();
    if (access(SPANSIM_CLANG, X_OK) != 0) throw InputError("openmp needs " SPANSIM_CLANG "; install that clang");

    std::vector<std::string> command{SPANSIM_CLANG};
    for (const std::string& source : sources) command.push_back(source_argument(source));
    for (const std::string& flag : shell_words(flags, "--cflags")) {
        declare_input(flag.starts_with('@') ? flag.substr(1) : flag, "the compiler");
        command.push_back(flag);
    }
    const std::string headers = folder_.path + "/headers";
    command.insert(command.end(),
                   {"-Xclang", "-header-include-file", "-Xclang", headers, "-Xclang", "-sys-header-deps"});
    command.insert(command.end(), {"-idirafter", support / "include"});
    // These come last, so that the user's flags cannot change the cost model.
    // Behind -Xclang, -fopenmp reads the pragmas but does not link libomp.
    command.insert(command.end(),
                   {"-O2", "-ffp-contract=off", "-gline-tables-only", "-fno-discard-value-names",
                    "-Wno-pass-failed", "-Xclang", "-disable-lifetime-markers", "-Xclang", "-fopenmp",
                    "-fpass-plugin=" + (support / plugin_file).string(), "-x", "none", "-Wl,--whole-archive",
                    support / runtime_file, "-Wl,--no-whole-archive", "-lstdc++", "-lm", "-o", path()});

    const Process compiler(command, {fmt::format("{}={}", only_variable, only)}, STDERR_FILENO);
    const auto ending = compiler.wait(compile_seconds);
    if (ending.kind == Process::Ending::Kind::timed_out)
        throw InputError(fmt::format("{}: compiling passed the limit of {} s", sources[0], compile_seconds));
    if (ending.kind != Process::Ending::Kind::exited || ending.code != 0)
        throw InputError(sources[0] + ": the program did not compile; the compiler's messages are above");
    if (access(path().c_str(), X_OK) != 0)
        throw InputError(fmt::format("--cflags: with {} the compiler made no program", quoted_excerpt(flags)));
    declare_headers(headers);
}

}  // namespace spansim::openmp
