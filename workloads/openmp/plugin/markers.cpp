#include "workloads/openmp/plugin/markers.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// Metadata on a variable that only holds the markers of one that lives in registers.
constexpr const char* stand_in_tag = "spansim.stand_in";

/// Whether two expressions of clang's, which loads a variable anew at each use, are the same.
bool same_expression(const Value* a, const Value* b, unsigned depth = 8) {
    if (a == b) return true;
    const auto *first = dyn_cast<Instruction>(a), *second = dyn_cast<Instruction>(b);
    if (depth == 0 || first == nullptr || second == nullptr || !first->isSameOperationAs(second) ||
        isa<AllocaInst, PHINode>(first))
        return false;
    return all_of(zip(first->operands(), second->operands()), [&](const auto& pair) {
        return same_expression(std::get<0>(pair), std::get<1>(pair), depth - 1);
    });
}

bool is_arithmetic(const Value& value) {
    return isa<BinaryOperator, UnaryOperator, CastInst, IntrinsicInst>(value);
}

/// The load in `x = x + ...`; null if a store is not of that form.
const LoadInst* updated_value(const StoreInst& store) {
    SetVector<const Value*> parts;
    parts.insert(store.getValueOperand());
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const auto* load = dyn_cast<LoadInst>(parts[i]);
        if (load != nullptr && same_expression(load->getPointerOperand(), store.getPointerOperand())) return load;
        if (is_arithmetic(*parts[i]))
            for (const Value* operand : cast<User>(parts[i])->operands()) parts.insert(operand);
    }
    return nullptr;
}

/// Whether a value does more than go into an update, or get printed.
bool is_observed(const Instruction& value) {
    return any_of(value.users(), [](const User* user) {
        const auto& use = *cast<Instruction>(user);
        if (const auto* store = dyn_cast<StoreInst>(&use)) return updated_value(*store) == nullptr;
        if (is_arithmetic(use)) return is_observed(use);
        // clang's loop for an atomic update of a float.
        return !prints(external_name(use)) && !is_named(*use.getParent(), {"atomic_cont"});
    });
}

struct Variable {
    const Value* root;
    bool is_element = false;
};

/// What the source calls an address: the variable at its root, through pointers, fields and subscripts.
Variable variable_of(const Value* address) {
    Variable variable{address};
    for (;;) {
        const auto* user = dyn_cast<User>(variable.root);
        const auto* call = dyn_cast<CallBase>(variable.root);
        if (const auto* step = dyn_cast<GEPOperator>(variable.root))
            variable.is_element |= !step->getSourceElementType()->isStructTy() || step->getNumIndices() != 2;
        else if (call != nullptr && callee_name(*call).starts_with("_ZN") && call->arg_size() != 0)
            variable.is_element = true;
        else if (!isa<LoadInst, BitCastOperator>(variable.root))
            return variable;
        variable.root = user->getOperand(0);
    }
}

class AccessMarker {
public:
    AccessMarker(Function& function, std::vector<AccessSource>& sources)
        : function_(function), layout_(function.getParent()->getDataLayout()), sources_(sources) {}

    void run() {
        std::vector<Instruction*> accesses;
        const DominatorTree dominators(function_);
        SmallPtrSet<const BasicBlock*, 8> copying_out;
        for (BasicBlock& block : function_) {
            // Only the thread that ran the last iteration goes there.
            SmallVector<BasicBlock*> blocks;
            if (is_named(block, {".omp.lastprivate.then", ".omp.linear.pu", ".omp.final.then"}) &&
                !is_named(block, {".omp.linear.pu.done"}))
                dominators.getDescendants(&block, blocks);
            copying_out.insert(blocks.begin(), blocks.end());
        }
        for (Instruction& instruction : instructions(function_)) {
            if (auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr && is_captured(*variable))
                captured_.insert(variable);
            if (const auto* store = dyn_cast<StoreInst>(&instruction))
                if (const LoadInst* load = updated_value(*store)) {
                    updates_.insert(store);
                    updates_.insert(load);
                }
            has_flush_ |= callee_name(instruction) == "__kmpc_flush";
            if (!copying_out.contains(instruction.getParent())) accesses.push_back(&instruction);
        }
        for (Instruction* instruction : accesses) mark(*instruction);
        mark_beginnings();
    }

private:
    static bool is_captured(const Value& address) {
        return !is_named(address, {".omp.", ".threadid_temp.", ".dep.arr"}) &&
               any_of(address.users(), [&](const User* user) {
                   if (isa<GetElementPtrInst, BitCastInst>(user)) return is_captured(*user);
                   if (const auto* store = dyn_cast<StoreInst>(user)) return store->getValueOperand() == &address;
                   return !isa<LoadInst, MemIntrinsic>(user);
               });
    }

