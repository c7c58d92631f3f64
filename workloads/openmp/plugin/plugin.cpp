// A pass for clang that runs before any other, and makes a program count its own operations.

#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

// These lists are part of the cost model. They put variables in registers, inline and hoist, as one does when
// counting by hand, but merge, unroll and vectorise nothing.
// `registers` is sroa: see RegistersPass.
constexpr const char* construct_passes = "function(registers),always-inline,function(registers,instsimplify)";
constexpr const char* inlining_passes =
    "always-inline,function(registers),cgscc(inline,function(registers,instsimplify)),elim-avail-extern,globaldce";
constexpr const char* loop_passes =
    "function(instsimplify,loop-mssa(licm),loop(loop-rotate),instsimplify,loop-mssa(licm),instsimplify,loop-"
    "simplify)";

/// Runs sroa as if there were no markers. Each round may show that more of them are on local variables.
struct RegistersPass : PassInfoMixin<RegistersPass> {
    explicit RegistersPass(PassBuilder& passes) { cantFail(passes.parsePassPipeline(sroa, "sroa")); }

    PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) {
        detach_markers(function);
        do {
            analyses.invalidate(function, PreservedAnalyses::none());
            sroa.run(function, analyses);
        } while (detach_markers(function));
        return PreservedAnalyses::none();
    }

    FunctionPassManager sroa;
};

std::string_view setting(const char* variable) {
    const char* value = std::getenv(variable);
    return value == nullptr ? "" : value;
}

/// The exit status of `void main` is whatever was left in a register. Makes it 0.
void give_main_a_status(Function& main, Hooks& hooks) {
    Builder builder(main.getContext());
    Function* wrapper =
        Function::Create(FunctionType::get(builder.getInt32Ty(), main.getFunctionType()->params(), false),
                         GlobalValue::ExternalLinkage, "", main.getParent());
    wrapper->takeName(&main);
    main.setLinkage(GlobalValue::InternalLinkage);
    hooks.note(*main.getEntryBlock().getTerminator(),
               "`main` returns no value, so its exit status is taken to be 0");
    builder.SetInsertPoint(BasicBlock::Create(main.getContext(), "", wrapper));
    builder.CreateCall(&main, SmallVector<Value*>(make_pointer_range(wrapper->args())));
    builder.CreateRet(builder.getInt32(0));
}

/// Turns counting on for as long as a function runs.
void count_only(Function& function, Hooks& hooks) {
    if (any_of(calls_to(function, ""), [&](const CallBase* call) { return callee(*call) == &function; })) {
        // Recursive calls go to a copy, and so do not pay for the hooks.
        ValueToValueMapTy mapping;
        Function* copy = CloneFunction(&function, mapping);
        copy->setLinkage(GlobalValue::InternalLinkage);
        function.replaceUsesWithIf(copy, [&](Use& use) {
            const auto* call = dyn_cast<CallBase>(use.getUser());
            return call != nullptr && call->isCallee(&use) &&
                   (call->getFunction() == &function || call->getFunction() == copy);
        });
    }
    auto start = function.getEntryBlock().begin();
    while (isa<AllocaInst>(start)) ++start;
    Builder builder(&*start);
    hooks.call(builder, "only_begin");
    EscapeEnumerator exits(function);
    while (Builder* exit = exits.Next()) hooks.call(*exit, "only_end");
}

bool has_source_name(const Function& function, std::string_view wanted) {
    const std::string name = source_name(function);
    return (!wanted.empty() && name == wanted) || name.ends_with("::" + std::string(wanted));
}

/// A task finds its private variables through a function that it calls by a cast, which stops it being inlined.
void expose_private_variables(Function& function) {
    for (CallBase* call : calls_to(function, ".omp_task_privates_map.")) {
        Function* map = callee(*call);
        if (call->getCalledFunction() == nullptr && isLegalToPromote(*call, map)) promoteCall(*call, map);
    }
}

void fold_constant_branches(Function& function) {
    for (BasicBlock& block : function) ConstantFoldTerminator(&block, true);
    removeUnreachableBlocks(function);
}

/// The linker would let this copy of a template stand for the run-time's own, which must count and check nothing.
void hide_from_runtime(Function& function) {
    if (!function.hasLinkOnceODRLinkage()) return;
    function.setComdat(nullptr);
    function.setLinkage(GlobalValue::InternalLinkage);
}

struct CountingPass : PassInfoMixin<CountingPass> {
    explicit CountingPass(PassBuilder& builder) : passes(&builder) {}

    PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) const {
        const auto run_passes = [&](const char* list) {
            ModulePassManager manager;
            cantFail(passes->parsePassPipeline(manager, list));
            analyses.invalidate(module, PreservedAnalyses::none());
            manager.run(module, analyses);
        };
        Hooks hooks(module);
        const bool checks_races = setting(check_variable) == "1";
        std::vector<AccessSource> accesses;
        for (Function* function : definitions(module)) {
            mark_accesses(*function, accesses);
            mark_loops(*function, hooks);
        }
        const Teams teams = choose_teams(module, hooks);
        for (Function* function : definitions(module))
            lower_loops(*function, hooks, teams.is_one_for_all(*function));
        for (Function* function : definitions(module)) {
            lower_constructs(*function, hooks, teams);
            fold_constant_branches(*function);
        }
        for (Function* function : definitions(module))
            if (has_source_name(*function, setting(only_variable))) count_only(*function, hooks);
        hooks.keep_sites();

        run_passes(construct_passes);
        for (Function* function : definitions(module)) expose_private_variables(*function);
        run_passes(inlining_passes);
        for (Function* function : definitions(module)) {
            fold_constant_branches(*function);
            tag_counted_loops(*function);
        }
        run_passes(loop_passes);

        watch_threads(module, hooks, teams);
        if (checks_races) drop_safe_markers(module, setting(links_variable).empty());
        insert_counters(module, hooks);
        for (Function* function : definitions(module)) {
            restore_loop_nests(*function);
            if (!checks_races) remove_markers(*function);
        }
        if (checks_races)
            insert_checks(module, hooks, accesses,
                          analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager());
        for (Function* function : definitions(module)) {
            copy_thread_locals(*function, hooks, checks_races);
            hide_from_runtime(*function);
        }
        if (Function* main = module.getFunction("main");
            main != nullptr && !main->empty() && main->getReturnType()->isVoidTy())
            give_main_a_status(*main, hooks);
        hooks.keep_sites();
        if (verifyModule(module, &errs())) module.getContext().emitError("spansim could not instrument this file");
        return PreservedAnalyses::none();
    }

    PassBuilder* passes;
};

}  // namespace
}  // namespace spansim::openmp

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "spansim", "1", [](llvm::PassBuilder& passes) {
                passes.registerPipelineParsingCallback(
                    [&passes](llvm::StringRef name, llvm::FunctionPassManager& manager, auto) {
                        if (name == "registers") manager.addPass(spansim::openmp::RegistersPass(passes));
                        return name == "registers";
                    });
                passes.registerPipelineStartEPCallback(
                    [&passes](llvm::ModulePassManager& manager, llvm::OptimizationLevel) {
                        manager.addPass(spansim::openmp::CountingPass(passes));
                    });
            }};
}
