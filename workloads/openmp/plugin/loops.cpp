// Worksharing loops and sections.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// The blocks named `prefix` that are the first such on some path from a loop's set-up to its end.
std::vector<BasicBlock*> first_blocks(BasicBlock* from, std::string_view prefix) {
    std::vector<BasicBlock*> found;
    SmallPtrSet<BasicBlock*, 16> seen;
    for (std::vector<BasicBlock*> open(succ_begin(from), succ_end(from)); !open.empty();) {
        BasicBlock* block = open.back();
        open.pop_back();
        if (!seen.insert(block).second || is_named(*block, {"omp.dispatch.end", "omp.loop.exit"})) continue;
        if (is_named(*block, {prefix}))
            found.push_back(block);
        else
            open.insert(open.end(), succ_begin(block), succ_end(block));
    }
    return found;
}

/// A call that sets a worksharing loop up. Iterations are numbered from 0.
struct SetUp {
    explicit SetUp(CallBase& set_up) : call(set_up) {}

    /// __kmpc_for_static_init(location, thread, schedule, &is last, &lower, &upper, &stride, step, chunk), or else
    /// __kmpc_dispatch_init(location, thread, schedule, lower, upper, step, chunk).
    bool is_static() const { return callee_name(call).starts_with("__kmpc_for_static"); }
    /// libomp's sched_type, less the modifiers in its high bits.
    std::uint64_t code() const { return cast<ConstantInt>(call.getArgOperand(2))->getZExtValue() & 0xff; }
    bool is_ordered() const { return code() >= 65 && code() <= 70; }
    /// There is one team, so `distribute` is an ordinary loop.
    bool distributes() const { return code() == 91 || code() == 92; }
    Value* chunk() const { return call.getArgOperand(call.arg_size() - 1); }

    Schedule schedule() const {
        if (is_named(*call.getArgOperand(3), {".omp.sections."})) return Schedule::sections;
        switch (is_ordered() ? code() - 32 : code()) {
            case 33:
            case 45: return Schedule::cyclic;
            case 34: return Schedule::blocks;
            case 35: return Schedule::dynamic;
            case 36:
            case 46: return Schedule::guided;
            default: return Schedule::machine;
        }
    }

    Value* last_iteration() const {
        Builder builder(&call);
        Value* last =
            is_static() ? builder.CreateLoad(chunk()->getType(), call.getArgOperand(5)) : call.getArgOperand(4);
        return builder.CreateIntCast(last, builder.getInt64Ty(), !callee_name(call).ends_with('u'));
    }

    /// __kmpc_dispatch_next(location, thread, &is last, &lower, &upper, &stride)
    CallBase& next_chunk() const {
        return cast<CallBase>(*find_if(*call.getParent()->getSingleSuccessor(), [](const Instruction& instruction) {
            return callee_name(instruction).starts_with("__kmpc_dispatch_next");
        }));
    }

    /// A loop has two if a clause of `simd` chooses between them.
    std::vector<BasicBlock*> headers() const { return first_blocks(call.getParent(), "omp.inner.for.cond"); }

    CallBase& call;
};

std::vector<SetUp> set_ups(Function& function) {
    std::vector<SetUp> found;
    for (const char* prefix : {"__kmpc_for_static_init", "__kmpc_dispatch_init"})
        for (CallBase* call : calls_to(function, prefix)) found.emplace_back(*call);
    return found;
}

/// Hands the whole range to the one thread, as its only chunk. A static loop's bounds already hold it.
void take_whole_range(const SetUp& set_up) {
    Builder builder(&set_up.call);
    if (set_up.is_static()) {
        builder.CreateStore(builder.getInt32(1), set_up.call.getArgOperand(3));
        Value* count = builder.CreateAdd(set_up.last_iteration(), builder.getInt64(1));
        if (set_up.distributes())
            builder.CreateStore(builder.CreateTrunc(count, set_up.chunk()->getType()),
                                set_up.call.getArgOperand(6));
        return;
    }
    CallBase& next = set_up.next_chunk();
    builder.CreateStore(builder.getInt32(1), next.getArgOperand(2));
    builder.CreateStore(set_up.call.getArgOperand(3), next.getArgOperand(3));
    builder.CreateStore(set_up.call.getArgOperand(4), next.getArgOperand(4));
    remove_call(next, 1);
}

