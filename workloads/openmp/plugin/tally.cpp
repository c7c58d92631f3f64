#include "workloads/openmp/plugin/tally.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace spansim::openmp {

using namespace llvm;

namespace {

Value* load(Builder& builder, Value* address) { return builder.CreateLoad(builder.getInt64Ty(), address); }

void add_at(Builder& builder, Value* address, Value* amount) {
    builder.CreateStore(builder.CreateAdd(load(builder, address), amount), address);
}

Value* element(Builder& builder, Value* counts, unsigned op) {
    return builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), counts, op);
}

/// Calls a hook that only reads its arguments, so that the optimiser can keep the program's values in registers.
void call_unseen(Builder& builder, Hooks& hooks, StringRef name, ArrayRef<Value*> arguments) {
    Function* hook = callee(*hooks.call(builder, name, arguments));
    hook->setOnlyAccessesInaccessibleMemOrArgMem();
    for (Argument& argument : hook->args()) {
        if (!argument.getType()->isPointerTy()) continue;
        argument.addAttr(no_capture(hook->getContext()));
        argument.addAttr(Attribute::ReadOnly);
    }
}

}  // namespace

void add_to_counter(Builder& builder, Hooks& hooks, Counter counter, Value* amount) {
    add_at(builder, element(builder, hooks.counts_for(builder, counter.first), counter.second), amount);
}

SmallVector<Instruction*> exits_of(const Loop& loop) {
    SmallVector<BasicBlock*> blocks;
    loop.getUniqueExitBlocks(blocks);
    SmallVector<Instruction*> exits;
    for (BasicBlock* block : blocks) exits.push_back(&*block->getFirstInsertionPt());
    return exits;
}

AllocaInst* Tally::zeroed_local() const {
    Builder builder(loop_->getLoopPreheader()->getTerminator());
    AllocaInst* address = local_variable(*loop_->getHeader()->getParent(), builder.getInt64Ty());
    builder.CreateStore(builder.getInt64(0), address);
    return address;
}

void Tally::add(Builder& builder, Counter counter, Value* amount) {
    AllocaInst*& address = by_counter_[counter];
    if (address == nullptr) {
        address = zeroed_local();
        variables_.push_back({address, {}});
        variables_.back().weights[counter] = 1;
    }
    add_at(builder, address, amount);
}

void Tally::add_block(Builder& builder, const Amounts& amounts) {
    if (!by_block_) {
        for (const auto& [counter, amount] : amounts) add(builder, counter, builder.getInt64(amount));
    } else if (!amounts.empty()) {
        variables_.push_back({zeroed_local(), amounts});
        add_at(builder, variables_.back().address, builder.getInt64(1));
    }
}

void Tally::add_to_every_iteration(const Amounts& amounts) {
    for (const auto& [counter, amount] : amounts) fixed_[counter] += amount;
}

MapVector<Counter, Value*> Tally::totals(Builder& builder, const std::vector<Variable>& variables) const {
    MapVector<Counter, Value*> sums;
    for (const auto& [counter, amount] : fixed_) sums[counter] = builder.getInt64(amount);
    for (const Variable& variable : variables)
        for (const auto& [counter, weight] : variable.weights) {
            Value* part = builder.CreateMul(load(builder, variable.address), builder.getInt64(weight));
            Value*& sum = sums[counter];
            sum = sum == nullptr ? part : builder.CreateAdd(sum, part);
        }
    return sums;
}

void Tally::flush_at_exits(Hooks& hooks) const {
    for (Instruction* exit : exits_of(*loop_)) {
        Builder builder(exit);
        for (const auto& [counter, sum] : totals(builder, variables_)) add_to_counter(builder, hooks, counter, sum);
    }
}

