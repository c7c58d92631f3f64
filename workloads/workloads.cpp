#include "workloads/workloads.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "isa/support/error.hpp"

namespace spansim {

std::string support_file(const std::string& name) {
    std::error_code unknown;
    const std::filesystem::path home = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
    for (const auto& prefix : {home, home.parent_path()})
        if (const auto path = prefix / "lib/spansim" / name; std::filesystem::exists(path, unknown)) return path;
    return "";
}

Workload load_workload(const std::string& module_name, const std::string& name) {
    const std::string path = support_file(module_name + ".so");
    if (path.empty())
        throw InputError(
            fmt::format("{} needs lib/spansim/{}.so beside or above the program's folder; ./dev build makes it",
                        name, module_name));
    std::string symbol = "spansim_workload_" + name;
    std::ranges::replace(symbol, '-', '_');
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    void* const make = library != nullptr ? dlsym(library, symbol.c_str()) : nullptr;
    if (make == nullptr) throw InputError(fmt::format("cannot load the workload {}: {}", name, dlerror()));
    return reinterpret_cast<Workload (*)()>(make)();
}

}  // namespace spansim