void ask_for_chunks(const SetUp& set_up, Hooks& hooks) {
    Builder builder(&set_up.call);
    hooks.call(builder, "share_begin",
               {builder.getInt64(static_cast<std::uint64_t>(set_up.schedule())), set_up.chunk(),
                set_up.last_iteration(), builder.getInt64(set_up.is_ordered())});
    CallBase& asker = set_up.is_static() ? set_up.call : set_up.next_chunk();
    builder.SetInsertPoint(&asker);
    Type* word = builder.getInt64Ty();
    Value* chunk = local_variable(*asker.getFunction(), ArrayType::get(word, sizeof(Chunk) / sizeof(std::int64_t)));
    hooks.call(builder, "next_chunk", {chunk});
    const auto field = [&](std::size_t offset, Type* type) {
        LoadInst* value = builder.CreateLoad(word, field_at(builder, chunk, offset, word));
        tag_as_scaffold(*value);
        return builder.CreateTrunc(value, type);
    };
    unsigned argument = set_up.is_static() ? 3 : 2;
    builder.CreateStore(field(offsetof(Chunk, is_last), builder.getInt32Ty()), asker.getArgOperand(argument));
    for (const std::size_t offset : {offsetof(Chunk, lower), offsetof(Chunk, upper), offsetof(Chunk, stride)})
        builder.CreateStore(field(offset, set_up.chunk()->getType()), asker.getArgOperand(++argument));
    if (set_up.is_static()) return;
    asker.replaceAllUsesWith(field(offsetof(Chunk, exists), asker.getType()));
    remove_call(asker);
}

/// Ends the loop over chunks, if there is one, after its first.
void leave_after_one_chunk(const Loop& iterations) {
    const Loop* chunks = iterations.getParentLoop();
    if (chunks == nullptr || !is_named(*chunks->getHeader(), {"omp.dispatch.cond"})) return;
    SmallVector<BasicBlock*> exits;
    chunks->getExitBlocks(exits);
    for (BasicBlock* exit : exits)
        if (is_named(*exit, {"omp.dispatch."}) && chunks->getLoopLatch() != nullptr)
            chunks->getLoopLatch()->getTerminator()->setSuccessor(0, exit);
}

/// clang makes two loops of one with `scan`, and much serial code between them that is not the program's.
bool scans(const Loop& loop) {
    return any_of(loop.blocks(), [](const BasicBlock* block) { return is_named(*block, {"omp.inscan."}); });
}

const Loop* loop_at(const BasicBlock* header, const LoopInfo& loops) {
    const Loop* loop = loops.isLoopHeader(header) ? loops.getLoopFor(header) : nullptr;
    return loop != nullptr && loop->getLoopLatch() != nullptr ? loop : nullptr;
}

void mark_iterations(const SetUp& set_up, const LoopInfo& loops, Hooks& hooks) {
    const auto headers = set_up.headers();
    if (headers.empty() || !all_of(headers, [&](const BasicBlock* header) { return loop_at(header, loops); }))
        return hooks.refuse(set_up.call, SiteKind::refused,
                            "the iterations of this worksharing loop could not be found");

    Constant* site = hooks.construct_site(set_up.call);
    for (const BasicBlock* header : headers) {
        const Loop& loop = *loop_at(header, loops);
        if (scans(loop)) hooks.refuse(set_up.call, SiteKind::refused, "`scan` is not supported");
        Builder builder(&loop.getLoopLatch()->front());
        builder.SetCurrentDebugLocation(set_up.call.getDebugLoc());
        Function* hook = callee(
            *hooks.call(builder, "iteration_marker",
                        {site, builder.getInt64(static_cast<std::uint64_t>(set_up.schedule())),
                         Builder(&set_up.call).CreateSExt(set_up.chunk(), builder.getInt64Ty()),
                         set_up.last_iteration(), builder.getInt64(set_up.schedule() != Schedule::sections)}));
        // What no iteration changes may be hoisted past it, as each thread would hoist it.
        hook->setOnlyAccessesInaccessibleMemory();
        hook->setWillReturn();
    }
}

/// The end of the integer arithmetic that starts from a value, each step of which has one user.
Instruction* end_of_arithmetic(Instruction* value) {
    while (value->hasOneUse() && isa<BinaryOperator, CastInst>(value->user_back()) &&
           value->user_back()->getType()->isIntegerTy())
        value = value->user_back();
    return value;
}

