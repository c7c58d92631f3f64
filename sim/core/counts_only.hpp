#pragma once

// Hand-counted and OpenMP tasks have counts of their operations, but no order of instructions and no addresses.

#include <string>
#include <vector>

#include "sim/machine/machine.hpp"

namespace spansim {

/// A setting that counts cannot follow, with its value and the value that they can.
struct UncountableSetting {
    std::string key, value, countable_value;
};

/// `knows_compares` says whether the counts tell which compares only feed a branch; see Profile::branch_compares.
std::vector<UncountableSetting> settings_that_need_code(const CoreSettings& core, bool knows_compares);

/// Throws InputError, which names each setting and its cure, if the machine cannot time counts alone. `subject`
/// says what has only counts, such as "task 'sum'".
void require_countable(const std::string& subject, const Machine& machine, bool knows_compares);

/// What `require_countable` must be asked about a recording. It does not depend on the machine.
class CountedTasks {
public:
    explicit CountedTasks(const Recording& recording);

    bool any() const { return !subject_.empty(); }
    void require_countable_on(const Machine& machine) const {
        if (any()) require_countable(subject_, machine, knows_compares_);
    }

private:
    std::string subject_;
    bool knows_compares_ = true;
};

}  // namespace spansim
