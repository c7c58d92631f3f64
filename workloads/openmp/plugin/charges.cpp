// The cost model: which instructions are charged, and as what.

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

bool is_free_cast(const Value& value) { return isa<SExtInst, ZExtInst, TruncInst, BitCastInst, FreezeInst>(value); }

const Value* uncast(const Value* value) {
    while (is_free_cast(*value)) value = cast<Instruction>(value)->getOperand(0);
    return value;
}

/// Whether a value is a variable that each iteration of a loop steps once.
bool is_induction(const Value* value, const Loop& loop) {
    const auto* phi = dyn_cast<PHINode>(value);
    if (phi == nullptr || phi->getParent() != loop.getHeader() || loop.getLoopLatch() == nullptr) return false;
    const auto* step = dyn_cast<Instruction>(uncast(phi->getIncomingValueForBlock(loop.getLoopLatch())));
    if (step == nullptr) return false;
    const unsigned opcode = step->getOpcode();
    return (opcode == Instruction::Add || opcode == Instruction::Sub || opcode == Instruction::GetElementPtr) &&
           uncast(step->getOperand(0)) == phi;
}

/// Finds the instructions that the program's effects depend on, less the arithmetic of affine subscripts.
class Needs {
public:
    Needs(const Function& function, const LoopInfo& loops) : loops_(loops) {
        for (const Instruction& instruction : instructions(function))
            if (has_effect(instruction)) open_.emplace_back(&instruction, false);
        while (!open_.empty()) {
            const auto [instruction, in_subscript] = open_.pop_back_val();
            visit(*instruction, in_subscript);
        }
    }

    bool includes(const Instruction& instruction) const { return needed_.contains(&instruction); }

private:
    /// How a value varies over the iterations of its own loop.
    enum Degree : std::uint8_t { invariant, affine, other };

    bool has_effect(const Instruction& instruction) const {
        if (instruction.hasMetadata(scaffold_tag) || is_hook(instruction)) return false;
        if (const auto depth = tag_of(instruction, counted_tag))
            return loops_.getLoopDepth(instruction.getParent()) >= *depth;
        return instruction.isTerminator() || instruction.mayHaveSideEffects();
    }

    void visit(const Instruction& instruction, bool in_subscript) {
        if (is_hook(instruction) || instruction.hasMetadata(scaffold_tag)) return;
        const bool passes_through =
            is_free_cast(instruction) || (isa<PHINode>(instruction) && instruction.getNumOperands() == 1);
        const bool free = in_subscript && (passes_through || is_affine_arithmetic(instruction));
        if (!(free ? in_subscripts_ : needed_).insert(&instruction).second) return;
        for (const Value* operand : instruction.operands())
            if (const auto* source = dyn_cast<Instruction>(operand))
                open_.emplace_back(source, free || isa<GetElementPtrInst>(instruction));
    }

    bool is_affine_arithmetic(const Instruction& instruction) {
        constexpr std::array<unsigned, 4> opcodes{Instruction::Add, Instruction::Sub, Instruction::Mul,
                                                  Instruction::Shl};
        return is_contained(opcodes, instruction.getOpcode()) &&
               degree(&instruction, loops_.getLoopFor(instruction.getParent())) != other;
    }

    Degree degree(const Value* value, const Loop* loop) {
        const auto* instruction = dyn_cast<Instruction>(value);
        if (instruction == nullptr || loop == nullptr || !loop->contains(instruction)) return invariant;
        if (loops_.getLoopFor(instruction->getParent()) != loop) return other;
        if (const auto known = degrees_.find(instruction); known != degrees_.end()) return known->second;
        const Degree found = find_degree(*instruction, *loop);
        return degrees_[instruction] = found;
    }

    Degree find_degree(const Instruction& instruction, const Loop& loop) {
        if (is_induction(&instruction, loop) || callee_name(instruction).starts_with(index_marker)) return affine;
        if (isa<PHINode, CallBase>(instruction)) return other;
        const auto of = [&](unsigned operand) { return degree(instruction.getOperand(operand), &loop); };
        if (is_free_cast(instruction)) return of(0);
        switch (instruction.getOpcode()) {
            case Instruction::Add:
            case Instruction::Sub: return std::max(of(0), of(1));
            case Instruction::Mul: return static_cast<Degree>(std::min<int>(of(0) + of(1), other));
            case Instruction::Shl: return of(1) == invariant ? of(0) : other;
            default:
                for (unsigned operand = 0; operand < instruction.getNumOperands(); ++operand)
                    if (of(operand) != invariant) return other;
                return invariant;
        }
    }

    const LoopInfo& loops_;
    SmallVector<std::pair<const Instruction*, bool>> open_;
    DenseSet<const Instruction*> needed_, in_subscripts_;
    DenseMap<const Instruction*, Degree> degrees_;
};

Charge of(std::initializer_list<Op> ops) {
    Charge charge;
    for (const Op op : ops) ++charge.ops[op];
    return charge;
}

