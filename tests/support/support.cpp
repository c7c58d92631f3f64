#include "tests/support/support.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "isa/support/files.hpp"

namespace spansim::test {

namespace fs = std::filesystem;

std::string source_path(const std::string& relative) { return SPANSIM_SOURCE_DIR "/" + relative; }

std::string binary_path(const std::string& relative) { return SPANSIM_BINARY_DIR "/" + relative; }

void skip(const std::string& reason) { fmt::print("SKIPPED: {}\n", reason); }

std::optional<std::string> outside_data(const std::string& relative) {
    const char* root = std::getenv("SPANSIM_TEST_DATA");
    const fs::path path = fs::absolute(root != nullptr ? root : source_path("../shared/data")) / relative;
    if (fs::exists(path)) return path.string();
    skip("SPANSIM_TEST_DATA holds no " + relative);
    return std::nullopt;
}

Folder::Folder() : root_((fs::temp_directory_path() / "spansim-test-XXXXXX").string()) {
    REQUIRE(mkdtemp(root_.data()) != nullptr);
}

Folder::~Folder() { fs::remove_all(root_); }

std::string Folder::write(const std::string& name, std::string_view bytes) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
}

std::string Folder::read(const std::string& name) const { return read_file(path(name), gibibyte); }

Finished Folder::run(const std::string& command) const {
    const Folder capture;
    const std::string script =
        capture.write("script", fmt::format("PATH='{0}':$PATH\nexport XDG_CACHE_HOME='{0}/cache'\ncd '{1}'\n{2}\n",
                                            SPANSIM_BINARY_DIR, root_, command));
    const int status = std::system(
        fmt::format("bash '{}' </dev/null >'{}' 2>'{}'", script, capture.path("out"), capture.path("err")).c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), capture.read("out"),
            capture.read("err")};
}

Finished run(const std::string& command) { return Folder().run(command); }

}  // namespace spansim::test
