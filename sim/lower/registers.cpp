#include "sim/lower/registers.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

namespace spansim {
namespace {

/// An instruction reads at most this many registers, so all its operands can be reloaded at once.
constexpr std::size_t fewest_for_spilling = 4;

/// Gives a spare to each write for which `wanted` holds.
template <class Wanted>
void rename_writes(Straight& code, RegisterTable& table, const Wanted& wanted) {
    std::unordered_map<CoreRegister, CoreRegister> current;
    for (CoreInstruction& instruction : code) {
        for (CoreRegister& reg : instruction.reads)
            if (const auto found = current.find(reg); found != current.end()) reg = found->second;
        const CoreRegister written = instruction.result;
        if (written == 0) continue;
        if (wanted(instruction)) instruction.result = table.spare(table.kind(written));
        current[written] = instruction.result;
    }
}

/// Delays each instruction that makes a short-lived value until the value is needed.
class Sinker {
public:
    Sinker(const Straight& code, const RegisterTable& table) {
        for (const CoreInstruction& instruction : code) {
            if (instruction.result != 0 && !table.is_long_lived(instruction.result))
                delayed_.push_back(&instruction);
            else
                place(instruction);
        }
        place_delayed([](const CoreInstruction&) { return true; });
    }

    Straight placed;

private:
    void place(const CoreInstruction& instruction) {
        place_delayed(
            [&](const CoreInstruction& earlier) {
                return std::ranges::count(instruction.reads, earlier.result) != 0 ||
                       may_conflict(earlier, instruction) ||
                       (instruction.result != 0 && std::ranges::count(earlier.reads, instruction.result) != 0) ||
                       instruction.purpose == Purpose::branch;
            },
            &instruction);
        placed.push_back(instruction);
    }

    /// Places the delayed instructions that `must_precede` names, among those that stood before `limit`.
    template <class MustPrecede>
    void place_delayed(const MustPrecede& must_precede, const CoreInstruction* limit = nullptr) {
        while (true) {
            const auto next = std::ranges::find_if(delayed_, [&](const CoreInstruction* earlier) {
                return (limit == nullptr || earlier < limit) && must_precede(*earlier);
            });
            if (next == delayed_.end()) return;
            const CoreInstruction& instruction = **next;
            delayed_.erase(next);
            place(instruction);
        }
    }

    std::vector<const CoreInstruction*> delayed_;
};

/// The values of a straight run that lie in one of the two register files, and where each is used.
struct FileDemand {
    FileDemand(const Straight& code, const RegisterTable& table, bool real) {
        for (std::size_t at = 0; at < code.size(); ++at) {
            const auto note = [&](CoreRegister reg) {
                if (reg != 0 && (table.kind(reg) == RegisterKind::real) == real) uses[reg].push_back(at);
            };
            std::ranges::for_each(code[at].reads, note);
            note(code[at].result);
        }
        std::vector<int> change(code.size() + 1);
        for (const auto& [reg, places] : uses) {
            if (table.is_long_lived(reg)) {
                long_lived.push_back(reg);
            } else {  // A result may take the register of an operand that dies there.
                ++change[places.front()];
                --change[std::max(places.back(), places.front() + 1)];
            }
        }
        int live = 0;
        for (const int step : change) short_lived_peak = std::max<std::size_t>(short_lived_peak, live += step);
        std::ranges::stable_sort(long_lived, std::greater{}, [&](CoreRegister reg) { return uses[reg].size(); });
    }

    std::size_t registers() const { return long_lived.size() + short_lived_peak; }

    std::map<CoreRegister, std::deque<std::size_t>> uses;
    std::vector<CoreRegister> long_lived;  ///< the most used first
    std::size_t short_lived_peak = 0;
};

/// Maps one file's values to its registers. The most used long-lived values keep a register throughout. The others
/// share the rest, and when those run out the value whose next use is farthest gives way (Belady's rule).
class FileAllocator {
public:
    FileAllocator(const Straight& code, RegisterTable& table, bool real, std::size_t limit)
        : table_(table), demand_(code, table, real), kind_(real ? RegisterKind::real : RegisterKind::integer) {
        std::size_t resident = demand_.long_lived.size();
        if (demand_.registers() > limit)
            resident = std::min(
                resident, limit - std::min(limit, std::max(demand_.short_lived_peak + 1, fewest_for_spilling)));
        for (std::size_t i = 0; i < resident; ++i) demand_.uses.erase(demand_.long_lived[i]);
        untouched_ = limit - resident;
        for (const CoreInstruction& instruction : code) allocate(instruction);
    }

