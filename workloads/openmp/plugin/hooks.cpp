#include "workloads/openmp/plugin/hooks.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace spansim::openmp {

using namespace llvm;

namespace {

bool in_system_header(const DIScope& scope) {
    SmallString<128> path(scope.getFilename());
    if (!sys::path::is_absolute(path)) path = (scope.getDirectory() + "/" + scope.getFilename()).str();
    sys::path::remove_dots(path, true);
    return starts_with_any(path.str(), {"/usr/include/", "/usr/lib/"}) || path.str().contains("/include/c++/");
}

std::string definition_flag(const GlobalValue& function) { return ("spansim.defines." + function.getName()).str(); }

}  // namespace

std::string place_of(const Instruction& instruction) {
    const DILocation* location = instruction.getDebugLoc().get();
    if (location == nullptr) return source_name(*instruction.getFunction());
    while (location->getInlinedAt() != nullptr && in_system_header(*location->getScope()))
        location = location->getInlinedAt();
    return (sys::path::filename(location->getFilename()) + ":" + Twine(location->getLine())).str();
}

std::string source_name(const Function& function) {
    std::string symbol = GlobalValue::dropLLVMManglingEscape(function.getName()).str();
    ItaniumPartialDemangler demangler;
    if (!symbol.starts_with("_Z") || demangler.partialDemangle(symbol.c_str())) return symbol;
    const std::unique_ptr<char, void (*)(void*)> name(demangler.getFunctionName(nullptr, nullptr), std::free);
    if (!name) return symbol;
    // Template arguments can run to pages.
    std::string result;
    int depth = 0;
    for (const char* letter = name.get(); *letter != '\0'; ++letter) {
        if (depth == 0 && std::string_view(letter).starts_with("operator")) {
            const StringRef rest(letter);
            return result + rest.take_front(rest.find('<', std::strlen("operator<<"))).str();
        }
        depth += *letter == '<';
        if (depth == 0) result += *letter;
        depth -= *letter == '>';
    }
    return result;
}

Function* callee(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call == nullptr ? nullptr : dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
}

std::string_view callee_name(const Instruction& instruction) {
    const Function* function = callee(instruction);
    return function == nullptr ? "" : name_of(*function);
}

std::string_view external_name(const Instruction& instruction) {
    const Function* function = callee(instruction);
    return function == nullptr || !function->isDeclarationForLinker() ? "" : name_of(*function);
}

// The annotations that a user writes have a text.
bool is_marker(const Instruction& instruction) {
    const auto* call = dyn_cast<IntrinsicInst>(&instruction);
    return call != nullptr && call->getIntrinsicID() == Intrinsic::var_annotation &&
           isa<ConstantPointerNull>(call->getArgOperand(1));
}

std::vector<CallBase*> calls_to(Function& function, std::string_view prefix) {
    std::vector<CallBase*> calls;
    for (Instruction& instruction : instructions(function))
        if (callee(instruction) != nullptr && callee_name(instruction).starts_with(prefix))
            calls.push_back(cast<CallBase>(&instruction));
    return calls;
}

std::vector<Function*> definitions(Module& module) {
    std::vector<Function*> functions;
    for (Function& function : module)
        if (!function.isDeclaration()) functions.push_back(&function);
    return functions;
}

FunctionSet functions_with(const Module& module, function_ref<bool(const Instruction&)> test) {
    DenseMap<const Function*, std::vector<const Function*>> callers;
    std::vector<const Function*> open;
    for (const Function& function : module) {
        if (any_of(instructions(function), test)) open.push_back(&function);
        for (const Instruction& instruction : instructions(function))
            if (const Function* called = callee(instruction)) callers[called].push_back(&function);
    }
    FunctionSet found;
    while (!open.empty()) {
        const Function* function = open.back();
        open.pop_back();
        if (found.insert(function).second) append_range(open, callers[function]);
    }
    return found;
}

Value* field_at(Builder& builder, Value* record, std::uint64_t offset, Type* type) {
    Value* bytes = builder.CreatePointerCast(record, byte_pointer(builder.getContext()));
    return builder.CreatePointerCast(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), bytes, offset),
                                     pointer_to(type));
}

