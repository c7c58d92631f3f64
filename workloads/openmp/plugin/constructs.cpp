// Replaces clang's calls to libomp, but for those that set loops up. Once regions and tasks are inlined, what
// remains is the serial program with hooks in it. Only a forked region stays a function of its own.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// A call that becomes a hook.
struct Replacement {
    const char* hook;                      ///< null for a call that has no effect here
    const char* waits_at = nullptr;        ///< if set, the first argument is a Site that says this
    std::vector<unsigned> arguments = {};  ///< those of the call that follow
};

const StringMap<Replacement> replacements{
    {"__kmpc_end_serialized_parallel", {"parallel_end"}},
    {"__kmpc_push_num_threads", {"num_threads", nullptr, {2}}},
    {"__kmpc_barrier", {"barrier", "barrier"}},
    {"__kmpc_cancel_barrier", {"barrier", "barrier"}},
    {"__kmpc_copyprivate", {"copy_private", "barrier", {3, 4, 5}}},
    {"__kmpc_end_single", {"block_end"}},
    {"__kmpc_end_master", {"block_end"}},
    {"__kmpc_end_masked", {"block_end"}},
    {"__kmpc_end_reduce", {"combine_end"}},
    {"__kmpc_end_reduce_nowait", {"combine_end"}},
    {"__kmpc_omp_taskwait", {"taskwait"}},
    {"__kmpc_omp_wait_deps", {"wait_for", nullptr, {3, 2}}},
    {"__kmpc_omp_taskwait_deps_51", {"wait_for", nullptr, {3, 2}}},
    {"__kmpc_taskgroup", {"group_begin"}},
    {"__kmpc_end_taskgroup", {"group_end"}},
    {"__kmpc_taskred_init", {"task_reduction", nullptr, {2, 1}}},
    {"__kmpc_task_reduction_modifier_fini", {"group_end"}},
    {"__kmpc_flush", {"flush", "flush"}},
    {"__kmpc_ordered", {"ordered_begin", "ordered"}},
    {"__kmpc_end_ordered", {"ordered_end"}},
    {"__kmpc_dispatch_fini_4", {"ordered_iteration_end", "ordered"}},
    {"__kmpc_dispatch_fini_4u", {"ordered_iteration_end", "ordered"}},
    {"__kmpc_dispatch_fini_8", {"ordered_iteration_end", "ordered"}},
    {"__kmpc_dispatch_fini_8u", {"ordered_iteration_end", "ordered"}},
    {"__kmpc_doacross_init", {"doacross_begin", nullptr, {3, 2}}},
    {"__kmpc_doacross_post", {"doacross_post", "ordered", {2}}},
    {"__kmpc_doacross_wait", {"doacross_wait", "ordered", {2}}},
    {"__kmpc_end_critical", {"unlock", nullptr, {2}}},
    {"omp_unset_lock", {"unlock", nullptr, {0}}},
    {"omp_unset_nest_lock", {"unlock", nullptr, {0}}},
    {"pthread_mutex_unlock", {"unlock", nullptr, {0}}},
    {"pthread_spin_unlock", {"unlock", nullptr, {0}}},
    {"pthread_rwlock_unlock", {"unlock", nullptr, {0}}},
    {"__kmpc_global_thread_num", {nullptr}},
    {"__kmpc_for_static_fini", {nullptr}},
    {"__kmpc_dispatch_deinit", {nullptr}},
    {"__kmpc_doacross_fini", {nullptr}},
    {"__kmpc_push_proc_bind", {nullptr}},
    {"__kmpc_push_num_teams", {nullptr}},
    {"__kmpc_omp_taskyield", {nullptr}},
    {"__kmpc_cancel", {nullptr}},  // OpenMP ignores `cancel` unless its environment says otherwise.
    {"__kmpc_cancellationpoint", {nullptr}},
    {"omp_init_lock", {nullptr}},
    {"omp_init_lock_with_hint", {nullptr}},
    {"omp_destroy_lock", {nullptr}},
    {"omp_init_nest_lock", {nullptr}},
    {"omp_init_nest_lock_with_hint", {nullptr}},
    {"omp_destroy_nest_lock", {nullptr}},
};

