#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "isa/analysis/overlap.hpp"
#include "isa/graph.hpp"
#include "workloads/nn/tensor.hpp"

namespace spansim::nn {

/// A step's name and group in the results.
struct Label {
    std::string name, group = {};

    /// The label of a step that belongs to this one, such as its "gradient".
    Label operator+(const std::string& suffix) const { return {name + " " + suffix, group}; }
};

/// Kernels on buffers, in an order in which they could run one after another. Each waits only for the earlier ones
/// whose elements it shares, so that branches run side by side.
class Steps {
public:
    static constexpr std::size_t most = 16'384;
    using Set = std::bitset<most>;

    struct Step {
        Label label;
        Phase phase = Phase::none;
        KernelCode kernel;
        Shape tile = {};
        /// `add` puts in those that the buffers call for.
        std::vector<std::size_t> predecessors = {};
    };

    /// Throws InputError for more than `most` steps.
    void add(Step step);

    /// From now on, a step that waits for one of those from `first` up to the latest waits for them all.
    void join(std::size_t first);

    std::size_t size() const { return steps_.size(); }
    const Step& operator[](std::size_t step) const { return steps_[step]; }
    /// The steps that read or write a buffer, in order.
    std::vector<std::size_t> users(BufferId buffer) const;
    /// The steps that end before this one starts.
    const Set& ancestors(std::size_t step) const { return ancestors_[step]; }

    /// `arrays` gives the array of each buffer that the steps use.
    Graph graph(std::span<const ArrayId> arrays) const;

private:
    struct Use {
        std::size_t step;
        Footprint footprint;
    };

    std::vector<Step> steps_;
    std::vector<Set> ancestors_;
    std::vector<std::pair<std::size_t, std::size_t>> joined_;  ///< by step, the first and last of its company
    std::vector<std::vector<Use>> uses_;                       ///< by buffer
};

/// The kernel with each buffer replaced by its array.
KernelCode placed(KernelCode kernel, std::span<const ArrayId> arrays);

}  // namespace spansim::nn