Instruction* after(Instruction& instruction) {
    auto* invoke = dyn_cast<InvokeInst>(&instruction);
    if (invoke == nullptr) return instruction.getNextNode();
    if (invoke->getNormalDest()->getSinglePredecessor() == nullptr) SplitCriticalEdge(invoke, 0U);
    return &*invoke->getNormalDest()->getFirstInsertionPt();
}

void remove_call(CallBase& call, std::uint64_t result) {
    if (!call.use_empty())
        call.replaceAllUsesWith(call.getType()->isIntegerTy() ? ConstantInt::get(call.getType(), result)
                                                              : Constant::getNullValue(call.getType()));
    call.eraseFromParent();
}

Hooks::Hooks(Module& module) : module_(module) {
    Builder types(module.getContext());
    Type* pointer = byte_pointer(module.getContext());
    site_type_ = StructType::get(ArrayType::get(types.getInt64Ty(), op_table.size()), pointer, pointer, pointer,
                                 pointer, pointer, types.getInt32Ty(),
                                 ArrayType::get(types.getInt8Ty(), sizeof(Site) - offsetof(Site, reached)));
    for (const Function& function : module) {
        const DISubprogram* program = function.getSubprogram();
        if (program != nullptr && !is_named(function, {"."}) && !is_outlined(function) &&
            !in_system_header(*program))
            names_[program] = source_name(function);
    }
}

CallInst* Hooks::call(Builder& builder, Type* result, StringRef name, ArrayRef<Value*> arguments) {
    std::vector<Value*> values;
    std::vector<Type*> types;
    for (Value* argument : arguments) {
        values.push_back(argument->getType()->isPointerTy()
                             ? builder.CreatePointerCast(argument, byte_pointer(module_.getContext()))
                             : builder.CreateSExt(argument, builder.getInt64Ty()));
        types.push_back(values.back()->getType());
    }
    FunctionCallee hook =
        module_.getOrInsertFunction(("__spansim_" + name).str(), FunctionType::get(result, types, false));
    cast<Function>(hook.getCallee())->setDoesNotThrow();
    return builder.CreateCall(hook, values);
}

CallInst* Hooks::call(Builder& builder, StringRef name, ArrayRef<Value*> arguments) {
    return call(builder, builder.getVoidTy(), name, arguments);
}

CallInst* Hooks::ask(Builder& builder, StringRef name, ArrayRef<Value*> arguments) {
    return call(builder, builder.getInt64Ty(), name, arguments);
}

Constant* Hooks::string(const Twine& text) {
    Constant*& entry = strings_[text.str()];
    if (entry == nullptr) {
        GlobalVariable* letters =
            Builder(module_.getContext()).CreateGlobalString(text.str(), "spansim.text", 0, &module_);
        sites_.push_back(letters);
        entry = letters;
    }
    return ConstantExpr::getPointerCast(entry, byte_pointer(module_.getContext()));
}

Constant* Hooks::site(SiteKind kind, const Twine& name, const Twine& place, const Twine& text, Constant* function,
                      Constant* address) {
    Type* pointer = byte_pointer(module_.getContext());
    const auto as_pointer = [&](Constant* value) {
        return value == nullptr ? Constant::getNullValue(pointer) : ConstantExpr::getPointerCast(value, pointer);
    };
    Constant* fields =
        ConstantStruct::get(site_type_, Constant::getNullValue(site_type_->elements().front()), string(name),
                            string(place), string(text), as_pointer(function), as_pointer(address),
                            Builder(module_.getContext()).getInt32(static_cast<std::uint32_t>(kind)),
                            Constant::getNullValue(site_type_->elements().back()));
    auto* site =
        new GlobalVariable(module_, site_type_, false, GlobalValue::InternalLinkage, fields, "spansim.site");
    site->setSection("spansim_sites");
    site->setAlignment(Align(alignof(Site)));
    sites_.push_back(site);
    return site;
}

