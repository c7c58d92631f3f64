#pragma once

#include <optional>

#include "isa/workload.hpp"
#include "workloads/data/images.hpp"
#include "workloads/mnist/labels.hpp"

namespace spansim::mnist {

/// The files that a run of `mnist` names, checked against each other. What was not given is empty.
struct Inputs {
    std::int64_t count = 0;  ///< images to run
    Images images;
    std::vector<float> weights;
    std::optional<LabelsFile> expected;
};

/// `default_count` is for a run with neither --count nor images.
Inputs read_inputs(const Arguments& arguments, std::int64_t default_count);

}  // namespace spansim::mnist
