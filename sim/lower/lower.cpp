#include "sim/lower/lower.hpp"

#include "sim/lower/registers.hpp"
#include "sim/lower/select.hpp"

namespace spansim {

CoreProgram lower(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& core,
                  IssueModel* model) {
    auto [body, kinds] = select_instructions(kernel, arrays, core);
    RegisterTable table(body, std::move(kinds));
    CoreRegister registers = table.size();
    for_each_straight(body, [&](Straight& code) {
        if (core.registers != 0)
            allocate_registers(code, table, core.registers);
        else if (model != nullptr)
            rename_registers(code, table);
        if (model != nullptr) reorder(code, table.size(), core, *model);
        registers = std::max(registers, table.size());
        table.release_spares();
    });
    return {std::move(body), registers};
}

}  // namespace spansim
