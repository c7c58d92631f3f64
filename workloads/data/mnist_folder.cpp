#include "workloads/data/mnist_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <vector>

#include "isa/support/error.hpp"
#include "isa/support/file_guard.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

using Path = std::filesystem::path;

/// Enough for data/MNIST/raw.
constexpr int deepest_subfolder = 3;

/// Without hidden files.
std::vector<Path> folder_entries(const Path& folder) {
    std::vector<Path> entries;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable))
        if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
    return entries;
}

/// Unpackers turn "-idx3" into ".idx3", and some put the file in a folder of its own name.
std::string find_idx_file(const Path& folder, const std::string& stem, const std::string& suffix) {
    const std::string dashed = stem + "-" + suffix, dotted = stem + "." + suffix, inside = dashed + "/";
    for (const std::string& name :
         {dashed, dotted, dashed + ".gz", dotted + ".gz", inside + dashed, inside + dotted})
        if (std::error_code unreadable; is_regular_file(folder / name, unreadable)) return folder / name;
    return "";
}

/// By the path of the images.
using FoundSets = std::map<std::string, MnistPaths>;

/// A set's files may share a prefix, as in emnist-digits-train-images-idx3-ubyte. MNIST's own names win.
FoundSets idx_sets_in(const Path& folder, MnistPart part) {
    const auto set_named = [&](const std::string& stem) {
        return MnistPaths{find_idx_file(folder, stem + "-images", "idx3-ubyte"),
                          find_idx_file(folder, stem + "-labels", "idx1-ubyte")};
    };
    if (const MnistPaths own = set_named(part == MnistPart::train ? "train" : "t10k"); !own.images.empty())
        return {{own.images, own}};
    FoundSets sets;
    for (const Path& entry : folder_entries(folder)) {
        const std::string name = entry.filename();
        const std::string stem = name.substr(0, name.rfind("-images"));
        if (part == MnistPart::train ? stem.ends_with("train") : stem.ends_with("t10k") || stem.ends_with("test"))
            if (const MnistPaths set = set_named(stem); !set.images.empty()) sets[set.images] = set;
    }
    return sets;
}

FoundSets files_ending(const Path& folder, const std::string& ending) {
    FoundSets sets;
    for (const Path& entry : folder_entries(folder))
        if (lower_case(entry.filename().string()).ends_with(ending)) sets[entry] = {entry, ""};
    return sets;
}

FoundSets sets_in(const Path& folder, MnistPart part) {
    FoundSets sets = idx_sets_in(folder, part);
    const std::string table = part == MnistPart::train ? "train.csv" : "test.csv";
    for (const std::string& ending : {table, table + ".gz", table + ".zip", std::string(".npz")})
        if (sets.empty()) sets = files_ending(folder, ending);
    return sets;
}

/// Only these subfolders are searched, so that naming a home folder by mistake is refused at once.
bool may_hold_mnist(const Path& entry) {
    const std::string name = lower_case(entry.filename().string());
    return name.find("mnist") != std::string::npos || name == "raw" || name == "gzip" || name == "data";
}

}  // namespace

MnistPaths find_mnist_files(const std::string& folder, MnistPart part) {
    std::vector<Path> level{folder};
    for (int depth = 0; depth <= deepest_subfolder; ++depth) {
        FoundSets sets;
        std::vector<Path> below;
        for (const Path& searched : level) {
            sets.merge(sets_in(searched, part));
            std::ranges::copy_if(folder_entries(searched), std::back_inserter(below), may_hold_mnist);
        }
        if (sets.size() > 1)
            throw InputError(fmt::format("{}: found several sets of images, such as {} and {}; name the one to use",
                                         folder, sets.begin()->first, std::next(sets.begin())->first));
        if (sets.size() == 1) {
            const MnistPaths& found = sets.begin()->second;
            for (const std::string& path : {found.images, found.labels}) declare_input(path);
            return found;
        }
        level = std::move(below);
    }
    return {};
}

std::string labels_beside(const std::string& images) {
    std::string name = Path(images).filename();
    if (name.ends_with(".npz") || name.find(".csv") != std::string::npos) return "";
    for (const auto& [from, to] : {std::pair{"images", "labels"}, {"idx3", "idx1"}})
        if (const auto at = name.rfind(from); at != std::string::npos) name.replace(at, std::strlen(from), to);
    const std::string labels = Path(images).replace_filename(name);
    std::error_code absent;
    return labels != images && std::filesystem::is_regular_file(labels, absent) ? labels : "";
}

}  // namespace spansim
