#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>

#include <string>
#include <string_view>
#include <vector>

#include "workloads/openmp/plugin/llvm_versions.hpp"
#include "workloads/openmp/protocol.hpp"

namespace spansim::openmp {

using Builder = llvm::IRBuilder<>;
using Names = std::initializer_list<std::string_view>;
using FunctionSet = llvm::DenseSet<const llvm::Function*>;

/// Makes a module's Sites and its calls to the run-time (runtime/hooks.cpp).
class Hooks {
public:
    explicit Hooks(llvm::Module& module);

    /// Calls `__spansim_NAME`. With `ask`, it returns a 64-bit integer.
    llvm::CallInst* call(Builder& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments = {});
    llvm::CallInst* ask(Builder& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments);

    /// The Site of the user's function that an instruction was written in, wherever it has been inlined.
    llvm::Constant* function_site(const llvm::Instruction& instruction);
    /// The Site of the pragma behind a call to libomp.
    llvm::Constant* construct_site(const llvm::CallBase& call);
    /// The Site of something that a thread may wait at, such as a "barrier".
    llvm::Constant* waiting_site(const llvm::Instruction& at, const llvm::Twine& what);
    /// The Site of a function that this file calls but does not define.
    llvm::Constant* library_site(llvm::Function& function);

    /// Has the run-time refuse the program, or the result say `text`, if `at` is reached.
    void refuse(llvm::Instruction& at, SiteKind when, const llvm::Twine& text);
    void note(llvm::Instruction& at, const llvm::Twine& text);
    /// Has the result list a function as not counted if `at` is reached, unless another file defines it.
    void list_uncounted(llvm::Instruction& at, llvm::Function& function);
    /// Tells other files' Sites that this one defines a function.
    void announce(const llvm::GlobalValue& function);
    /// Defines a symbol, which any number of files may do, for the run-time to find.
    void define_flag(const llvm::Twine& name);

    /// Where a function's operations go at this point of the run.
    llvm::Value* counts_for(Builder& builder, llvm::Constant* function_site);
    llvm::Value* runtime_variable(Builder& builder, llvm::StringRef name, llvm::Type* type);
    llvm::Constant* string(const llvm::Twine& text);

    /// Keeps the Sites made so far from being optimised away.
    void keep_sites();

private:
    llvm::CallInst* call(Builder& builder, llvm::Type* result, llvm::StringRef name,
                         llvm::ArrayRef<llvm::Value*> arguments);
    llvm::Constant* site(SiteKind kind, const llvm::Twine& name, const llvm::Twine& place, const llvm::Twine& text,
                         llvm::Constant* function = nullptr, llvm::Constant* address = nullptr);
    llvm::Constant* function_site(llvm::StringRef name);

    llvm::Module& module_;
    llvm::StructType* site_type_;
    std::vector<llvm::GlobalValue*> sites_;
    llvm::StringMap<llvm::Constant*> function_sites_, library_sites_, strings_;
    llvm::DenseMap<const llvm::DISubprogram*, std::string> names_;  ///< of the user's functions
};

inline llvm::PointerType* byte_pointer(llvm::LLVMContext& context) {
    return pointer_to(llvm::Type::getInt8Ty(context));
}

inline std::string_view name_of(const llvm::Value& value) { return value.getName(); }

inline bool starts_with_any(std::string_view name, Names prefixes) {
    return llvm::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

inline bool is_one_of(std::string_view name, Names names) { return llvm::is_contained(names, name); }

/// clang's names for its blocks and variables start with a fixed word, and are what identifies them.
inline bool is_named(const llvm::Value& value, Names prefixes) { return starts_with_any(name_of(value), prefixes); }

/// A function's name as its author wrote it, with its class and namespace.
std::string source_name(const llvm::Function& function);

/// "file:line": the innermost place in the user's own files that an instruction comes from, if there is one.
std::string place_of(const llvm::Instruction& instruction);

/// Whether clang made a function from the body of a region.
inline bool is_outlined(const llvm::Function& function) { return function.getName().contains(".omp_outlined"); }

/// The function that an instruction calls directly, and its name; null and "" if there is none.
llvm::Function* callee(const llvm::Instruction& instruction);
std::string_view callee_name(const llvm::Instruction& instruction);
/// The same name if the function is not defined in this file; else "".
std::string_view external_name(const llvm::Instruction& instruction);

/// Whether an instruction marks an access for the race check: see markers.hpp.
bool is_marker(const llvm::Instruction& instruction);

inline bool is_hook(const llvm::Instruction& instruction) {
    return callee_name(instruction).starts_with("__spansim_") || is_marker(instruction);
}

/// The calls in a function, of those whose name starts with `prefix`, in a list that survives changes.
std::vector<llvm::CallBase*> calls_to(llvm::Function& function, std::string_view prefix);
std::vector<llvm::Function*> definitions(llvm::Module& module);

/// The functions that have an instruction for which `test` holds, or that call such a function directly.
FunctionSet functions_with(const llvm::Module& module, llvm::function_ref<bool(const llvm::Instruction&)> test);

inline llvm::AllocaInst* local_variable(llvm::Function& function, llvm::Type* type) {
    return Builder(&function.getEntryBlock().front()).CreateAlloca(type);
}

inline llvm::Value* bytes_of(llvm::AllocaInst& variable, Builder& builder) {
    const std::uint64_t each = variable.getModule()->getDataLayout().getTypeAllocSize(variable.getAllocatedType());
    return builder.CreateMul(builder.CreateZExt(variable.getArraySize(), builder.getInt64Ty()),
                             builder.getInt64(each));
}

/// The address of a `type` that lies some bytes into a record.
llvm::Value* field_at(Builder& builder, llvm::Value* record, std::uint64_t offset, llvm::Type* type);

/// What runs next when an instruction, which may be an invoke, has ended normally.
llvm::Instruction* after(llvm::Instruction& instruction);

/// Removes a call, and puts the integer `result` in the place of any value it has.
void remove_call(llvm::CallBase& call, std::uint64_t result = 0);

}  // namespace spansim::openmp
