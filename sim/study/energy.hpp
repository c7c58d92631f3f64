#pragma once

// Energy and area. Each is a sum of counts times the coefficients that the machine gives, and has no value if the
// machine gives none that applies.

#include <optional>
#include <string>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// Picojoules.
std::optional<double> energy_of(const Result& result);
/// Square millimetres.
std::optional<double> area_of(const Machine& machine);

/// The keys of the settings that would add to the sum, but that the machine leaves out.
std::vector<std::string> missing_energy_settings(const Result& result);
std::vector<std::string> missing_area_settings(const Machine& machine);

}  // namespace spansim
