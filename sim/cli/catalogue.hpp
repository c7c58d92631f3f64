#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/experiment.hpp"

namespace spansim {

/// A subject that commands can name. One whose code must first be loaded is made only when a command asks for it.
class CatalogueEntry {
public:
    CatalogueEntry(Subject subject) : name_(subject.workload.name), subject_(std::move(subject)) {}
    CatalogueEntry(std::string name, std::function<Subject()> make)
        : name_(std::move(name)), make_(std::move(make)) {}

    const std::string& name() const { return name_; }

    /// Throws InputError if the subject cannot be loaded. The first call must not race with another.
    const Subject& subject() const {
        if (!subject_) subject_ = make_();
        return *subject_;
    }

private:
    std::string name_;
    std::function<Subject()> make_;
    mutable std::optional<Subject> subject_;
};

/// A program built on spansim.
struct Catalogue {
    std::string program;
    std::vector<CatalogueEntry> entries;
};

}  // namespace spansim
