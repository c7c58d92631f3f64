#include "sim/core/price.hpp"

#include "sim/core/counts_only.hpp"
#include "sim/core/ideal_issue.hpp"
#include "sim/lower/lower.hpp"

namespace spansim {
namespace {

class CoreAsIssueModel final : public IssueModel {
public:
    explicit CoreAsIssueModel(const Core& core) : core_(core) {}

    void restart(CoreRegister registers) override { board_ = Scoreboard(registers); }
    Cycles earliest(const CoreInstruction& instruction) const override {
        return core_.earliest(board_, instruction).cycle;
    }
    void issue(const CoreInstruction& instruction) override {
        core_.issue(board_, instruction, earliest(instruction));
    }

private:
    const Core& core_;
    Scoreboard board_{0};
};

Price price_from_counts(const Profile& profile, const CoreSettings& settings) {
    Price price{0, 0, profile.ops};
    if (settings.loops != Loops::compare) price.ops[Op::fxadd] -= profile.branch_compares.value_or(0);
    for (const OpInfo& entry : op_table)
        price.duration =
            checked_add(price.duration, checked_multiply(price.ops[entry.op], settings.latency[entry.op]));
    return price;
}

}  // namespace

CoreProgram compile(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& settings) {
    const std::unique_ptr<Core> core = make_core(settings);
    CoreAsIssueModel model(*core);
    return lower(kernel, arrays, settings, settings.reorder && core->overlaps() ? &model : nullptr);
}

Price price(const CoreProgram& program, const Path& path, const Core& core) {
    IdealIssue issued(core, Scoreboard(program.registers));
    PathWalker walker(program.body, path);
    issued.run_pass(walker);
    return {issued.end(), core.overlaps() ? issued.end() - total(issued.ops()) : 0, issued.ops()};
}

PricedRecording::PricedRecording(const Recording& recording, const CoreSettings& settings)
    : recording_(recording), settings_(settings), core_(make_core(settings)) {
    const bool counts_suffice = settings_that_need_code(settings, false).empty();
    prices_.reserve(recording.profiles.size());
    for (const Profile& profile : recording.profiles) {
        prices_.push_back(counts_suffice || profile.kernel == no_id
                              ? price_from_counts(profile, settings)
                              : spansim::price(programs()[profile.kernel], profile.path, *core_));
        prices_.back().duration = checked_add(prices_.back().duration, profile.stated);
    }
}

std::span<const CoreProgram> PricedRecording::programs() {
    while (programs_.size() < recording_.kernels.size())
        programs_.push_back(compile(recording_.kernels[programs_.size()], recording_.arrays, settings_));
    return programs_;
}

bool PricedRecording::has_vector_accesses() {
    if (settings_.simd == 0) return false;
    programs();
    bool found = false;
    for (CoreProgram& program : programs_)
        for_each_straight(program.body, [&](const Straight& code) {
            for (const CoreInstruction& instruction : code)
                found = found || (instruction.access != nullptr && instruction.lanes > 1);
        });
    return found;
}

std::vector<Cycles> PricedRecording::unlisted_cycles() const {
    std::vector<Cycles> cycles;
    cycles.reserve(prices_.size());
    for (const Profile& profile : recording_.profiles)
        cycles.push_back(profile.kernel == no_id ? prices_[cycles.size()].duration : profile.stated);
    return cycles;
}

}  // namespace spansim