/// runtime/api.cpp defines these.
bool is_in_runtime(std::string_view name) {
    return is_one_of(name, {"omp_get_thread_num",
                            "omp_get_num_threads",
                            "omp_get_max_threads",
                            "omp_get_num_procs",
                            "omp_get_thread_limit",
                            "omp_set_num_threads",
                            "omp_set_dynamic",
                            "omp_get_dynamic",
                            "omp_in_parallel",
                            "omp_in_final",
                            "omp_get_level",
                            "omp_get_active_level",
                            "omp_set_nested",
                            "omp_get_nested",
                            "omp_set_max_active_levels",
                            "omp_get_max_active_levels",
                            "omp_set_schedule",
                            "omp_get_schedule",
                            "omp_get_num_teams",
                            "omp_get_team_num",
                            "omp_get_num_devices",
                            "omp_get_default_device",
                            "omp_get_initial_device",
                            "omp_get_cancellation",
                            "omp_get_proc_bind",
                            "omp_get_num_places",
                            "omp_get_place_num",
                            "omp_get_max_task_priority",
                            "omp_get_wtime",
                            "omp_get_wtick"});
}

/// What the user wrote to cause a call.
std::string_view construct_name(std::string_view symbol) {
    for (const char* name : {"threadprivate", "target", "affinity", "error"})
        if (symbol.starts_with("__kmpc") && symbol.find(name) != std::string_view::npos) return name;
    if (symbol == "__kmpc_task_allow_completion_event") return "detach";
    return symbol == "__kmpc_alloc" ? "allocate" : symbol;
}

Function* function_argument(const CallBase& call, unsigned index) {
    return cast<Function>(call.getArgOperand(index)->stripPointerCasts());
}

void always_inline(Function& function) {
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::AlwaysInline);
}

void call_inline(Builder& builder, Function* function, std::vector<Value*> arguments) {
    for (unsigned i = 0; i < arguments.size(); ++i)
        arguments[i] = builder.CreateBitOrPointerCast(arguments[i], function->getArg(i)->getType());
    always_inline(*function);
    builder.CreateCall(function, arguments);
}

/// A region's body takes two pointers to numbers that only libomp reads, and then its shared variables.
void call_body(Builder& builder, Function* body, std::vector<Value*> shared) {
    Value* thread = local_variable(*builder.GetInsertBlock()->getParent(), builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(0), thread);
    shared.insert(shared.begin(), {thread, thread});
    call_inline(builder, body, shared);
}

/// A function that runs a region's body on the shared variables in a record.
Function* thread_function(Function& body, StructType* record_type) {
    LLVMContext& context = body.getContext();
    Function* function =
        Function::Create(FunctionType::get(Type::getVoidTy(context), {byte_pointer(context)}, false),
                         GlobalValue::InternalLinkage, ".spansim.thread", body.getParent());
    for (const Attribute attribute : body.getAttributes().getFnAttrs())
        if (attribute.isStringAttribute() || attribute.hasAttribute(Attribute::UWTable))
            function->addFnAttr(attribute);
    Builder builder(BasicBlock::Create(context, "", function));
    builder.SetInsertPoint(builder.CreateRetVoid());
    Value* record = builder.CreatePointerCast(function->getArg(0), pointer_to(record_type));
    std::vector<Value*> shared;
    for (unsigned i = 0; i < record_type->getNumElements(); ++i) {
        shared.push_back(
            builder.CreateLoad(record_type->getElementType(i), builder.CreateStructGEP(record_type, record, i)));
        shared.back()->setName(body.getArg(i + 2)->getName());
        tag_as_scaffold(*cast<Instruction>(shared.back()));
    }
    // The body's lines survive inlining only into a function that has lines of its own.
    if (DISubprogram* program = body.getSubprogram()) {
        DISubprogram* copy = MDNode::replaceWithDistinct(program->clone());
        function->setSubprogram(copy);
        builder.SetCurrentDebugLocation(DILocation::get(context, copy->getLine(), 0, copy));
    }
    call_body(builder, &body, shared);
    return function;
}

