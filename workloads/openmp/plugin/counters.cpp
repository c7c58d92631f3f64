// Inserts the code that counts.

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/stages.hpp"
#include "workloads/openmp/plugin/tally.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

bool is_priced(const Function& function) { return function.isDeclaration() && library_price(name_of(function)); }

/// Whether an instruction may call something, other than a priced function or one of `exempt`.
bool calls_out(const Instruction& instruction, const FunctionSet& exempt) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || call->isInlineAsm()) return false;
    const Function* function = callee(instruction);
    if (function == nullptr) return true;
    if (function->getName() == "qsort") return true;  // It calls back.
    return !function->isIntrinsic() && !is_priced(*function) && !exempt.contains(function) &&
           !is_named(*function, {index_marker, "__spansim_note", "__spansim_bytes_"});
}

/// The functions that always come back with the counts unread: they reach no hook, no exit and no throw.
FunctionSet quiet_functions(const Module& module) {
    FunctionSet quiet;
    for (const Function& function : module)
        if (!function.isDeclaration() && !function.isInterposable()) quiet.insert(&function);
    for (const Function* function :
         functions_with(module, [&](const Instruction& instruction) { return calls_out(instruction, quiet); }))
        quiet.erase(function);
    return quiet;
}

class Instrumenter {
public:
    Instrumenter(Function& function, Hooks& hooks, const FunctionSet& quiet)
        : function_(function),
          hooks_(hooks),
          quiet_(quiet),
          charges_(charge_instructions(function, hooks)),
          dominators_(function),
          loops_(dominators_) {}

    void run() {
        const auto iterations = calls_to(function_, iteration_marker);
        for (CallBase* iteration : iterations) open_worksharing(*iteration);
        for (Loop* loop : loops_) choose_local_loops(*loop);
        for (BasicBlock& block : function_) count_block(block);
        for (const auto& [loop, local] : locals_) {
            if (local.iteration == nullptr)
                local.tally.flush_at_exits(hooks_);
            else if (local.tally.has_few_paths())
                local.tally.report_paths(hooks_, local.iteration);
            else
                local.tally.report_runs(hooks_, local.iteration);
        }
        for (CallBase* iteration : iterations) {
            Builder builder(iteration);
            hooks_.call(builder, "next_iteration");
            iteration->eraseFromParent();
        }
    }

private:
    struct Local {
        Tally tally;
        CallBase* iteration;  ///< set for a worksharing loop
    };

    void keep_locally(Loop& loop, CallBase* iteration) {
        constexpr std::ptrdiff_t few_blocks = 6;
        const auto charged = count_if(loop.blocks(), [&](const BasicBlock* block) {
            return any_of(*block, [&](const Instruction& each) { return charges_.count(&each) != 0; });
        });
        locals_.insert({&loop, {Tally(loop, charged <= few_blocks), iteration}});
    }

    bool only_calls(const Loop& loop, const FunctionSet& exempt, const Instruction* ignored = nullptr) const {
        return all_of(loop.blocks(), [&](const BasicBlock* block) {
            return none_of(*block,
                           [&](const Instruction& each) { return &each != ignored && calls_out(each, exempt); });
        });
    }

    void open_worksharing(CallBase& iteration) {
        Loop* loop = loops_.getLoopFor(iteration.getParent());
        if (loop == nullptr || !loop->isLoopSimplifyForm())
            return hooks_.refuse(iteration, SiteKind::refused, "this worksharing loop could not be found");
        Builder builder(loop->getLoopPreheader()->getTerminator());
        hooks_.call(builder, "loop_begin",
                    {iteration.getArgOperand(0), iteration.getArgOperand(1), iteration.getArgOperand(2),
                     iteration.getArgOperand(3)});
        // The preheader's branch may carry a charge, which belongs before the loop begins.
        if (const auto charge = charges_.lookup(&*builder.GetInsertPoint()); charge.ops != OpCounts{}) {
            charges_.erase(&*builder.GetInsertPoint());
            charges_[builder.GetInsertPoint()->getPrevNode()] = charge;
        }
        for (Instruction* exit : exits_of(*loop)) {
            builder.SetInsertPoint(exit);
            hooks_.call(builder, "loop_end");
        }
        if (only_calls(*loop, {}, &iteration)) return keep_locally(*loop, &iteration);
        builder.SetInsertPoint(iteration.getNextNode());
        hooks_.call(builder, "iteration_end");
    }

    void choose_local_loops(Loop& loop) {
        if (locals_.count(&loop) != 0) return;
        if (loop.isLoopSimplifyForm() && only_calls(loop, quiet_))
            keep_locally(loop, nullptr);
        else
            for (Loop* inner : loop) choose_local_loops(*inner);
    }