Constant* Hooks::function_site(StringRef name) {
    Constant*& entry = function_sites_[name];
    if (entry == nullptr) entry = site(SiteKind::function, name, "", "");
    return entry;
}

Constant* Hooks::function_site(const Instruction& instruction) {
    for (const DILocation* at = instruction.getDebugLoc().get(); at != nullptr; at = at->getInlinedAt())
        if (const auto name = names_.find(at->getScope()->getSubprogram()); name != names_.end())
            return function_site(name->second);
    return function_site(source_name(*instruction.getFunction()));
}

Constant* Hooks::construct_site(const CallBase& call) {
    // The first argument's last field is ";file;function;line;column;;".
    const Constant* location = cast<GlobalVariable>(call.getArgOperand(0))->getInitializer();
    const auto* text = cast<GlobalVariable>(location->getAggregateElement(4)->stripPointerCasts());
    StringRef rest = cast<ConstantDataArray>(text->getInitializer())->getAsCString().drop_front().rtrim(';');
    StringRef function, line;
    std::tie(rest, line) = rest.rsplit(';').first.rsplit(';');
    std::tie(rest, function) = rest.rsplit(';');
    return site(SiteKind::construct, function + ":" + line, sys::path::filename(rest) + ":" + line, "",
                function_site(function));
}

Constant* Hooks::waiting_site(const Instruction& at, const Twine& what) {
    const std::string place = place_of(at);
    return site(SiteKind::construct, what + " at " + place, place, what);
}

Constant* Hooks::library_site(Function& function) {
    Constant*& entry = library_sites_[function.getName()];
    if (entry == nullptr) {
        auto* flag = new GlobalVariable(module_, Type::getInt8Ty(module_.getContext()), true,
                                        GlobalValue::ExternalWeakLinkage, nullptr, definition_flag(function));
        entry = site(SiteKind::library, source_name(function), "", "", flag,
                     function.isIntrinsic() ? nullptr : &function);
    }
    return entry;
}

Value* Hooks::runtime_variable(Builder& builder, StringRef name, Type* type) {
    auto* variable = cast<GlobalVariable>(module_.getOrInsertGlobal(name, type));
    variable->setDSOLocal(true);
    return builder.CreateLoad(type, variable);
}

Value* Hooks::counts_for(Builder& builder, Constant* function_site) {
    auto* shared =
        cast<GlobalVariable>(module_.getOrInsertGlobal("__spansim_counts", site_type_->getElementType(0)));
    shared->setDSOLocal(true);
    Type* pointer = pointer_to(builder.getInt64Ty());
    return builder.CreateSelect(
        builder.CreateIsNotNull(runtime_variable(builder, "__spansim_in_team", builder.getInt32Ty())),
        builder.CreatePointerCast(shared, pointer), builder.CreatePointerCast(function_site, pointer));
}

void Hooks::refuse(Instruction& at, SiteKind when, const Twine& text) {
    Builder builder(&at);
    call(builder, "refuse", {site(when, "", place_of(at), text)});
}

void Hooks::note(Instruction& at, const Twine& text) {
    Builder builder(&at);
    call(builder, "note", {site(SiteKind::note, "", place_of(at), text)});
}

void Hooks::list_uncounted(Instruction& at, Function& function) {
    Builder builder(&at);
    Type* word = builder.getInt32Ty();
    Value* reached = field_at(builder, library_site(function), offsetof(Site, reached), word);
    Value* before = builder.CreateLoad(word, reached);
    builder.CreateStore(builder.CreateOr(before, runtime_variable(builder, "__spansim_counting", word)), reached);
}

void Hooks::announce(const GlobalValue& function) { define_flag(definition_flag(function)); }

void Hooks::define_flag(const Twine& name) {
    Constant* zero = Builder(module_.getContext()).getInt8(0);
    auto* flag = cast<GlobalVariable>(module_.getOrInsertGlobal(name.str(), zero->getType()));
    flag->setLinkage(GlobalValue::WeakAnyLinkage);
    flag->setInitializer(zero);
}

void Hooks::keep_sites() { appendToCompilerUsed(module_, std::exchange(sites_, {})); }

}  // namespace spansim::openmp