/// __kmpc_fork_call(location, count, body, shared...)
void lower_region(CallBase& fork, Hooks& hooks, const Teams& teams) {
    Builder builder(&fork);
    Function* body = function_argument(fork, 2);
    const std::vector<Value*> shared(fork.arg_begin() + 3, fork.arg_end());
    if (callee_name(fork) == "__kmpc_fork_teams") {
        hooks.note(fork, "`teams` makes one team, on the simulated cores");
        call_body(builder, body, shared);
    } else if (teams.is_one_for_all(*body)) {
        hooks.call(builder, "parallel_begin", {hooks.construct_site(fork), builder.getInt32(1)});
        call_body(builder, body, shared);
        hooks.call(builder, "parallel_end");
    } else {
        std::vector<Type*> types;
        types.reserve(shared.size());
        for (const Value* variable : shared) types.push_back(variable->getType());
        StructType* record_type = StructType::get(fork.getContext(), types);
        Value* record = local_variable(*fork.getFunction(), record_type);
        for (unsigned i = 0; i < shared.size(); ++i)
            tag_as_scaffold(*builder.CreateStore(shared[i], builder.CreateStructGEP(record_type, record, i)));
        hooks.call(builder, "fork",
                   {hooks.construct_site(fork), thread_function(*body, record_type), record,
                    builder.getInt64(teams.regions.lookup(body) == Threads::replayed)});
    }
    remove_call(fork);
}

/// __kmpc_omp_task_alloc(location, thread, flags, size, size of shared, entry). The task runs at once, so its
/// record can be a local variable.
class TaskLowering {
public:
    TaskLowering(CallBase& allocation, Hooks& hooks)
        : allocation_(allocation),
          hooks_(hooks),
          builder_(&allocation),
          pointer_(byte_pointer(allocation.getContext())),
          entry_(function_argument(allocation, 5)),
          site_(hooks.construct_site(allocation)),
          record_(words(allocation.getArgOperand(3))) {
        builder_.CreateStore(builder_.CreatePointerCast(words(allocation.getArgOperand(4)), pointer_),
                             field_at(builder_, record_, offsetof(TaskHeader, shared), pointer_));
        builder_.CreateStore(builder_.getInt32(0), priority_field());
    }

    void run() {
        for (User* user : SmallVector<User*>(allocation_.users()))
            if (auto* call = dyn_cast<CallBase>(user); call != nullptr && lower_use(*call)) remove_call(*call);
        builder_.SetInsertPoint(&allocation_);
        allocation_.replaceAllUsesWith(builder_.CreatePointerCast(record_, pointer_));
        remove_call(allocation_);
    }

private:
    Value* words(const Value* bytes) {
        constexpr std::uint64_t widest_alignment = 64;
        const auto count = divide_up<std::uint64_t>(cast<ConstantInt>(bytes)->getZExtValue(), sizeof(void*));
        AllocaInst* variable = local_variable(*allocation_.getFunction(), ArrayType::get(pointer_, count));
        variable->setAlignment(Align(widest_alignment));
        return variable;
    }

    Value* priority_field() {
        return field_at(builder_, record_, offsetof(TaskHeader, priority), builder_.getInt32Ty());
    }
    Value* flags() const { return allocation_.getArgOperand(2); }

    bool lower_use(CallBase& call) {
        builder_.SetInsertPoint(&call);
        const std::string_view name = callee_name(call);
        Value *no_dependences = Constant::getNullValue(pointer_), *zero = builder_.getInt32(0);
        if (name == "__kmpc_omp_task" || name == "__kmpc_omp_task_with_deps") {
            const bool depends = name.ends_with("deps");
            begin(0, depends ? call.getArgOperand(4) : no_dependences, depends ? call.getArgOperand(3) : zero);
            call_inline(builder_, entry_, {zero, record_});
            end();
        } else if (name == "__kmpc_omp_task_begin_if0") {
            begin(task_undeferred, no_dependences, zero);
        } else if (name == "__kmpc_omp_task_complete_if0") {
            end();
        } else if (name.starts_with("__kmpc_taskloop")) {
            // (location, thread, task, if, &lower, &upper, step, no group, clause, its value, ..., copy variables)
            Value* undeferred = builder_.CreateSelect(builder_.CreateIsNull(call.getArgOperand(3)),
                                                      builder_.getInt32(task_undeferred), zero);
            hooks_.call(builder_, "taskloop",
                        {site_, builder_.CreateOr(flags(), undeferred), record_, allocation_.getArgOperand(3),
                         entry_, call.getArgOperand(4), call.getArgOperand(8), call.getArgOperand(9),
                         call.getArgOperand(call.arg_size() - 1)});
        } else {
            return false;
        }
        return true;
    }

