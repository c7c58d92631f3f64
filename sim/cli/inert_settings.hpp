#pragma once

#include <string>
#include <vector>

#include "sim/cli/commands.hpp"
#include "sim/settings.hpp"

namespace spansim {

/// Watches the settings that the user gave, to point out those that have no effect on any result.
class InertSettings {
public:
    /// A setting on the command line is given for this job, so the job must depend on it.
    void watch_option(const Setting& setting);

    /// A machine file serves many jobs, so its settings need only suit the machine that it describes.
    void watch_file(const Setting& setting, const Machine& described);

    void see(const Subject& subject, const Result& result);

    /// Prints a line on standard error for each setting that had no effect on any result seen.
    void warn(const Catalogue& catalogue) const;

private:
    struct Watched {
        const Setting* setting = nullptr;
        bool is_option = false;
        std::string reason = {};  ///< empty until a result has been seen
    };

    std::vector<Watched> watched_;
};

}  // namespace spansim
