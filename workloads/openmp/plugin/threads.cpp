// What threads know of one another, and how they wait for one another, where no call to libomp shows it.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// Whether the answer to a question about the team may do more than get printed or size an allocation.
bool answer_matters(const Instruction& question) {
    return any_of(question.users(), [](const User* any_user) {
        const auto& user = *cast<Instruction>(any_user);
        const std::string_view name = external_name(user);
        if (isa<CastInst, BinaryOperator>(user)) return answer_matters(user);
        return !is_marker(user) && !prints(name) && size_arguments(name).empty();
    });
}

void watch_question(CallBase& question, Hooks& hooks) {
    static const StringMap<const char*> hooks_by_question{{"omp_get_num_threads", "asks_size"},
                                                          {"omp_in_parallel", "asks_size"},
                                                          {"omp_get_max_threads", "asks_default_threads"},
                                                          {"omp_get_num_procs", "asks_cores"}};
    const std::string_view name = external_name(question);
    if (!name.starts_with("omp_") || !answer_matters(question)) return;
    Builder builder(&question);
    if (name == "omp_get_thread_num") hooks.call(builder, "asks_thread", {hooks.waiting_site(question, "thread")});
    if (const char* hook = hooks_by_question.lookup(name)) hooks.call(builder, hook);
}

bool observes_atomically(const Instruction& instruction) {
    constexpr std::uint32_t both = Access::atomic | Access::observes;
    return (tag_of(instruction, access_tag).value_or(0) & both) == both;
}

void watch_atomic(Instruction& instruction, Hooks& hooks, bool has_observers) {
    const auto price = library_price(external_name(instruction));
    const bool has_lock = price && price->has_lock;
    const std::uint32_t flags = has_lock ? 0 : tag_of(instruction, access_tag).value_or(0);
    const bool excludes = has_lock || (instruction.isAtomic() && (flags & Access::writes) != 0);
    const bool signals = (flags & Access::atomic) != 0 && (flags & Access::writes) != 0 && has_observers;
    if (!excludes && !signals && !observes_atomically(instruction)) return;
    Builder builder(&instruction);
    Value* address = has_lock ? Constant::getNullValue(byte_pointer(instruction.getContext()))
                              : instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0);
    const std::string what(has_lock ? callee_name(instruction) : instruction.isAtomic() ? "atomic" : "flag");
    hooks.call(
        builder, "atomic_begin",
        {hooks.waiting_site(instruction, what), address, builder.getInt64(flags), builder.getInt64(excludes)});
    builder.SetInsertPoint(after(instruction));
    hooks.call(builder, "atomic_end", {builder.getInt64(flags), builder.getInt64(excludes)});
}

bool pauses(std::string_view name) {
    return is_one_of(name, {"sleep", "usleep", "nanosleep", "sched_yield", "llvm.x86.sse2.pause"});
}

/// Whether a call may give another answer though the program's memory has not changed.
bool asks_outside(const Instruction& instruction) {
    if (!isa<CallBase>(instruction) || is_hook(instruction)) return false;
    const Function* function = callee(instruction);
    if (function == nullptr) return true;
    const std::string_view name = name_of(*function);
    if (const auto price = library_price(name)) return price->has_lock;
    return function->isDeclaration() && !pauses(name) &&
           !is_one_of(name, {"omp_get_thread_num", "omp_get_num_threads"});
}

bool may_store(const Instruction& instruction) {
    if (isa<LoadInst, FenceInst>(instruction) || !instruction.mayWriteToMemory()) return false;
    if (isa<IntrinsicInst>(instruction)) return isa<MemIntrinsic>(instruction);
    const std::string_view name = callee_name(instruction);
    return !pauses(name) &&
           !starts_with_any(name, {"__spansim_atomic", "__spansim_flush", "__spansim_lock", "__spansim_unlock"});
}

/// Whether any variable that a loop carries differs at the end of an iteration from what it was at the start.
Value* variables_changed(const Loop& loop, Builder& builder) {
    Value* changed = builder.getFalse();
    for (PHINode& phi : loop.getHeader()->phis()) {
        if (!phi.getType()->isIntOrPtrTy() && !phi.getType()->isFloatingPointTy()) return builder.getTrue();
        Value *before = builder.CreateFreeze(&phi),
              *now = builder.CreateFreeze(phi.getIncomingValueForBlock(loop.getLoopLatch()));
        changed = builder.CreateOr(changed, phi.getType()->isIntOrPtrTy() ? builder.CreateICmpNE(before, now)
                                                                          : builder.CreateFCmpUNE(before, now));
    }
    return changed;
}

