// Turns markers into calls to the race check. Three things keep that cheap. A worksharing loop states bounds on its
// accesses before it starts, and runs a copy with no checks if those show its iterations to be independent. An
// access that steps evenly through inner loops is reported once, before them. Any other calls the run-time only
// when it leaves the range of bytes that it has been working through.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// "x" from "x.addr", "x.i2", "main.x" or the mangled name of a static variable.
std::string variable_name(std::string name, bool is_global) {
    if (name.starts_with("_Z")) {
        name = demangle(name);
        const std::size_t function_end = name.rfind(")::");
        return function_end == std::string::npos ? name : name.substr(function_end + 3);
    }
    const auto [first, rest] = StringRef(name).split('.');
    const StringRef second = rest.split('.').first;
    const StringRef found = is_global && !second.empty() && !isDigit(second.front()) ? second : first;
    return is_one_of(found, {"this", "ref", "agg"}) || found.contains("__") ? "" : found.str();
}

/// clang adds a number to a name that its function already has. Drops digits until the source holds the name.
std::string as_written(std::string name, const Function& function) {
    const DISubprogram* program = function.getSubprogram();
    if (name.empty() || !isDigit(name.back()) || program == nullptr) return name;
    const auto source = MemoryBuffer::getFile(program->getFilename());
    while (source && name.size() > 1 && isDigit(name.back()) && !(*source)->getBuffer().contains(name))
        name.pop_back();
    return name;
}

/// Whether an instruction may access memory with no marker to show it, or tell the race check of anything.
bool is_opaque_call(const Instruction& instruction, const FunctionSet& opaque) {
    if (!isa<CallBase>(instruction) || isa<IntrinsicInst>(instruction)) return false;
    const Function* function = callee(instruction);
    if (function == nullptr) return true;
    if (!function->isDeclaration()) return opaque.contains(function);
    return !library_price(name_of(*function)) &&
           !is_one_of(name_of(*function),
                      {"__spansim_equal_iterations", "__spansim_paths", "__spansim_iteration_end",
                       "__spansim_bytes_compared", "__spansim_note"});
}

/// Spreads sign extensions over sums and products, since a program's signed arithmetic does not overflow.
struct WithoutOverflow : SCEVRewriteVisitor<WithoutOverflow> {
    using SCEVRewriteVisitor::SCEVRewriteVisitor;

    const SCEV* visitSignExtendExpr(const SCEVSignExtendExpr* extension) {
        return extend(visit(extension->getOperand()), extension->getType());
    }

    const SCEV* extend(const SCEV* value, Type* type) {
        if (const auto* steps = dyn_cast<SCEVAddRecExpr>(value); steps != nullptr && steps->isAffine())
            return SE.getAddRecExpr(extend(steps->getStart(), type), extend(steps->getStepRecurrence(SE), type),
                                    steps->getLoop(), SCEV::FlagAnyWrap);
        if (!isa<SCEVAddExpr, SCEVMulExpr>(value)) return SE.getNoopOrSignExtend(value, type);
        const SCEV* result = nullptr;
        for (const SCEV* operand : cast<SCEVNAryExpr>(value)->operands()) {
            const SCEV* wide = extend(operand, type);
            result = result == nullptr         ? wide
                     : isa<SCEVAddExpr>(value) ? SE.getAddExpr(result, wide)
                                               : SE.getMulExpr(result, wide);
        }
        return result;
    }
};

class CheckInserter {
public:
    CheckInserter(Function& function, Hooks& hooks, const std::vector<AccessSource>& sources,
                  const FunctionSet& opaque, FunctionAnalysisManager& analyses)
        : function_(function),
          hooks_(hooks),
          sources_(sources),
          opaque_(opaque),
          dominators_(analyses.getResult<DominatorTreeAnalysis>(function)),
          loops_(analyses.getResult<LoopAnalysis>(function)),
          evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)),
          aliases_(analyses.getResult<AAManager>(function)),
          word_(Type::getInt64Ty(function.getContext())) {}

    void run() {
        std::vector<std::pair<Loop*, Value*>> provable;
        for (CallBase* begin : calls_to(function_, "__spansim_loop_begin")) {
            BasicBlock* header = begin->getParent()->getSingleSuccessor();
            Loop* loop = header != nullptr && loops_.isLoopHeader(header) ? loops_.getLoopFor(header) : nullptr;
            if (loop != nullptr && loop->isLoopSimplifyForm() && is_closed(*loop) && barrier_follows(*loop))
                provable.emplace_back(loop, ask_for_proof(*loop, *begin));
        }
        const std::vector<Marker> markers = markers_in(function_);
        for (const Marker& marker : markers) lower(marker);
        for (const Marker& marker : markers) marker.call->eraseFromParent();
        for (const auto& [loop, needs_checks] : provable) add_unchecked_copy(*loop, needs_checks);
        for (const Check& check : checks_) guard(check);
    }