/// Puts a marker on each loop variable that is computed from OpenMP's own counter.
void mark_indices(Function& function) {
    SetVector<Instruction*> indices;
    for (Instruction& instruction : instructions(function))
        if (isa<LoadInst>(instruction) && is_named(*instruction.getOperand(0), {".omp.iv"}) &&
            is_named(*instruction.getParent(), {"omp.inner.for.body"}))
            indices.insert(end_of_arithmetic(&instruction));
    for (Instruction* index : indices) {
        Type* type = index->getType();
        FunctionCallee marker = function.getParent()->getOrInsertFunction(
            index_marker + std::to_string(type->getIntegerBitWidth()), type, type);
        cast<Function>(marker.getCallee())->setDoesNotAccessMemory();
        for (const auto attribute : {Attribute::NoUnwind, Attribute::WillReturn})
            cast<Function>(marker.getCallee())->addFnAttr(attribute);
        CallInst* marked = Builder(index->getNextNode()).CreateCall(marker, {index});
        index->replaceUsesWithIf(marked, [&](const Use& use) { return use.getUser() != marked; });
    }
}

/// Whether a branch is clang's test that a chunk ends no later than its loop.
bool clamps_chunk(const Instruction& instruction) {
    const auto* branch = dyn_cast<BranchInst>(&instruction);
    const auto* test =
        branch != nullptr && branch->isConditional() ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
    const auto* bound = test != nullptr ? dyn_cast<LoadInst>(test->getOperand(0)) : nullptr;
    return bound != nullptr &&
           is_named(*bound->getPointerOperand(), {".omp.ub", ".omp.comb.ub", ".omp.sections.ub"});
}

bool is_scaffold(const Instruction& instruction) {
    if (clamps_chunk(instruction)) return true;
    if (const auto* store = dyn_cast<StoreInst>(&instruction))
        return is_named(*getUnderlyingObject(store->getPointerOperand()), {".dep.arr", ".rd_input"});
    if (isa<SwitchInst>(instruction) && is_named(*instruction.getOperand(0), {"cleanup.dest"})) return true;
    return instruction.isTerminator() && any_of(successors(&instruction), [](const BasicBlock* next) {
               return is_named(*next, {"omp.precond.", "omp.dispatch.", "omp.inner.for.body", "taskloop.if.",
                                       "copyin.not.master", ".cancel.", ".omp.sections.case", ".omp.lastprivate."});
           });
}

/// A `simd` loop has no iteration hook to pay its overhead, so its test stays the program's.
bool is_simd_test(const Instruction& instruction, const LoopInfo& loops) {
    const BasicBlock* block = instruction.getParent();
    return is_named(*block, {"omp.inner.for.cond"}) && worksharing_loop(*block, loops) != loops.getLoopFor(block);
}

/// The last division on the way from an operand to an index marker; null if there is none.
Instruction* division_after(const Use& use) {
    Instruction* division = nullptr;
    for (auto* step = cast<Instruction>(use.getUser()); isa<BinaryOperator, CastInst>(step) && step->hasOneUse();
         step = step->user_back())
        if (step->isIntDivRem()) division = step;
    return division;
}