void watch_loops(Function& function, Hooks& hooks, const Teams& teams, const FunctionSet& ask_outside,
                 bool has_signals) {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    for (const Loop* loop : loops.getLoopsInPreorder()) {
        BasicBlock* latch = loop->getLoopLatch();
        bool observes = false, stores = false, is_outside = has_signals, is_shared_out = false, is_counted = false;
        for (const BasicBlock* block : loop->blocks())
            for (const Instruction& each : *block) {
                const std::string_view name = callee_name(each);
                observes |= observes_atomically(each) || is_one_of(name, {"__spansim_lock", "__spansim_flush"}) ||
                            teams.observers.contains(name);
                stores |= may_store(each);
                is_outside |= asks_outside(each) || ask_outside.contains(callee(each));
                is_shared_out |= is_one_of(name, {iteration_marker, "__spansim_barrier"});
                is_counted |= tag_of(each, counted_tag) == loop->getLoopDepth() && loops.getLoopFor(block) == loop;
            }
        const bool is_stuck = !stores && !is_outside && loop->getHeader()->phis().empty();
        if (latch == nullptr || is_shared_out || is_counted || is_named(*latch, {"atomic_cont"}) ||
            !(observes || is_stuck))
            continue;
        // The latch may also leave the loop, and only an iteration that goes round again is waiting.
        if (latch->getSingleSuccessor() == nullptr) {
            if (!isa<BranchInst>(latch->getTerminator())) continue;
            latch = SplitCriticalEdge(latch, loop->getHeader(), {&dominators, &loops});
        }
        const DebugLoc start = loop->getStartLoc();
        Builder builder(latch->getTerminator());
        if (start) latch->getTerminator()->setDebugLoc(start);
        Value* changed = is_outside ? builder.getTrue() : variables_changed(*loop, builder);
        hooks.call(builder, "poll",
                   {hooks.waiting_site(*latch->getTerminator(), "loop"), changed, builder.getInt64(stores)});
    }
}

/// The running thread's counterpart of an address in a thread-local variable.
Value* own_copy(Value& address, Builder& builder, Hooks& hooks) {
    Value* offset = hooks.runtime_variable(builder, "__spansim_thread_offset", builder.getInt64Ty());
    if (!address.getType()->isPointerTy()) return builder.CreateAdd(&address, offset);
    return builder.CreateIntToPtr(builder.CreateAdd(builder.CreatePtrToInt(&address, builder.getInt64Ty()), offset),
                                  address.getType());
}

}  // namespace

bool is_thread_local(const Value& value) {
    if (const auto* global = dyn_cast<GlobalVariable>(&value))
        return global->isThreadLocal() && !(global->isDeclaration() && is_named(*global, {"_ZSt", "__"}));
    const auto* expression = dyn_cast<ConstantExpr>(&value);
    return expression != nullptr && (expression->isCast() || isa<GEPOperator>(expression)) &&
           is_thread_local(*expression->getOperand(0));
}

void watch_threads(Module& module, Hooks& hooks, const Teams& teams) {
    const FunctionSet ask_outside = functions_with(module, asks_outside);
    const bool has_observers = module.getNamedGlobal("__spansim_observes_atomics") != nullptr;
    const bool has_signals = module.getFunction("signal") != nullptr || module.getFunction("sigaction") != nullptr;
    for (Function* function : definitions(module)) {
        std::vector<Instruction*> all;
        for (Instruction& instruction : instructions(*function)) all.push_back(&instruction);
        for (Instruction* instruction : all) {
            if (auto* call = dyn_cast<CallBase>(instruction)) watch_question(*call, hooks);
            watch_atomic(*instruction, hooks, has_observers);
            const std::string_view name = external_name(*instruction);
            if (starts_with_any(name, {"pthread_create", "thrd_create", "_ZNSt6thread15_M_start_thread"}) ||
                name == "fork")
                hooks.refuse(*instruction, SiteKind::refused,
                             "`" + source_name(*callee(*instruction)) +
                                 "` starts a thread or process; only OpenMP's parallelism can be timed");
            if (starts_with_any(name, {"sem_wait", "pthread_cond_wait", "pthread_barrier_wait", "mtx_lock",
                                       "_ZNSt18condition_variable4wait"}))
                hooks.refuse(*instruction, SiteKind::refused,
                             "`" + source_name(*callee(*instruction)) + "` is not supported; use OpenMP's locks");
        }
        watch_loops(*function, hooks, teams, ask_outside, has_signals);
    }
}

void copy_thread_locals(Function& function, Hooks& hooks, bool checks_races) {
    std::vector<Use*> uses;
    for (Instruction& instruction : instructions(function))
        for (Use& use : instruction.operands())
            if (is_thread_local(*use) && !is_marker(instruction)) uses.push_back(&use);
    for (Use* use : uses) {
        auto* user = cast<Instruction>(use->getUser());
        auto* phi = dyn_cast<PHINode>(user);
        Builder builder(phi != nullptr ? phi->getIncomingBlock(*use)->getTerminator() : user);
        if (checks_races) hooks.call(builder, "asks_thread", {hooks.waiting_site(*user, "thread")});
        // From LLVM 16 on, an intrinsic gives the variable's address.
        if (callee_name(*user).starts_with("llvm.threadlocal")) {
            builder.SetInsertPoint(user->getNextNode());
            const std::vector<User*> users(user->user_begin(), user->user_end());
            Value* copy = own_copy(*user, builder, hooks);
            for (User* each : users) each->replaceUsesOfWith(user, copy);
        } else {
            use->set(own_copy(**use, builder, hooks));
        }
    }
}

}  // namespace spansim::openmp