void Tally::report_runs(Hooks& hooks, Instruction* end) const {
    Builder builder(loop_->getLoopPreheader()->getTerminator());
    Type* word = builder.getInt64Ty();
    Value* reported = builder.CreatePointerCast(
        local_variable(*end->getFunction(), ArrayType::get(word, op_table.size())), pointer_to(word));
    builder.CreateMemSet(reported, builder.getInt8(0), sizeof(OpCounts), Align(alignof(OpCounts)));
    AllocaInst* length = zeroed_local();
    std::vector<Variable> run = variables_;
    for (Variable& variable : run) variable.address = zeroed_local();

    const auto report = [&](Instruction* before) {
        builder.SetInsertPoint(before);
        for (const auto& [counter, sum] : totals(builder, run))
            builder.CreateStore(sum, element(builder, reported, counter.second));
        call_unseen(builder, hooks, "equal_iterations", {reported, load(builder, length)});
        builder.CreateStore(builder.getInt64(0), length);
    };
    for (Instruction* exit : exits_of(*loop_)) report(exit);

    builder.SetInsertPoint(end);
    Value* difference = builder.getInt64(0);
    for (std::size_t i = 0; i < run.size(); ++i) {
        Value* now = load(builder, variables_[i].address);
        difference = builder.CreateOr(builder.CreateXor(now, load(builder, run[i].address)), difference);
    }
    Instruction* new_run = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(difference), end, false);
    report(new_run);
    for (std::size_t i = 0; i < run.size(); ++i)
        builder.CreateStore(load(builder, variables_[i].address), run[i].address);

    builder.SetInsertPoint(end);
    for (const Variable& variable : variables_) builder.CreateStore(builder.getInt64(0), variable.address);
    add_at(builder, length, builder.getInt64(1));
}

bool Tally::has_few_paths() const {
    return by_block_ && by_counter_.empty() && !variables_.empty() && loop_->isInnermost();
}

void Tally::report_paths(Hooks& hooks, Instruction* end) const {
    Function& function = *end->getFunction();
    std::vector<std::uint64_t> costs((variables_.size() + 1) * op_table.size());
    for (std::size_t row = 0; row <= variables_.size(); ++row)
        for (const auto& [counter, amount] : row == 0 ? fixed_ : variables_[row - 1].weights)
            costs[row * op_table.size() + counter.second] = amount;
    Constant* values = ConstantDataArray::get(function.getContext(), costs);
    auto* table =
        new GlobalVariable(*function.getParent(), values->getType(), true, GlobalValue::InternalLinkage, values);

    Builder builder(end);
    // One buffer serves the whole file: such a loop makes no call, so no other starts before it ends.
    Type* buffer_type = ArrayType::get(builder.getInt8Ty(), most_paths);
    auto* buffer = cast<GlobalVariable>(function.getParent()->getOrInsertGlobal("spansim.paths", buffer_type));
    buffer->setLinkage(GlobalValue::InternalLinkage);
    buffer->setInitializer(Constant::getNullValue(buffer_type));
    AllocaInst* length = zeroed_local();
    const auto report = [&](Instruction* before) {
        builder.SetInsertPoint(before);
        call_unseen(builder, hooks, "paths",
                    {table, builder.getInt64(variables_.size()), buffer, load(builder, length)});
        builder.CreateStore(builder.getInt64(0), length);
    };
    for (Instruction* exit : exits_of(*loop_)) report(exit);

    builder.SetInsertPoint(end);
    Value* path = builder.getInt64(0);
    for (std::size_t bit = 0; bit < variables_.size(); ++bit) {
        path = builder.CreateOr(builder.CreateShl(load(builder, variables_[bit].address), bit), path);
        builder.CreateStore(builder.getInt64(0), variables_[bit].address);
    }
    builder.CreateStore(
        builder.CreateTrunc(path, builder.getInt8Ty()),
        builder.CreateInBoundsGEP(buffer_type, buffer, {builder.getInt64(0), load(builder, length)}));
    add_at(builder, length, builder.getInt64(1));
    report(SplitBlockAndInsertIfThen(builder.CreateICmpEQ(load(builder, length), builder.getInt64(most_paths)), end,
                                     false));
}

}  // namespace spansim::openmp
