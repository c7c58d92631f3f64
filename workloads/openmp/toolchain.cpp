#include "workloads/openmp/toolchain.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "isa/support/files.hpp"
#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"
#include "workloads/openmp/pragmas.hpp"
#include "workloads/openmp/program_cache.hpp"
#include "workloads/openmp/protocol.hpp"

namespace spansim::openmp {
namespace {

namespace fs = std::filesystem;

using Command = std::vector<std::string>;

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

bool is_source(const std::string& path) {
    constexpr std::array endings{".c", ".cpp", ".cc", ".cxx", ".C"};
    return std::find(endings.begin(), endings.end(), fs::path(path).extension()) != endings.end();
}

/// A source's name in a form that the compiler cannot take for a flag or a file of flags.
std::string source_argument(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0)
        throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    if (!is_source(path))
        throw InputError(path +
                         ": expected a C or C++ source, named .c, .cpp, .cc, .cxx or .C; give libraries in "
                         "--cflags, and the program's own arguments after --");
    return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

/// Of a file that the compiler wrote, or nothing if it did not.
std::string contents_of(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return std::move(text).str();
}

/// Has the compiler make its own std::string, which is then counted and checked, and not leave it to the library's.
/// Says whether the preprocessed source changed.
bool instantiate_strings(std::string& source) {
    bool changed = false;
    for (const std::string_view line :
         {"extern template class basic_string<char>;", "extern template class allocator<char>;"})
        if (const std::size_t at = source.find(line); at != std::string::npos) {
            source.erase(at, line.size());
            changed = true;
        }
    return changed;
}

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::error_code error;
        path_ = fs::temp_directory_path(error) / "spansim-XXXXXX";
        if (error || mkdtemp(path_.data()) == nullptr)
            throw InputError(fmt::format("cannot make a temporary folder: {}; check TMPDIR",
                                         error ? error.message() : std::strerror(errno)));
    }
    TemporaryFolder(const TemporaryFolder&) = delete;

    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    std::string operator/(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_;
};

class Compiler {
public:
    explicit Compiler(const Compilation& compilation) : compilation_(compilation) {
        if (access(SPANSIM_CLANG, X_OK) != 0)
            throw InputError("openmp needs " SPANSIM_CLANG "; install that clang");
        for (const std::string& source : compilation.sources) sources_.push_back(source_argument(source));
        // Old programs rely on what later versions of clang made errors. The user's flags can still overrule these.
        flags_ = {
            "-Wunknown-pragmas",       "-Wno-error=unknown-pragmas", "-Wno-error=implicit-function-declaration",
            "-Wno-error=implicit-int", "-Wno-error=int-conversion",  "-Wno-error=incompatible-pointer-types"};
        for (const std::string& flag : shell_words(compilation.flags, "--cflags")) {
            const std::string path = flag.starts_with('@') ? flag.substr(1) : flag;
            declare_input(path, "the compiler");
            if (std::error_code ignored; fs::is_regular_file(path, ignored)) key_ += file_stamp(path) + '\0';
            const bool is_file = is_source(flag) && !flag.starts_with('-') && flags_.back() != "-include";
            (is_file ? sources_ : flags_).push_back(flag);
        }
        // These come last, so that the user's flags cannot change the cost model.
        // Behind -Xclang, -fopenmp reads the pragmas but does not link libomp.
        flags_.insert(flags_.end(), {"-O2", "-ffp-contract=off", "-gline-tables-only", "-fno-discard-value-names",
                                     "-Wno-pass-failed", "-Xclang", "-disable-lifetime-markers", "-Xclang",
                                     "-fopenmp", "-idirafter", support_ / "include", "-Qunused-arguments"});
    }

    File run() {
        for (std::string& source : sources_) preprocess(source);
        for (const std::string& flag : flags_) key_ += flag + '\0';
        for (const fs::path& tool : {fs::path(SPANSIM_CLANG), support_ / plugin_file, support_ / runtime_file})
            key_ += file_stamp(tool) + '\0';
        for (const char* name : {"LIBRARY_PATH", "LD_RUN_PATH", "CCC_OVERRIDE_OPTIONS"})
            if (const char* value = std::getenv(name)) key_ += fmt::format("{}={}\n", name, value);
        // Libraries may be named from the working folder.
        if (!compilation_.flags.empty()) key_ += fs::current_path().string() + '\0';
        const CachedProgram cached(fmt::format("{}{} {}", key_, compilation_.checks_races, compilation_.only));

        std::optional<CachedProgram::Contents> program = cached.find();
        if (!program) {
            program = build();
            cached.keep(folder_ / "program", program->messages, program->linked);
        }
        std::fputs(program->messages.c_str(), stderr);
        for (const std::string& path : program->linked) declare_input(path, "the linker");
        return std::move(program->executable);
    }

private:
    /// Gives the compiler's messages.
    std::string clang(const Command& files, const Command& more) const {
        Command command{SPANSIM_CLANG};
        for (const Command* part : {&files, &flags_, &more})
            command.insert(command.end(), part->begin(), part->end());
        const std::string path = folder_ / "messages";
        const File messages(std::fopen(path.c_str(), "we"), std::fclose);
        if (!messages) throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
        const Process compiler(
            command,
            {fmt::format("{}={}", only_variable, compilation_.only),
             fmt::format("{}={:d}", check_variable, compilation_.checks_races),
             fmt::format("{}={}", links_variable, sources_.size() == 1 ? "" : folder_ / "links")},
            {STDIN_FILENO, fileno(messages.get()), fileno(messages.get())});
        const auto ending = compiler.wait(compile_seconds);
        if (ending.is_success()) return contents_of(path);
        std::fputs(contents_of(path).c_str(), stderr);
        if (ending.kind == Process::Ending::Kind::timed_out)
            throw InputError(
                fmt::format("{}: compiling passed the limit of {} s", compilation_.sources[0], compile_seconds));
        throw InputError(compilation_.sources[0] +
                         ": the program did not compile; the compiler's messages are above");
    }