/// A collapsed loop finds its variables by dividing one counter, but the quotients change only from one row to
/// the next. Runs it as a loop over rows, with the divisions taken from the row's first count.
void split_into_rows(Loop& loop, PHINode& counter) {
    BasicBlock *header = loop.getHeader(), *latch = loop.getLoopLatch(), *preheader = loop.getLoopPreheader();
    // A thread's or a task's chunk may begin and end inside a row.
    if (counter.getIncomingValueForBlock(preheader) != Constant::getNullValue(counter.getType())) return;
    SmallVector<Use*> dividends;
    Instruction* last = nullptr;
    for (Use& use : counter.uses()) {
        Instruction* division = division_after(use);
        if (division == nullptr || division->getParent() != header) continue;
        dividends.push_back(&use);
        if (last == nullptr || last->comesBefore(division)) last = division;
    }
    auto* test = cast<BranchInst>(latch->getTerminator());
    bool hoisted = false;
    if (last == nullptr || last->getType() != counter.getType() || !test->isConditional() ||
        !loop.makeLoopInvariant(last->getOperand(1), hoisted))
        return;

    BasicBlock* row = preheader->splitBasicBlock(preheader->getTerminator());
    BasicBlock* row_done = latch->splitBasicBlock(test);
    test->replaceSuccessorWith(header, row);
    Value* row_start = nullptr;
    Builder builder(row->getTerminator());
    for (PHINode& phi : header->phis()) {
        PHINode* carried = builder.CreatePHI(phi.getType(), 2);
        carried->addIncoming(phi.getIncomingValueForBlock(row), preheader);
        carried->addIncoming(phi.getIncomingValueForBlock(row_done), row_done);
        phi.setIncomingValueForBlock(row, carried);
        phi.replaceIncomingBlockWith(row_done, latch);
        if (&phi == &counter) row_start = carried;
    }
    // With two loops, each quotient is the row's number. Counting it lets the race check see how addresses move.
    const bool counts_rows =
        all_of(dividends, [](const Use* use) { return cast<Instruction>(use->getUser())->isIntDivRem(); });
    if (counts_rows) {
        PHINode* number = builder.CreatePHI(counter.getType(), 2);
        number->addIncoming(Constant::getNullValue(counter.getType()), preheader);
        number->addIncoming(Builder(test).CreateNSWAdd(number, ConstantInt::get(counter.getType(), 1)), row_done);
        row_start = builder.CreateNSWMul(number, last->getOperand(1));
        counter.setIncomingValueForBlock(row, row_start);
        for (Use* dividend : dividends) dividend->getUser()->replaceAllUsesWith(number);
    }
    Value* row_end = builder.CreateNSWAdd(row_start, last->getOperand(1));
    for (Use* dividend : dividends) dividend->set(row_start);
    latch->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(latch);
    builder.CreateCondBr(builder.CreateICmpNE(counter.getIncomingValueForBlock(latch), row_end), header, row_done);
    if (counts_rows) set_tag(*latch->getTerminator(), row_tag, 1);
}

}  // namespace

const Loop* worksharing_loop(const BasicBlock& block, const LoopInfo& loops) {
    const auto ends_iteration = [](const Instruction& instruction) {
        return callee_name(instruction) == iteration_marker;
    };
    for (const Loop* loop = loops.getLoopFor(&block); loop != nullptr; loop = loop->getParentLoop())
        for (const BasicBlock* member : loop->blocks())
            if (loops.getLoopFor(member) == loop && any_of(*member, ends_iteration)) return loop;
    return nullptr;
}

void mark_loops(Function& function, Hooks& hooks) {
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    for (const SetUp& set_up : set_ups(function))
        if (!set_up.distributes()) mark_iterations(set_up, loops, hooks);
    mark_indices(function);
    for (Instruction& instruction : instructions(function))
        if (is_scaffold(instruction) && !is_simd_test(instruction, loops)) tag_as_scaffold(instruction);
}

void lower_loops(Function& function, Hooks& hooks, bool whole) {
    for (const SetUp& set_up : set_ups(function)) {
        if (whole || set_up.distributes()) {
            const DominatorTree dominators(function);
            const LoopInfo loops(dominators);
            for (const BasicBlock* header : set_up.headers())
                if (const Loop* loop = loop_at(header, loops)) leave_after_one_chunk(*loop);
            take_whole_range(set_up);
        } else {
            ask_for_chunks(set_up, hooks);
        }
        remove_call(set_up.call);
    }
}

void restore_loop_nests(Function& function) {
    const auto markers = calls_to(function, index_marker);
    SetVector<BasicBlock*> bodies;
    for (CallBase* marker : markers) bodies.insert(marker->getParent());
    for (BasicBlock* body : bodies) {
        const DominatorTree dominators(function);
        const LoopInfo loops(dominators);
        Loop* loop = loops.getLoopFor(body);
        if (loop == nullptr || loop->getHeader() != body || !loop->isLoopSimplifyForm()) continue;
        const auto phis = body->phis();
        const auto counter = find_if(phis, [](const PHINode& phi) { return is_named(phi, {".omp.iv"}); });
        if (counter != phis.end()) split_into_rows(*loop, *counter);
    }
    for (CallBase* marker : markers) {
        marker->replaceAllUsesWith(marker->getArgOperand(0));
        marker->eraseFromParent();
    }
}

}  // namespace spansim::openmp
