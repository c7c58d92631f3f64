#pragma once

#include <string>

#include "isa/workload.hpp"

namespace spansim {

// These are linked into the program.
Workload matvec_workload();
Workload mnist_workload();

// These live in modules. Each has a fixed symbol, by which `load_workload` finds it.
Workload cnn_workload() asm("spansim_workload_cnn");
Workload mnist_train_workload() asm("spansim_workload_mnist_train");
Workload onnx_workload() asm("spansim_workload_onnx");
Workload graph_workload() asm("spansim_workload_graph");
Workload openmp_workload() asm("spansim_workload_openmp");

/// The path of a file in lib/spansim, which lies beside or above the program's folder; empty if it is not there.
std::string support_file(const std::string& name);

/// Loads lib/spansim/MODULE.so and gives its workload of this name. Throws InputError if it cannot.
Workload load_workload(const std::string& module_name, const std::string& name);

}  // namespace spansim