    /// Adds a source's text to the key, and declares the files that it includes. If the text needs changing,
    /// puts the name of that text in its place.
    void preprocess(std::string& source) {
        const std::string name = std::to_string(&source - sources_.data()), headers = folder_ / (name + ".headers");
        const std::string path = folder_ / (name + (source.ends_with(".c") ? ".i" : ".ii"));
        clang({source}, {"-E", "-w", "-Xclang", "-header-include-file", "-Xclang", headers, "-Xclang",
                         "-sys-header-deps", "-o", path});
        declare_input(source, "the compiler");
        // clang lists each header on a line, escaped as in a C string.
        const std::string list = contents_of(headers);
        for (LineReader lines(list); const auto line = lines.next();)
            declare_input(shell_words(fmt::format("\"{}\"", *line), headers).front(), "the compiler");

        std::string text = contents_of(path);
        key_ += fmt::format("{} {}", text.size(), text);
        const std::optional<std::string> plain = with_plain_pragmas(text);
        if (plain) text = *plain;
        if (!instantiate_strings(text) && !plain) return;
        if (!(std::ofstream(path) << text << std::flush)) throw InputError("cannot write " + path);
        source = path;
    }

    /// Whether each file took the others' functions to be what they are. Keeps only what they are, for another try.
    /// See plugin/teams.cpp.
    bool links_agree() const {
        std::map<std::string, unsigned> defined;
        std::vector<std::pair<std::string, unsigned>> assumed;
        std::ifstream links(folder_ / "links");
        unsigned traits = 0;
        for (std::string verb, name; links >> verb >> traits >> name;) {
            if (verb == "defines") defined[name] |= traits;
            if (verb == "assumes") assumed.emplace_back(name, traits);
        }
        std::ofstream next(folder_ / "links");
        for (const auto& [name, found] : defined) next << "defines " << found << ' ' << name << '\n';
        return std::ranges::all_of(assumed,
                                   [&](const auto& use) { return (defined[use.first] & ~use.second) == 0; });
    }

    /// The linker lists each file that it read as a rule with no recipe.
    std::vector<std::string> linked_files() const {
        std::vector<std::string> paths;
        const std::string rules = contents_of(folder_ / "linked");
        for (LineReader lines(rules); const auto line = lines.next();) {
            if (!line->ends_with(':')) continue;
            std::error_code ignored;
            const std::string path = fs::absolute(line->substr(0, line->size() - 1), ignored);
            if (fs::exists(path, ignored) && std::ranges::count(paths, path) == 0) paths.push_back(path);
        }
        return paths;
    }

    CachedProgram::Contents build() const {
        const std::string path = folder_ / "program";
        const Command options{"-fpass-plugin=" + (support_ / plugin_file).string(),
                              "-x",
                              "none",
                              "-Wl,--whole-archive",
                              support_ / runtime_file,
                              "-Wl,--no-whole-archive",
                              "-lstdc++",
                              "-lm",
                              "-Wl,-z,now",
                              "-Xlinker",
                              "--dependency-file=" + folder_ / "linked",
                              "-o",
                              path};
        std::string messages = clang(sources_, options);
        while (!links_agree()) messages = clang(sources_, options);
        if (access(path.c_str(), X_OK) != 0)
            throw InputError(
                fmt::format("--cflags: with {} the compiler made no program", quoted_excerpt(compilation_.flags)));
        File executable(std::fopen(path.c_str(), "rbe"), std::fclose);
        if (!executable) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
        return {std::move(executable), messages, linked_files()};
    }

    const Compilation& compilation_;
    fs::path support_ = support_folder();
    TemporaryFolder folder_;
    Command sources_, flags_;
    std::string key_;
};

}  // namespace

File compile(const Compilation& compilation) { return Compiler(compilation).run(); }

}  // namespace spansim::openmp