    bool may_be_shared(Value* address) const {
        Value* object = getUnderlyingObject(address, 0);
        if (auto* variable = dyn_cast<AllocaInst>(object)) return captured_.contains(variable);
        if (const auto* global = dyn_cast<GlobalVariable>(object))
            return !global->isConstant() && !global->isThreadLocal() && !is_named(*global, {"_ZGV"});
        const Value* root = variable_of(address).root;
        const auto* call = dyn_cast<CallBase>(root);
        return address->getType()->getPointerAddressSpace() == 0 &&
               !is_named(*root, {".global_tid.", ".bound_tid."}) &&
               (call == nullptr || !is_one_of(callee_name(*call), {"__kmpc_omp_task_alloc", "__errno_location"}));
    }

    /// A volatile integer that is set or tested, as against counted up, is a flag between threads.
    bool is_flag(const Instruction& access, Type* type) const {
        if (!access.isVolatile() || !type->isIntOrPtrTy() || updates_.contains(&access)) return false;
        return isa<LoadInst>(access) || has_flush_ || isa<Constant>(access.getOperand(0));
    }

    void mark(Instruction& instruction) {
        Builder builder(&instruction);
        if (auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
            if (auto* copy = dyn_cast<MemTransferInst>(fill))
                mark(instruction, copy->getRawSource(), copy->getLength(), Access::observes);
            return mark(instruction, fill->getRawDest(), fill->getLength(), Access::writes);
        }
        if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return;
        Type* type = isa<LoadInst>(instruction)    ? instruction.getType()
                     : isa<StoreInst>(instruction) ? instruction.getOperand(0)->getType()
                                                   : instruction.getOperand(1)->getType();
        std::uint32_t flags = 0;
        if (!isa<LoadInst>(instruction)) flags |= Access::writes;
        if (updates_.contains(&instruction)) flags |= Access::updates;
        if (instruction.isAtomic() || is_flag(instruction, type)) flags |= Access::atomic;
        if (is_observed(instruction)) flags |= Access::observes;
        // The store of an update races with whatever its load does.
        if (flags == Access::updates) return;
        mark(instruction, instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0),
             builder.getInt64(layout_.getTypeStoreSize(type)), flags);
    }

    void mark(Instruction& access, Value* address, Value* bytes, std::uint32_t flags) {
        if (!may_be_shared(address)) return;
        if ((flags & (Access::atomic | Access::observes)) != 0) set_tag(access, access_tag, flags);
        const Variable variable = variable_of(address);
        if (variable.is_element || !isa<Constant>(bytes)) flags |= Access::element;
        const bool has_name = isa<GlobalVariable, AllocaInst, Argument>(variable.root);
        Builder builder(&access);
        Marker::create(builder, (flags & Access::writes) != 0 ? Marker::Kind::write : Marker::Kind::read, address,
                       bytes, sources_.size());
        sources_.push_back(
            {has_name ? variable.root->getName().str() : "", flags, access.getMetadata(LLVMContext::MD_tbaa)});
    }

    void mark_beginnings() {
        Instruction* start = &function_.getEntryBlock().front();
        while (isa<AllocaInst>(start)) start = start->getNextNode();
        for (AllocaInst* variable : captured_) {
            const bool is_first = variable->getParent() == start->getParent() && variable->comesBefore(start);
            Builder builder(is_first ? start : variable->getNextNode());
            Marker::create(builder, Marker::Kind::begin, variable, bytes_of(*variable, builder));
        }
        Builder builder(start);
        for (Argument& argument : function_.args())
            if (argument.hasByValAttr())
                Marker::create(builder, Marker::Kind::begin, &argument,
                               builder.getInt64(layout_.getTypeAllocSize(argument.getParamByValType())));
    }

    Function& function_;
    const DataLayout& layout_;
    std::vector<AccessSource>& sources_;
    SetVector<AllocaInst*> captured_;
    DenseSet<const Instruction*> updates_;
    bool has_flush_ = false;
};

bool is_local(const Value* address) { return isa<AllocaInst>(getUnderlyingObject(address)); }

/// std::max and `?:` choose between addresses, and then read one. Marks a read of each where it is chosen.
bool split_choice(const Marker& marker) {
    Value* address = marker.address()->stripPointerCasts();
    if (marker.kind() != Marker::Kind::read || !isa<Constant>(marker.bytes()) || !isa<PHINode, SelectInst>(address))
        return false;
    auto* phi = dyn_cast<PHINode>(address);
    const auto choices = drop_begin(cast<User>(address)->operands(), phi == nullptr ? 1 : 0);
    const auto is_plain = [](const Use& choice) {
        const Value* base = choice->stripInBoundsConstantOffsets();
        return !isa<PHINode, SelectInst, InvokeInst, GetElementPtrInst>(base);
    };
    if (none_of(choices, [](const Use& choice) { return is_local(choice); }) || !all_of(choices, is_plain))
        return false;
    for (Use& choice : choices) {
        Instruction* copy = marker.call->clone();
        Builder builder(phi == nullptr ? marker.call : phi->getIncomingBlock(choice)->getTerminator());
        builder.SetCurrentDebugLocation(marker.call->getDebugLoc());
        Marker(*builder.Insert(copy)).set_address(choice);
    }
    marker.call->eraseFromParent();
    return true;
}

