#pragma once

#include "workloads/onnx/outline.hpp"

namespace spansim::onnx_model {

/// Adds the nodes of a model to a net, at the shapes of its inputs.
class Lowering {
public:
    /// A value that training keeps, and what it starts as.
    struct Parameter {
        std::string name;
        Tensor tensor, start;
    };

    /// In training, values whose names start with one of `frozen` stay constants.
    Lowering(const Model& model, const Outline& outline, nn::Net& net, std::vector<std::string> frozen = {})
        : model_(model), outline_(outline), net_(net), frozen_(std::move(frozen)) {}

    /// Gives a name to an input of the model.
    void define(const std::string& name, Datum datum) { values_[name] = std::move(datum); }
    /// Gives the outline's results. Throws InputError, with its name, for the first node that cannot run.
    std::vector<Datum> add_nodes();

    Findings findings;
    std::vector<Parameter> parameters;

private:
    Datum find(const std::string& name);
    void add_node(const Outline::Entry& entry);
    Datum as_parameter(const std::string& name, Datum datum, bool is_stored);

    const Model& model_;
    const Outline& outline_;
    nn::Net& net_;
    std::vector<std::string> frozen_;
    std::map<std::string, Datum> values_;
};

}  // namespace spansim::onnx_model