    Straight allocated;

private:
    struct Held {
        CoreRegister reg = 0;
        bool is_on_stack = false;
    };

    bool is_shared(CoreRegister value) const { return demand_.uses.contains(value); }

    void allocate(const CoreInstruction& source) {
        CoreInstruction instruction = source;
        for (CoreRegister& value : instruction.reads) {
            if (!is_shared(value)) continue;
            if (!held_.contains(value)) {
                const CoreRegister reg = take_register();
                allocated.push_back({Op::load, Purpose::reload, reg});
                allocated.back().stack_slot = value;
                held_[value] = {reg, true};
            }
            value = held_[value].reg;
        }
        for (const CoreRegister value : source.reads) note_use(value);
        if (is_shared(source.result)) {
            instruction.result = held_.contains(source.result) ? held_[source.result].reg : take_register();
            held_[source.result] = {instruction.result, false};
        }
        allocated.push_back(instruction);
        note_use(source.result);
    }

    void note_use(CoreRegister value) {
        if (!is_shared(value)) return;
        demand_.uses[value].pop_front();
        if (demand_.uses[value].empty()) release(value, table_.is_long_lived(value));
    }

    void release(CoreRegister value, bool is_needed_later) {
        const Held held = held_.extract(value).mapped();
        free_.push_back(held.reg);
        if (!is_needed_later || held.is_on_stack) return;
        allocated.push_back({Op::store, Purpose::spill, 0, {held.reg}});
        allocated.back().stack_slot = value;
    }

    /// The register that has been free for longest, which leaves the scheduler the most freedom.
    CoreRegister take_register() {
        if (untouched_ != 0) {
            --untouched_;
            return table_.spare(kind_);
        }
        if (free_.empty()) {
            const auto next_use = [&](const auto& entry) { return demand_.uses[entry.first].front(); };
            release(std::ranges::max_element(held_, {}, next_use)->first, true);
        }
        const CoreRegister reg = free_.front();
        free_.pop_front();
        return reg;
    }

    RegisterTable& table_;
    FileDemand demand_;
    RegisterKind kind_;
    std::size_t untouched_ = 0;
    std::deque<CoreRegister> free_;
    std::map<CoreRegister, Held> held_;  ///< by value
};

}  // namespace

RegisterTable::RegisterTable(const CoreBlock& body, std::vector<RegisterKind> kinds)
    : kinds_(std::move(kinds)), long_lived_(kinds_.size()) {
    find_long_lived(body);
}

void RegisterTable::find_long_lived(const CoreBlock& block) {
    for (const CoreNode& node : block) {
        for (const Straight* code : {&node.code, &node.enter, &node.again}) {
            std::set<CoreRegister> written;
            for (const CoreInstruction& instruction : *code) {
                for (const CoreRegister reg : instruction.reads)
                    if (!written.contains(reg)) long_lived_[reg] = true;
                written.insert(instruction.result);
            }
        }
        find_long_lived(node.body);
        find_long_lived(node.otherwise);
    }
}

CoreRegister RegisterTable::spare(RegisterKind kind) {
    kinds_.push_back(kind);
    return static_cast<CoreRegister>(kinds_.size() - 1);
}

void rename_registers(Straight& code, RegisterTable& table) {
    std::unordered_map<CoreRegister, const CoreInstruction*> last_write;
    for (const CoreInstruction& instruction : code) last_write[instruction.result] = &instruction;
    rename_writes(code, table, [&](const CoreInstruction& instruction) {
        return last_write[instruction.result] != &instruction &&
               table.kind(instruction.result) != RegisterKind::pointer;
    });
}

void allocate_registers(Straight& code, RegisterTable& table, std::size_t limit) {
    rename_writes(code, table,
                  [&](const CoreInstruction& instruction) { return !table.is_long_lived(instruction.result); });
    if (FileDemand(code, table, true).registers() > limit || FileDemand(code, table, false).registers() > limit)
        code = Sinker(code, table).placed;
    for (const bool real : {true, false}) code = FileAllocator(code, table, real, limit).allocated;
}

}  // namespace spansim