/// Whether a call only reads the processor's clock, or tells it to idle.
bool reads_clock(const CallBase& call) {
    const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
    const StringRef text = assembly != nullptr ? StringRef(assembly->getAsmString()) : StringRef(callee_name(call));
    return text.contains_insensitive("rdtsc") || text.contains_insensitive("cntvct") ||
           text == "llvm.readcyclecounter" ||
           is_one_of(text.trim(), {"pause", "cpuid", "mfence", "lfence", "llvm.x86.sse2.pause"});
}

std::optional<Charge> call_price(const CallBase& call) {
    if (reads_clock(call)) return Charge{};
    if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
        return assembly->getAsmString().empty() ? std::optional(Charge{}) : std::nullopt;
    const Function* function = callee(call);
    if (function == nullptr || !function->isDeclaration()) return Charge{};  // The callee pays.
    if (const auto price = library_price(name_of(*function))) return Charge{price->ops};
    return function->isIntrinsic() ? std::nullopt : std::optional(Charge{});
}

/// Of a call whose price grows with its arguments, inserts the code that works out how much.
void measure(CallBase& call, Charge& charge, Hooks& hooks) {
    const std::string_view name = external_name(call);
    const auto price = library_price(name);
    if (!price) return;
    Builder builder(&call);
    const auto argument = [&](unsigned index) { return call.getArgOperand(std::min(index, call.arg_size() - 1)); };
    const auto compared = [&](Value* a, Value* b, Value* most) {
        return hooks.ask(builder, "bytes_compared", {a, b, most, builder.getInt64(name.starts_with("str"))});
    };
    Value* no_limit = builder.getInt64(UINT64_MAX);
    using Each = LibraryPrice::Each;
    charge.unit = price->each == Each::word || price->each == Each::word_sorted ? 4 : 1;
    if (price->each == Each::word) charge.bytes = argument(2);
    if (price->each == Each::letter) charge.bytes = compared(argument(1), argument(1), no_limit);
    if (price->each == Each::byte_compared)
        charge.bytes = compared(argument(0), argument(1), call.arg_size() > 2 ? argument(2) : no_limit);
    if (price->each == Each::word_sorted)
        charge.bytes = hooks.ask(builder, "bytes_sorted", {argument(1), argument(2)});
}

bool only_steers_branches(const Instruction& compare) {
    return all_of(compare.users(), [&](const User* user) {
        return isa<BranchInst>(user) && cast<BranchInst>(user)->getParent() == compare.getParent();
    });
}

/// For one lane, if the instruction works on vectors.
std::optional<Charge> price(const Instruction& instruction, const LoopInfo& loops) {
    switch (instruction.getOpcode()) {
        case Instruction::FAdd:
        case Instruction::FSub:
        case Instruction::FCmp: return of({Op::fpadd});
        case Instruction::FMul: return of({Op::fpmult});
        case Instruction::FDiv: return of({Op::fpdiv});
        case Instruction::FRem: return Charge{library_price("fmod")->ops};
        case Instruction::FNeg: return of({Op::fpmove});
        case Instruction::Add:
        case Instruction::Sub:
        case Instruction::And:
        case Instruction::Or:
        case Instruction::Xor:
        case Instruction::Shl:
        case Instruction::LShr:
        case Instruction::AShr: return of({Op::fxadd});
        case Instruction::ICmp: return of({only_steers_branches(instruction) ? branch_compare : Op::fxadd});
        case Instruction::Mul: return of({Op::fxmult});
        case Instruction::SDiv:
        case Instruction::UDiv:
        case Instruction::SRem:
        case Instruction::URem: return of({Op::fxdiv});
        case Instruction::SIToFP:
        case Instruction::UIToFP:
        case Instruction::FPToSI:
        case Instruction::FPToUI: return of({Op::convert});
        case Instruction::Select: return of({instruction.getType()->isFPOrFPVectorTy() ? Op::fpmove : Op::fxadd});
        case Instruction::Load:
        case Instruction::VAArg: return of({Op::load});
        case Instruction::Store: return of({Op::store});
        case Instruction::AtomicRMW:
        case Instruction::AtomicCmpXchg: return of({Op::load, Op::fxadd, Op::store});
        case Instruction::Br:
            return cast<BranchInst>(instruction).isConditional() && !isa<Constant>(instruction.getOperand(0))
                       ? of({Op::branch})
                       : Charge{};
        case Instruction::IndirectBr: return of({Op::branch});
        case Instruction::Switch: return of({branch_compare, Op::branch});
        case Instruction::Call:
        case Instruction::Invoke: return call_price(cast<CallBase>(instruction));
        case Instruction::GetElementPtr: {
            // Free, but for the step of a pointer that a loop advances.
            const Loop* loop = loops.getLoopFor(instruction.getParent());
            const Value* base = instruction.getOperand(0);
            const bool steps = loop != nullptr && is_induction(base, *loop) &&
                               is_contained(cast<PHINode>(base)->incoming_values(), &instruction);
            return steps ? of({Op::fxadd}) : Charge{};
        }
        default:
            if (isa<CastInst, FreezeInst, PHINode, AllocaInst, ReturnInst, UnreachableInst, FenceInst,
                    LandingPadInst, ResumeInst, ExtractValueInst, InsertValueInst, ExtractElementInst,
                    InsertElementInst, ShuffleVectorInst>(instruction))
                return Charge{};
            return std::nullopt;
    }
}

