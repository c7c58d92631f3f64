#pragma once

// Loading matio or libzip, with the many libraries behind them, takes longer than many whole runs. So they are not
// linked, but loaded by their first call: write MATIO(Mat_Open)(...) for Mat_Open(...), and ZIP(zip_open)(...).

#include <dlfcn.h>

#include <string>

#include "isa/support/error.hpp"

namespace spansim {

inline void* function_on_demand(const std::string& library_name, const char* name, const char* format) {
    void* const library = dlopen(library_name.c_str(), RTLD_LAZY);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw InputError(format + (" files need " + library_name) + ", which cannot be loaded: " + dlerror());
    return function;
}

}  // namespace spansim

#define SPANSIM_ON_DEMAND(library, function, format) \
    reinterpret_cast<decltype(&(function))>(spansim::function_on_demand(library, #function, format))
#define MATIO(function) SPANSIM_ON_DEMAND(SPANSIM_MATIO_LIBRARY, function, ".mat")
#define ZIP(function) SPANSIM_ON_DEMAND(SPANSIM_ZIP_LIBRARY, function, ".npz and .zip")