    /// Charges each stretch of a block as it starts, which leaves tail calls alone. A call that may read the
    /// counters ends a stretch.
    void count_block(BasicBlock& block) {
        Loop* loop = loops_.getLoopFor(&block);
        while (loop != nullptr && locals_.count(loop) == 0) loop = loop->getParentLoop();
        Local* local = loop == nullptr ? nullptr : &locals_.find(loop)->second;
        const bool in_iteration = local != nullptr && local->iteration != nullptr;

        Amounts stretch;
        Builder start(&*block.getFirstInsertionPt());
        const auto end_stretch = [&] {
            if (local == nullptr)
                for (const auto& [counter, amount] : stretch)
                    add_to_counter(start, hooks_, counter, start.getInt64(amount));
            else if (in_iteration && loops_.getLoopFor(&block) == loop &&
                     dominators_.dominates(&block, loop->getLoopLatch()))
                local->tally.add_to_every_iteration(stretch);
            else
                local->tally.add_block(start, stretch);
            stretch.clear();
        };
        for (Instruction& instruction : block) {
            const Charge charge = charges_.lookup(&instruction);
            for (unsigned op = 0; op < op_table.size(); ++op) {
                if (charge.ops.values[op] == 0) continue;
                const Counter counter{in_iteration ? nullptr : hooks_.function_site(instruction), op};
                if (charge.bytes == nullptr)
                    stretch[counter] += charge.ops.values[op];
                else
                    count_units(instruction, charge, counter, local);
            }
            if (local == nullptr && !instruction.isTerminator() && calls_out(instruction, quiet_)) {
                end_stretch();
                start.SetInsertPoint(instruction.getNextNode());
            }
        }
        end_stretch();
    }

    void count_units(Instruction& call, const Charge& charge, Counter counter, Local* local) {
        Builder builder(&call);
        Value* bytes = builder.CreateZExt(charge.bytes, builder.getInt64Ty());
        Value* units = builder.CreateUDiv(builder.CreateAdd(bytes, builder.getInt64(charge.unit - 1)),
                                          builder.getInt64(charge.unit));
        Value* amount = builder.CreateMul(units, builder.getInt64(charge.ops.values[counter.second]));
        if (local == nullptr)
            add_to_counter(builder, hooks_, counter, amount);
        else
            local->tally.add(builder, counter, amount);
    }

    Function& function_;
    Hooks& hooks_;
    const FunctionSet& quiet_;
    Charges charges_;
    DominatorTree dominators_;
    LoopInfo loops_;
    MapVector<Loop*, Local> locals_;
};

/// Lists the functions with no body and no price that are called, or whose address is taken, and has the
/// calls timed where they might do real work.
void list_uncounted(Function& function, Hooks& hooks) {
    std::vector<std::pair<Instruction*, Function*>> found;
    for (Instruction& instruction : instructions(function))
        for (Value* operand : instruction.operands()) {
            auto* used = dyn_cast<Function>(operand->stripPointerCasts());
            if (used == nullptr || !used->isDeclaration() || used->isIntrinsic() || isa<PHINode>(instruction))
                continue;
            const bool is_callee = used == callee(instruction);
            if (is_callee && (is_hook(instruction) || is_priced(*used))) continue;
            if (!is_named(*used, {"__cxa_", "omp_"}) && function.getSection() != ".text.startup")
                found.emplace_back(&instruction, used);
        }
    for (const auto& [instruction, used] : found) {
        hooks.list_uncounted(*instruction, *used);
        if (used != callee(*instruction) || is_routine(name_of(*used)) || used->doesNotReturn() ||
            used->hasFnAttribute(Attribute::ReturnsTwice) || is_named(*used, {"__ctype_", "__errno_"}))
            continue;
        Builder builder(instruction);
        hooks.call(builder, "library_begin", {hooks.library_site(*used)});
        builder.SetInsertPoint(after(*instruction));
        hooks.call(builder, "library_end", {hooks.library_site(*used)});
    }
}

}  // namespace

void insert_counters(Module& module, Hooks& hooks) {
    const FunctionSet quiet = quiet_functions(module);
    std::vector<GlobalValue*> defined;
    for (GlobalValue& value : concat<GlobalValue>(module.functions(), module.aliases()))
        if (!value.isDeclaration()) defined.push_back(&value);
    for (GlobalValue* value : defined) {
        if (!value->hasLocalLinkage()) hooks.announce(*value);
        auto* function = dyn_cast<Function>(value);
        if (function == nullptr) continue;
        Instrumenter(*function, hooks, quiet).run();
        list_uncounted(*function, hooks);
    }
    // Every function now writes to memory, whatever its author promised.
    for (Function& function : module) {
        if (function.isIntrinsic() || is_priced(function) || is_named(function, {"__spansim_"})) continue;
        for (const auto promise : memory_promises) {
            function.removeFnAttr(promise);
            for (User* user : function.users())
                if (auto* call = dyn_cast<CallBase>(user)) call->removeFnAttr(promise);
        }
    }
}

}  // namespace spansim::openmp
