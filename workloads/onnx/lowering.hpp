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
    using Inputs = std::vector<std::optional<Datum>>;

    Inputs inputs_of(const Outline::Entry& entry);
    void add_node(const Outline::Entry& entry);
    std::vector<Datum> outputs_of(const Outline::Entry& entry, Inputs inputs);
    /// The QuantizeLinear with one stored scale that alone reads a Concat, if there is one.
    const Outline::Entry* quantizer_of(const Outline::Entry& concat) const;
    void name_outputs(const Outline::Entry& entry, const std::vector<Datum>& outputs);
    Datum as_parameter(const std::string& name, Datum datum, bool is_stored);

    const Model& model_;
    const Outline& outline_;
    nn::Net& net_;
    std::vector<std::string> frozen_;
    std::unordered_map<std::string, Datum> values_;
    std::set<const Outline::Entry*> added_early_;
};

}  // namespace spansim::onnx_model