/// Gives the markers an address of their own, at the same offsets. Fails if an offset is not constant.
bool move_to_stand_in(AllocaInst& variable, const std::vector<Marker>& markers) {
    const DataLayout& layout = variable.getModule()->getDataLayout();
    std::vector<std::int64_t> offsets;
    for (const Marker& marker : markers)
        if (GetPointerBaseWithConstantOffset(marker.address(), offsets.emplace_back(), layout) != &variable)
            return false;
    AllocaInst* stand_in = Builder(&variable).CreateAlloca(variable.getAllocatedType(), variable.getArraySize(),
                                                           variable.getName() + ".");
    set_tag(*stand_in, stand_in_tag, 1);
    for (const auto& [marker, offset] : zip(markers, offsets)) {
        Builder builder(marker.call);
        marker.set_address(field_at(builder, stand_in, offset, builder.getInt8Ty()));
    }
    return true;
}

}  // namespace

Marker Marker::create(Builder& builder, Kind kind, Value* address, Value* bytes, std::uint32_t source) {
    PointerType* pointer = byte_pointer(builder.getContext());
    Value* no_text = ConstantPointerNull::get(pointer);
    CallInst* call =
        cast<CallInst>(builder.CreateIntrinsic(Intrinsic::var_annotation, annotation_types(pointer),
                                               {builder.CreatePointerCast(address, pointer), no_text, no_text,
                                                builder.getInt32(source * kinds + static_cast<std::uint32_t>(kind)),
                                                builder.CreateIntToPtr(bytes, pointer)}));
    call->addParamAttr(0, no_capture(builder.getContext()));
    return Marker(*call);
}

void Marker::set_address(Value* address) const {
    call->setArgOperand(0, Builder(call).CreatePointerCast(address, byte_pointer(call->getContext())));
}

Value* Marker::bytes() const {
    Builder builder(call);
    Value* bytes = call->getArgOperand(4);
    if (Operator::getOpcode(bytes) == Instruction::IntToPtr)
        return builder.CreateZExtOrTrunc(cast<User>(bytes)->getOperand(0), builder.getInt64Ty());
    return builder.CreatePtrToInt(bytes, builder.getInt64Ty());
}

std::vector<Marker> markers_in(Function& function) {
    std::vector<Marker> markers;
    for (Instruction& instruction : instructions(function))
        if (is_marker(instruction)) markers.emplace_back(instruction);
    return markers;
}

void mark_accesses(Function& function, std::vector<AccessSource>& sources) {
    AccessMarker(function, sources).run();
}

std::optional<std::vector<Marker>> markers_on(AllocaInst& variable) {
    std::vector<Marker> markers;
    SetVector<std::pair<Value*, unsigned>> addresses;  // with whether it may be another variable's instead
    addresses.insert({&variable, 0});
    for (std::size_t i = 0; i < addresses.size(); ++i) {
        const auto [address, is_choice] = addresses[i];
        for (User* any_user : address->users()) {
            auto& user = *cast<Instruction>(any_user);
            if (is_marker(user)) {
                if (is_choice != 0) return std::nullopt;
                markers.emplace_back(user);
            } else if (isa<GetElementPtrInst, BitCastInst, PHINode, SelectInst>(user)) {
                addresses.insert({&user, is_choice != 0 || isa<PHINode, SelectInst>(user)});
            } else if (isa<StoreInst>(user) ? user.getOperand(0) == address
                                            : !isa<LoadInst, MemIntrinsic>(user) && !user.isLifetimeStartOrEnd() &&
                                                  !user.isDroppable()) {
                return std::nullopt;
            }
        }
    }
    return markers;
}

bool detach_markers(Function& function) {
    bool changed = false;
    for (const Marker& marker : markers_in(function)) changed |= split_choice(marker);
    const bool shares_variables = !calls_to(function, "__spansim_parallel_begin").empty() ||
                                  !calls_to(function, "__spansim_task_begin").empty();
    std::vector<AllocaInst*> variables;
    for (Instruction& instruction : function.getEntryBlock())
        if (auto* variable = dyn_cast<AllocaInst>(&instruction); variable != nullptr && variable->isStaticAlloca())
            if (!variable->hasMetadata(stand_in_tag)) variables.push_back(variable);
    for (AllocaInst* variable : variables) {
        const auto markers = markers_on(*variable);
        if (!markers || markers->empty()) continue;
        if (shares_variables) {
            changed |= move_to_stand_in(*variable, *markers);
        } else {
            for (const Marker& marker : *markers) marker.call->eraseFromParent();
            changed = true;
        }
    }
    return changed;
}

void remove_markers(Function& function) {
    for (const Marker& marker : markers_in(function)) marker.call->eraseFromParent();
    for (CallBase* call : calls_to(function, "__spansim_next_iteration")) call->eraseFromParent();
}

}  // namespace spansim::openmp