    void begin(std::uint64_t more_flags, Value* dependences, Value* count) {
        Value* priority = builder_.CreateLoad(builder_.getInt32Ty(), priority_field());
        hooks_.call(builder_, "task_begin",
                    {site_, builder_.CreateOr(flags(), more_flags), priority, dependences, count});
        Marker::create(builder_, Marker::Kind::begin, record_, allocation_.getArgOperand(3));
    }

    void end() {
        // With a `final` clause the flags are `clause | constant`.
        const auto* fixed =
            cast<ConstantInt>(isa<ConstantInt>(flags()) ? flags() : cast<User>(flags())->getOperand(1));
        if ((fixed->getZExtValue() & task_has_destructor) != 0) {
            Value* field = field_at(builder_, record_, offsetof(TaskHeader, destructor), entry_->getType());
            builder_.CreateCall(
                entry_->getFunctionType(), builder_.CreateLoad(entry_->getType(), field),
                {builder_.getInt32(0), builder_.CreatePointerCast(record_, entry_->getArg(1)->getType())});
        }
        hooks_.call(builder_, "task_end");
    }

    CallBase& allocation_;
    Hooks& hooks_;
    Builder builder_;
    PointerType* pointer_;
    Function* entry_;
    Constant* site_;
    Value* record_;
};

void replace_call(CallBase& call, Value* answer) {
    if (!call.use_empty()) call.replaceAllUsesWith(Builder(&call).CreateZExtOrTrunc(answer, call.getType()));
    call.eraseFromParent();
}

/// `single`, `master` and `masked`.
void lower_block(CallBase& call, Hooks& hooks, bool is_one_for_all) {
    Builder builder(&call);
    const std::string_view name = callee_name(call);
    Value* thread = name == "__kmpc_masked" ? call.getArgOperand(2) : builder.getInt32(0);
    Value* runs = name == "__kmpc_single"
                      ? hooks.ask(builder, "single_begin", {hooks.construct_site(call)})
                      : hooks.ask(builder, "master_begin", {hooks.construct_site(call), thread});
    tag_as_scaffold(*call.getParent()->getTerminator());
    replace_call(call, is_one_for_all ? builder.getInt64(1) : runs);
}

/// Gives false if the call takes no lock.
bool lower_lock(CallBase& call, Hooks& hooks) {
    const std::string_view name = callee_name(call);
    const bool is_critical = name.starts_with("__kmpc_critical"), is_posix = name.starts_with("pthread_");
    if (!is_critical && !name.ends_with("lock")) return false;
    if (is_posix && !starts_with_any(name, {"pthread_mutex_", "pthread_spin_", "pthread_rwlock_"})) return false;
    const bool waits = !name.starts_with("omp_test_") && name.find("_try") == std::string_view::npos;
    Value* lock = call.getArgOperand(is_critical ? 2 : 0);
    std::string what = "lock";
    if (is_critical) {
        // The lock is named ".gomp_critical_user_NAME.var".
        const StringRef own_name = lock->stripPointerCasts()->getName().split("_user_").second.rsplit('.').first;
        what = own_name.empty() ? "critical" : ("critical(" + own_name + ")").str();
    }
    Builder builder(&call);
    Value* depth = hooks.ask(builder, "lock",
                             {hooks.waiting_site(call, what), lock,
                              builder.getInt64(is_posix || name.ends_with("nest_lock")), builder.getInt64(waits)});
    Value* error =
        waits ? builder.getInt64(0)
              : builder.CreateSelect(builder.CreateIsNull(depth), builder.getInt64(EBUSY), builder.getInt64(0));
    replace_call(call, is_posix ? error : depth);
    return true;
}

/// Whether the code that combines a reduction has a loop over an array.
bool combines_array(const CallBase& reduce) {
    const auto* choice = dyn_cast<SwitchInst>(reduce.getParent()->getTerminator());
    return choice != nullptr && any_of(successors(choice->case_begin()->getCaseSuccessor()),
                                       [](const BasicBlock* block) { return is_named(*block, {"omp.arraycpy."}); });
}