std::uint64_t lanes(const Instruction& instruction) {
    const Value* value = isa<StoreInst>(instruction) ? instruction.getOperand(0) : &instruction;
    const auto* vector = dyn_cast<FixedVectorType>(value->getType());
    return vector == nullptr ? 1 : vector->getNumElements();
}

/// Gives a block of its own to each branch that sets a float variable to a constant, so that only that way pays.
void split_setting_edges(Function& function, DominatorTree& dominators, LoopInfo& loops) {
    std::vector<std::pair<BasicBlock*, BasicBlock*>> edges;
    for (BasicBlock& block : function)
        for (const PHINode& phi : block.phis())
            for (const Use& incoming : phi.incoming_values())
                if (isa<ConstantFP>(incoming) && !loops.isLoopHeader(&block))
                    edges.emplace_back(phi.getIncomingBlock(incoming), &block);
    for (const auto& [from, to] : edges)
        if (isa<BranchInst, SwitchInst>(from->getTerminator()) && is_contained(successors(from), to))
            SplitCriticalEdge(from, to, {&dominators, &loops});
}

}  // namespace

void set_tag(Instruction& instruction, const char* tag, std::uint32_t number) {
    LLVMContext& context = instruction.getContext();
    instruction.setMetadata(tag, MDNode::get(context, ConstantAsMetadata::get(Builder(context).getInt32(number))));
}

std::optional<std::uint32_t> tag_of(const Instruction& instruction, const char* tag) {
    const MDNode* node = instruction.hasMetadataOtherThanDebugLoc() ? instruction.getMetadata(tag) : nullptr;
    if (node == nullptr) return std::nullopt;
    return mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue();
}

void tag_counted_loops(Function& function) {
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    for (const Loop* loop : loops.getLoopsInPreorder()) {
        auto* test = dyn_cast<BranchInst>(loop->getHeader()->getTerminator());
        const auto* compare =
            test != nullptr && test->isConditional() ? dyn_cast<ICmpInst>(test->getCondition()) : nullptr;
        if (compare == nullptr ||
            none_of(compare->operands(), [&](const Value* side) { return is_induction(uncast(side), *loop); }))
            continue;
        set_tag(*test, counted_tag, loop->getLoopDepth());
    }
}

Charges charge_instructions(Function& function, Hooks& hooks) {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    split_setting_edges(function, dominators, loops);
    const Needs needs(function, loops);
    Charges charges;
    // A call that was not inlined, and its return.
    if (function.getName() != "main" && !is_named(function, {".spansim"}) &&
        function.getSection() != ".text.startup") {
        Builder builder(&function.getEntryBlock().front());
        builder.SetCurrentDebugLocation({});
        charges[builder.CreateIntrinsic(Intrinsic::donothing, ArrayRef<Type*>(), ArrayRef<Value*>())] =
            of({Op::branch, Op::branch});
    }

    for (Instruction& instruction : instructions(function)) {
        if (callee_name(instruction) == iteration_marker && cast<Constant>(instruction.getOperand(4))->isOneValue())
            add_counts(charges[&instruction].ops, of({Op::fxadd, branch_compare, Op::branch}).ops);
        if (!needs.includes(instruction)) continue;
        if (auto* call = dyn_cast<CallBase>(&instruction); call != nullptr && reads_clock(*call))
            hooks.note(*call, "reading the processor's own counter is not counted");

        if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
            // Setting a float variable to a constant.
            for (const Use& incoming : phi->incoming_values())
                if (isa<ConstantFP>(incoming))
                    ++charges[phi->getIncomingBlock(incoming)->getTerminator()].ops[Op::fpmove];
        } else if (const auto charge = price(instruction, loops)) {
            if (charge->ops == OpCounts{}) continue;
            add_counts(charges[&instruction].ops, charge->ops, lanes(instruction));
            if (auto* call = dyn_cast<CallBase>(&instruction)) measure(*call, charges[&instruction], hooks);
        } else {
            const StringRef name = callee(instruction) != nullptr ? callee(instruction)->getName()
                                   : isa<CallBase>(instruction)   ? "asm"
                                                                  : instruction.getOpcodeName();
            hooks.refuse(instruction, SiteKind::refused_if_counted,
                         "`" + name + "` has no price in the simulated instruction set; write it in plain C");
        }
    }
    return charges;
}

}  // namespace spansim::openmp