private:
    struct Check {
        CallInst* call;
        Value* needed;   ///< null if always
        bool coalesces;  ///< whether the program itself tests for the range that is already open
    };

    const SCEV* address_of(const Marker& marker) {
        return WithoutOverflow(evolution_).visit(evolution_.getSCEV(marker.address()));
    }

    /// Whether a value can be worked out before a loop, with no division that might trap.
    bool is_known_before(const SCEV* value, const Loop& loop) {
        return !isa<SCEVCouldNotCompute>(value) && evolution_.isLoopInvariant(value, &loop) &&
               evolution_.properlyDominates(value, loop.getHeader()) &&
               !SCEVExprContains(value, [](const SCEV* part) {
                   const auto* division = dyn_cast<SCEVUDivExpr>(part);
                   return division != nullptr && !isa<SCEVConstant>(division->getRHS());
               });
    }

    Value* expand(const SCEV* value, Builder& builder) {
        Value* result = Expander(evolution_, *function_.getParent())
                            .expandCodeFor(value, value->getType(), &*builder.GetInsertPoint());
        return result->getType()->isPointerTy() ? builder.CreatePtrToInt(result, word_) : result;
    }

    void store(Builder& builder, Value* record, std::uint64_t offset, Value* value) {
        builder.CreateStore(value, field_at(builder, record, offset, word_));
    }

    bool any_instruction(const Loop& loop, function_ref<bool(const Instruction&)> test) const {
        return any_of(loop.blocks(), [&](const BasicBlock* block) { return any_of(*block, test); });
    }

    // ---- Proofs ----

    bool is_closed(const Loop& loop) const {
        return !any_instruction(loop, [&](const Instruction& each) {
            return is_opaque_call(each, opaque_) && callee_name(each) != "__spansim_next_iteration";
        });
    }

    /// Whether nothing but a reduction's combining is checked between a loop and the next barrier.
    bool barrier_follows(const Loop& loop) const {
        SmallVector<BasicBlock*> exits;
        loop.getExitBlocks(exits);
        std::vector<std::pair<BasicBlock*, bool>> open;
        for (BasicBlock* exit : exits) open.emplace_back(exit, false);
        for (DenseSet<const BasicBlock*> seen; !open.empty();) {
            auto [block, combining] = open.back();
            open.pop_back();
            if (!seen.insert(block).second) continue;
            bool ended = false;
            for (auto next = block->begin(); next != block->end() && !ended; ++next) {
                const std::string_view name = callee_name(*next);
                if (name.starts_with("__spansim_combine_")) combining = name.ends_with("begin");
                ended = is_one_of(name, {"__spansim_barrier", "__spansim_parallel_end"});
                if (ended || combining ||
                    starts_with_any(name, {"__spansim_loop_end", "__spansim_combine_", "__spansim_next_chunk"}) ||
                    frees(name))
                    continue;
                // A loop's later chunks run only in a forked region, where nothing is proved.
                ended = next->getParent() == loop.getLoopPreheader();
                if (!ended && (is_marker(*next) || is_opaque_call(*next, opaque_) || isa<ReturnInst>(*next)))
                    return false;
            }
            if (!ended)
                for (BasicBlock* next : successors(block)) open.emplace_back(next, combining);
        }
        return true;
    }

    /// Fills in a Footprint's `first`, `end` and `stride`, and gives its flags. `stepping` is the worksharing loop,
    /// or else the loop along its first row.
    std::uint64_t bound(const Marker& marker, const Loop& loop, const Loop& stepping, Builder& builder,
                        Value* footprint) {
        const auto put = [&](Value* first, Value* end, Value* stride) {
            store(builder, footprint, offsetof(Footprint, first), first);
            store(builder, footprint, offsetof(Footprint, end), end);
            store(builder, footprint, offsetof(Footprint, stride), stride);
        };
        const SCEV *const zero = evolution_.getZero(word_), *const whole = address_of(marker);
        const SCEV *address = whole, *below = zero, *above = evolution_.getSCEV(marker.bytes()), *stride = zero;
        while (const auto* steps = dyn_cast<SCEVAddRecExpr>(address)) {
            const SCEV* step = steps->getStepRecurrence(evolution_);
            if (!loop.contains(steps->getLoop()) || !is_known_before(step, loop)) break;
            if (steps->getLoop() == &stepping) {
                stride = step;
            } else if (stepping.contains(steps->getLoop())) {
                const SCEV* repeats = evolution_.getSymbolicMaxBackedgeTakenCount(steps->getLoop());
                if (!is_known_before(repeats, loop)) break;
                const SCEV* travel =
                    evolution_.getMulExpr(step, evolution_.getTruncateOrZeroExtend(repeats, word_));
                below = evolution_.getAddExpr(below, evolution_.getSMinExpr(travel, zero));
                above = evolution_.getAddExpr(above, evolution_.getSMaxExpr(travel, zero));
            }
            address = steps->getStart();
        }
        if (is_known_before(address, loop) && is_known_before(above, loop)) {
            Value* start = expand(address, builder);
            put(builder.CreateAdd(start, expand(below, builder)), builder.CreateAdd(start, expand(above, builder)),
                expand(stride, builder));
            return 0;
        }

        Value *object = getUnderlyingObject(marker.address(), 0), *nothing = builder.getInt64(0);
        if (const auto* base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(whole))) object = base->getValue();
        Value* start = loop.isLoopInvariant(object) ? builder.CreatePtrToInt(object, word_) : nothing;
        const auto* global = dyn_cast<GlobalVariable>(object);
        const auto* local = dyn_cast<AllocaInst>(object);
        Type* type = global != nullptr && !global->isDeclaration()     ? global->getValueType()
                     : local != nullptr && !local->isArrayAllocation() ? local->getAllocatedType()
                                                                       : nullptr;
        if (type == nullptr) {
            put(start, nothing, nothing);
            return Footprint::in_block;
        }
        put(start,
            builder.CreateAdd(start,
                              builder.getInt64(function_.getParent()->getDataLayout().getTypeAllocSize(type))),
            nothing);
        return 0;
    }

    bool never_meet(const Marker& a, const Marker& b) {
        const auto location = [&](const Marker& marker) {
            AAMDNodes tags;
            tags.TBAA = sources_[marker.source()].type;
            return MemoryLocation::getBeforeOrAfter(marker.address(), tags);
        };
        return aliases_.isNoAlias(location(a), location(b));
    }

    /// Gives whether any access of the loop needs its check, and notes which in `needed_`. The iterations of a nest
    /// with `collapse(2)` are independent if its rows are, and those within a row.
    Value* ask_for_proof(Loop& loop, const CallBase& begin) {
        Builder builder(loop.getLoopPreheader()->getTerminator());
        Value* iterations = builder.CreateAdd(begin.getArgOperand(3), builder.getInt64(1));
        const auto row = find_if(loop, [](const Loop* inner) {
            return inner->getLoopLatch() != nullptr && inner->getLoopLatch()->getTerminator()->hasMetadata(row_tag);
        });
        if (row == loop.end()) return ask_about_steps(loop, loop, iterations, builder);
        const SCEV* repeats = evolution_.getBackedgeTakenCount(*row);
        if (!is_known_before(repeats, loop)) return builder.getTrue();
        Value* length = builder.CreateAdd(builder.CreateZExt(expand(repeats, builder), word_), builder.getInt64(1));
        Value* between_rows = ask_about_steps(loop, loop, builder.CreateUDiv(iterations, length), builder);
        return builder.CreateOr(between_rows, ask_about_steps(loop, **row, length, builder));
    }

    Value* ask_about_steps(const Loop& loop, const Loop& stepping, Value* steps, Builder& builder) {
        std::vector<Marker> accesses, writes;
        for (const Marker& marker : markers_in(function_)) {
            if (!loop.contains(marker.call) || marker.kind() == Marker::Kind::begin) continue;
            accesses.push_back(marker);
            if (marker.kind() == Marker::Kind::write) writes.push_back(marker);
        }
        Value* footprints = local_variable(
            function_, ArrayType::get(word_, accesses.size() * sizeof(Footprint) / sizeof(std::uint64_t)));
        const auto footprint = [&](std::size_t i) {
            return field_at(builder, footprints, i * sizeof(Footprint), word_);
        };
        for (std::size_t i = 0; i < accesses.size(); ++i) {
            std::uint64_t flags = bound(accesses[i], loop, stepping, builder, footprint(i));
            if (accesses[i].kind() == Marker::Kind::write)
                flags |= Footprint::writes;
            else if (all_of(writes, [&](const Marker& write) { return never_meet(accesses[i], write); }))
                flags |= Footprint::apart;
            store(builder, footprint(i), offsetof(Footprint, flags), builder.getInt64(flags));
        }
        Value* any = hooks_.ask(builder, "needs_checks", {footprints, builder.getInt64(accesses.size()), steps});
        for (std::size_t i = 0; i < accesses.size(); ++i) {
            Value* answer = builder.CreateIsNotNull(builder.CreateLoad(
                word_, field_at(builder, footprint(i), offsetof(Footprint, needs_check), word_)));
            Value*& needed = needed_[accesses[i].call];
            needed = needed == nullptr ? answer : builder.CreateOr(needed, answer);
        }
        return builder.CreateIsNotNull(any);
    }

    void add_unchecked_copy(Loop& loop, Value* needs_checks) {
        formLCSSARecursively(loop, dominators_, &loops_, nullptr);
        BasicBlock* choice = loop.getLoopPreheader();
        BasicBlock* preheader = SplitBlock(choice, choice->getTerminator(), &dominators_, &loops_);
        ValueToValueMapTy copies;
        SmallVector<BasicBlock*> blocks, exits;
        loop.getUniqueExitBlocks(exits);
        cloneLoopWithPreheader(preheader, choice, &loop, copies, ".unchecked", &loops_, &dominators_, blocks);
        remapInstructionsInBlocks(blocks, copies);
        for (BasicBlock* exit : exits)
            for (PHINode& phi : exit->phis())
                for (unsigned i = 0, count = phi.getNumIncomingValues(); i < count; ++i) {
                    Value* copy = copies.lookup(phi.getIncomingValue(i));
                    phi.addIncoming(copy != nullptr ? copy : phi.getIncomingValue(i),
                                    cast<BasicBlock>(copies[phi.getIncomingBlock(i)]));
                }
        choice->getTerminator()->eraseFromParent();
        Builder(choice).CreateCondBr(needs_checks, preheader, cast<BasicBlock>(copies[preheader]));
        for (BasicBlock* block : blocks)
            for (Instruction& instruction : make_early_inc_range(*block))
                if (starts_with_any(callee_name(instruction),
                                    {"__spansim_touch", "__spansim_next_iteration", "__spansim_variable_begin"}))
                    instruction.eraseFromParent();
        dominators_.recalculate(function_);
    }

    // ---- Checks ----

    Constant* access_for(const Marker& marker, std::uint64_t size) {
        const AccessSource& source = sources_[marker.source()];
        const Value* object = getUnderlyingObject(marker.address(), 0);
        std::string name;
        // A forked region loads the addresses of its shared variables, under their names.
        if (isa<GlobalVariable, AllocaInst>(object) ||
            (isa<LoadInst>(object) && cast<LoadInst>(object)->hasMetadata(scaffold_tag)))
            name = variable_name(object->getName().str(), isa<Constant>(object));
        Module& module = *function_.getParent();
        if (name.empty()) name = variable_name(source.variable, module.getNamedGlobal(source.variable) != nullptr);
        Builder constants(function_.getContext());
        Constant* fields = ConstantStruct::getAnon(
            {constants.getInt64(0), constants.getInt64(0), hooks_.string(as_written(name, function_)),
             hooks_.string(place_of(*marker.call)), constants.getInt32(source.flags), constants.getInt32(size),
             Constant::getNullValue(
                 ArrayType::get(constants.getInt8Ty(), sizeof(Access) - offsetof(Access, code)))});
        return new GlobalVariable(module, fields->getType(), false, GlobalValue::InternalLinkage, fields,
                                  "spansim.access");
    }

    /// Whether a loop's accesses may all be reported before it.
    bool is_plain(const Loop& loop) {
        const auto [entry, added] = plain_.try_emplace(&loop);
        if (added)
            entry->second = loop.isLoopSimplifyForm() && !any_instruction(loop, [&](const Instruction& each) {
                                return is_opaque_call(each, opaque_) ||
                                       (is_marker(each) &&
                                        Marker(const_cast<Instruction&>(each)).kind() == Marker::Kind::begin);
                            });
        return entry->second;
    }

    /// An access, seen from outside some of the loops around it.
    struct Nest {
        const SCEV* base;
        BasicBlock* block;  ///< the preheader of the outermost of those loops
        std::vector<std::pair<const SCEV*, const SCEV*>> axes = {};  ///< strides and counts
        std::vector<std::pair<Value*, bool>> conditions = {};        ///< under which it runs, and their values
    };

    /// Takes a Nest out of one more loop, if it runs in every iteration or else in none.
    bool leave_loop(Nest& nest) {
        const Loop* loop = loops_.getLoopFor(nest.block);
        if (loop == nullptr || !is_plain(*loop) || loop->getExitingBlock() != loop->getLoopLatch()) return false;
        Nest outer = nest;
        for (BasicBlock* block = nest.block; !dominators_.dominates(block, loop->getLoopLatch());) {
            BasicBlock* before = block->getSinglePredecessor();
            auto* branch = before == nullptr ? nullptr : dyn_cast<BranchInst>(before->getTerminator());
            if (branch == nullptr || loops_.getLoopFor(before) != loop) return false;
            if (branch->isConditional())
                outer.conditions.emplace_back(branch->getCondition(), branch->getSuccessor(0) == block);
            block = before;
        }
        if (const auto* steps = dyn_cast<SCEVAddRecExpr>(nest.base); steps != nullptr && steps->getLoop() == loop) {
            const SCEV* repeats = evolution_.getBackedgeTakenCount(loop);
            if (isa<SCEVCouldNotCompute>(repeats) || nest.axes.size() == most_strides) return false;
            outer.base = steps->getStart();
            outer.axes.emplace_back(steps->getStepRecurrence(evolution_),
                                    evolution_.getAddExpr(evolution_.getTruncateOrZeroExtend(repeats, word_),
                                                          evolution_.getOne(word_)));
        }
        const auto is_known = [&](const auto& axis) {
            return is_known_before(axis.first, *loop) && is_known_before(axis.second, *loop);
        };
        if (!is_known_before(outer.base, *loop) || !all_of(outer.axes, is_known) ||
            !all_of(outer.conditions,
                    [&](const auto& condition) { return loop->isLoopInvariant(condition.first); }))
            return false;
        outer.block = loop->getLoopPreheader();
        nest = outer;
        return true;
    }

    void lower(const Marker& marker) {
        Builder builder(marker.call);
        Value* bytes = marker.bytes();
        if (marker.kind() == Marker::Kind::begin) {
            hooks_.call(builder, "variable_begin", {marker.address(), bytes});
            return;
        }
        const auto* size = dyn_cast<ConstantInt>(bytes);
        const bool is_small = size != nullptr && !size->isZero() && size->getValue().isIntN(16);
        Constant* access = access_for(marker, is_small ? size->getZExtValue() : 1);
        Value* needed = needed_.lookup(marker.call);
        Nest nest{address_of(marker), marker.call->getParent()};
        while (is_small && leave_loop(nest)) {
        }
        if (nest.block == marker.call->getParent())
            return checks_.push_back(
                {hooks_.call(builder, "touch", {access, marker.address(), bytes}), needed, is_small});

        builder.SetInsertPoint(nest.block->getTerminator());
        for (const auto& [condition, wanted] : nest.conditions) {
            Value* holds = builder.CreateFreeze(wanted ? condition : builder.CreateNot(condition));
            needed = needed == nullptr ? holds : builder.CreateAnd(needed, holds);
        }
        Value* base = builder.CreateIntToPtr(expand(nest.base, builder), byte_pointer(function_.getContext()));
        if (nest.axes.size() == 1 && nest.axes[0].first == evolution_.getSCEV(bytes)) {
            bytes = builder.CreateMul(bytes, expand(nest.axes[0].second, builder));
            nest.axes.clear();
        }
        if (nest.axes.empty())
            return checks_.push_back({hooks_.call(builder, "touch", {access, base, bytes}), needed, true});

        nest.axes.resize(most_strides, {evolution_.getZero(word_), evolution_.getOne(word_)});
        std::vector<Value*> arguments{access, base};
        for (const auto& [stride, count] : nest.axes)
            append_range(arguments, std::array{expand(stride, builder), expand(count, builder)});
        checks_.push_back({hooks_.call(builder, "touch_strided", arguments), needed, false});
    }

    void guard(const Check& check) {
        const auto call_only_if = [&](Value* condition) {
            MDNode* rarely = MDBuilder(function_.getContext()).createBranchWeights(1, 100);
            check.call->removeFromParent();
            Builder(
                SplitBlockAndInsertIfThen(condition, cast<Instruction>(condition)->getNextNode(), false, rarely))
                .Insert(check.call);
        };
        if (check.needed != nullptr) call_only_if(Builder(check.call).CreateFreeze(check.needed));
        if (!check.coalesces) return;
        Builder builder(check.call);
        Value *access = check.call->getArgOperand(0), *bytes = check.call->getArgOperand(2);
        Value* length_field = field_at(builder, access, offsetof(Access, bytes), word_);
        Value* length = builder.CreateLoad(word_, length_field);
        Value* offset =
            builder.CreateSub(builder.CreatePtrToInt(check.call->getArgOperand(1), word_),
                              builder.CreateLoad(word_, field_at(builder, access, offsetof(Access, first), word_)));
        Value *is_outside = builder.CreateICmpUGT(offset, length), *end = builder.CreateAdd(offset, bytes);
        Instruction *outside = nullptr, *inside = nullptr;
        SplitBlockAndInsertIfThenElse(is_outside, check.call, &outside, &inside,
                                      MDBuilder(function_.getContext()).createBranchWeights(1, 100));
        check.call->removeFromParent();
        Builder(outside).Insert(check.call);
        builder.SetInsertPoint(inside);
        builder.CreateStore(builder.CreateSelect(builder.CreateICmpUGT(end, length), end, length), length_field);
    }

    Function& function_;
    Hooks& hooks_;
    const std::vector<AccessSource>& sources_;
    const FunctionSet& opaque_;
    DominatorTree& dominators_;
    LoopInfo& loops_;
    ScalarEvolution& evolution_;
    AAResults& aliases_;
    Type* word_;
    DenseMap<const Instruction*, Value*> needed_;  ///< by marker
    DenseMap<const Loop*, bool> plain_;
    std::vector<Check> checks_;
};