/// clang does not privatise a section of a global array for `reduction`: the construct updates the array itself,
/// and the copies keep their initial values. The result is right here, where threads take turns, so it must not
/// count as a race.
void excuse_global_sections(Function& function, Hooks& hooks) {
    const auto start_of = [](BasicBlock& loop, std::string_view pointer) -> Value* {
        const auto phi = find_if(loop.phis(), [&](const PHINode& each) { return is_named(each, {pointer}); });
        return phi == loop.phis().end() ? nullptr : phi->getIncomingValue(0);
    };
    DenseMap<const Value*, BasicBlock*> before_clearing;  // by copy
    for (BasicBlock& block : function) {
        if (Value* copy = start_of(block, "omp.arraycpy.destElementPast");
            copy != nullptr && is_named(block, {"omp.arrayinit.body"}))
            before_clearing[getUnderlyingObject(copy)] = block.phis().begin()->getIncomingBlock(0);
        Value *from = start_of(block, "omp.arraycpy.srcElementPast"),
              *to = start_of(block, "omp.arraycpy.destElementPast");
        auto* copy = from == nullptr || to == nullptr ? nullptr : dyn_cast<AllocaInst>(getUnderlyingObject(from));
        BasicBlock* before = before_clearing.lookup(copy);
        if (before == nullptr) continue;
        const Value* array = getUnderlyingObject(to);
        if (isa<LoadInst>(array)) array = cast<LoadInst>(array)->getPointerOperand();
        if (!isa<GlobalVariable>(array) || !DominatorTree(function).dominates(to, before->getTerminator()))
            continue;
        Builder builder(before->getTerminator());
        hooks.call(builder, "reduces", {to, bytes_of(*copy, builder)});
    }
}

void lower_call(CallBase& call, Hooks& hooks, const Teams& teams) {
    const std::string_view name = callee_name(call);
    Builder builder(&call);
    if (const auto entry = replacements.find(name); entry != replacements.end()) {
        const Replacement& replacement = entry->second;
        std::vector<Value*> arguments;
        if (replacement.waits_at != nullptr) arguments.push_back(hooks.waiting_site(call, replacement.waits_at));
        for (const unsigned index : replacement.arguments) arguments.push_back(call.getArgOperand(index));
        if (replacement.hook != nullptr) hooks.call(builder, replacement.hook, arguments);
    } else if (is_one_of(name, {"__kmpc_fork_call", "__kmpc_fork_teams"})) {
        return lower_region(call, hooks, teams);
    } else if (is_one_of(name, {"__kmpc_single", "__kmpc_master", "__kmpc_masked"})) {
        return lower_block(call, hooks, teams.is_one_for_all(*call.getFunction()));
    } else if (name == "__kmpc_serialized_parallel") {
        hooks.call(builder, "parallel_begin", {hooks.construct_site(call), builder.getInt32(0)});
    } else if (name.starts_with("__kmpc_reduce")) {
        hooks.call(builder, "combine_begin", {builder.getInt64(combines_array(call))});
        return remove_call(call, 1);  // 1: combine without atomics
    } else if (name == "__kmpc_taskred_modifier_init") {
        hooks.call(builder, "group_begin");
        hooks.call(builder, "task_reduction", {call.getArgOperand(4), call.getArgOperand(3)});
    } else if (name == "__kmpc_task_reduction_get_th_data") {
        call.replaceAllUsesWith(call.getArgOperand(2));
    } else if (is_in_runtime(name) || lower_lock(call, hooks) || name.starts_with("pthread_")) {
        return;
    } else {
        hooks.refuse(call, SiteKind::refused, "`" + std::string(construct_name(name)) + "` is not supported");
    }
    remove_call(call);
}

}  // namespace

void lower_constructs(Function& function, Hooks& hooks, const Teams& teams) {
    excuse_global_sections(function, hooks);
    for (CallBase* allocation : calls_to(function, "__kmpc_omp_task_alloc")) TaskLowering(*allocation, hooks).run();
    for (CallBase* call : calls_to(function, "")) {
        // clang itself calls these where an `if` clause is false.
        if (is_outlined(*callee(*call)) || is_named(*callee(*call), {".omp_task_entry.", "__omp_offloading_"}))
            always_inline(*callee(*call));
        const std::string_view name = external_name(*call);
        if (!starts_with_any(name, {"__kmpc_", "omp_get_", "omp_set_", "omp_unset_", "omp_init_", "omp_destroy_",
                                    "omp_test_", "omp_in_", "omp_target_", "omp_display_", "pthread_"}))
            continue;
        if (auto* invoke = dyn_cast<InvokeInst>(call)) call = changeToCall(invoke);
        lower_call(*call, hooks, teams);
    }
}

}  // namespace spansim::openmp
