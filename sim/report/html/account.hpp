#pragma once

#include <array>
#include <string_view>

#include "sim/report/html/svg.hpp"
#include "sim/result.hpp"

namespace spansim {

/// A part of the cycle account, as charts show it.
struct AccountPart {
    std::string_view figure;  ///< its name in the table of figures
    Cycles (*of)(const CycleAccount&);
    std::string_view colour;
};

inline constexpr AccountPart conflict_part{"memory_conflict", [](const CycleAccount& c) { return c.conflict(); },
                                           colour::red};
inline constexpr AccountPart offchip_part{"memory_offchip", [](const CycleAccount& c) { return c.offchip; },
                                          colour::purple};

/// These add up to the whole account.
inline constexpr std::array account_parts{
    AccountPart{"busy_issuing", [](const CycleAccount& c) { return c.issuing; }, colour::blue},
    AccountPart{"busy_waiting", [](const CycleAccount& c) { return c.waiting; }, colour::sky},
    conflict_part,
    offchip_part,
    AccountPart{"scheduler", [](const CycleAccount& c) { return c.scheduler; }, colour::orange},
    AccountPart{"idle_locks", [](const CycleAccount& c) { return c.locks; }, colour::yellow},
    AccountPart{"idle_imbalance", [](const CycleAccount& c) { return c.imbalance; }, "#69727d"},
    AccountPart{"idle_too_few", [](const CycleAccount& c) { return c.too_few; }, "#cdd2d9"},
};

}  // namespace spansim