/// Tells the run-time of the heap's blocks, and of the initialisation of static variables.
void watch_lifetimes(Function& function, Hooks& hooks) {
    for (CallBase* call : calls_to(function, "")) {
        const std::string_view name = external_name(*call);
        Builder builder(call);
        if (frees(name) && call->arg_size() != 0) hooks.call(builder, "freed", {call->getArgOperand(0)});
        if (name == "__cxa_guard_acquire") hooks.call(builder, "pause_checks");
        if (is_one_of(name, {"__cxa_guard_release", "__cxa_guard_abort"})) hooks.call(builder, "resume_checks");
        const std::vector<unsigned> factors = size_arguments(name);
        if (factors.empty() || factors.back() >= call->arg_size()) continue;
        builder.SetInsertPoint(after(*call));
        Value *bytes = builder.getInt64(1), *block = call;
        for (const unsigned factor : factors)
            bytes = builder.CreateMul(bytes, builder.CreateZExt(call->getArgOperand(factor), builder.getInt64Ty()));
        if (Type* pointer = byte_pointer(function.getContext()); name == "posix_memalign")
            block = builder.CreateLoad(pointer, field_at(builder, call->getArgOperand(0), 0, pointer));
        if (block->getType()->isPointerTy()) hooks.call(builder, "allocated", {block, bytes});
    }
}

}  // namespace

void insert_checks(Module& module, Hooks& hooks, const std::vector<AccessSource>& sources,
                   FunctionAnalysisManager& analyses) {
    const FunctionSet opaque = functions_with(module, [](const Instruction& instruction) {
        return is_marker(instruction) || is_opaque_call(instruction, {});
    });
    for (Function* function : definitions(module)) {
        if (!markers_in(*function).empty() || !calls_to(*function, "__spansim_loop_begin").empty()) {
            analyses.invalidate(*function, PreservedAnalyses::none());
            CheckInserter(*function, hooks, sources, opaque, analyses).run();
        }
        watch_lifetimes(*function, hooks);
    }
}

}  // namespace spansim::openmp
