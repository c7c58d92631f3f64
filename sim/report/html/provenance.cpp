#include "sim/report/html/provenance.hpp"

#include <fmt/format.h>

#include "sim/settings.hpp"
#include "sim/version.hpp"

namespace spansim {

void add_provenance(Page& page, const std::string& command, const Machine& machine, std::string_view machine_line) {
    page.heading("How to make this again");
    page.paragraph(fmt::format("spansim {} made this page with the command:", version()));
    page.verbatim(command);
    page.paragraph(machine_line);
    page.verbatim(to_toml(machine));
}

}  // namespace spansim
