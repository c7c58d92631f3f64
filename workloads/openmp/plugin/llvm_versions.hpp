#pragma once

// What LLVM's versions, from 14 on, spell differently.

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

namespace spansim::openmp {

/// Where pointers have no types, all of these are one type, and casts between them come to nothing.
inline llvm::PointerType* pointer_to(llvm::Type* type) {
#if LLVM_VERSION_MAJOR >= 17
    return llvm::PointerType::getUnqual(type->getContext());
#else
    return llvm::PointerType::getUnqual(type);
#endif
}

inline llvm::Attribute no_capture(llvm::LLVMContext& context) {
#if LLVM_VERSION_MAJOR >= 21
    return llvm::Attribute::getWithCaptureInfo(context, llvm::CaptureInfo::none());
#else
    return llvm::Attribute::get(context, llvm::Attribute::NoCapture);
#endif
}

/// The attributes by which a function promises to write no memory.
#if LLVM_VERSION_MAJOR >= 16
inline constexpr llvm::Attribute::AttrKind memory_promises[]{llvm::Attribute::Memory};
#else
inline constexpr llvm::Attribute::AttrKind memory_promises[]{llvm::Attribute::ReadNone, llvm::Attribute::ReadOnly};
#endif

/// The types that llvm.var.annotation is overloaded on.
inline llvm::SmallVector<llvm::Type*> annotation_types(llvm::Type* pointer) {
    return llvm::SmallVector<llvm::Type*>(LLVM_VERSION_MAJOR >= 16 ? 2 : 0, pointer);
}

struct Expander : llvm::SCEVExpander {
#if LLVM_VERSION_MAJOR >= 22
    Expander(llvm::ScalarEvolution& evolution, const llvm::Module&) : SCEVExpander(evolution, "check") {}
#else
    Expander(llvm::ScalarEvolution& evolution, const llvm::Module& module)
        : SCEVExpander(evolution, module.getDataLayout(), "check") {}
#endif
};

}  // namespace spansim::openmp
