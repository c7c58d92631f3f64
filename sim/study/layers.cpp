#include "sim/study/layers.hpp"

#include <algorithm>
#include <map>

namespace spansim {

std::vector<NetLayer> layers_of(const Result& result) {
    std::vector<NetLayer> layers;
    std::map<std::string_view, std::size_t> by_name;
    Cycles backward = 0, backward_in_layers = 0;
    for (std::size_t index = 0; index < result.steps.size(); ++index) {
        const StepResult& step = result.steps[index];
        std::string_view name = step.step.name;
        if (step.step.phase == Phase::forward) {
            by_name[name] = layers.size();
            layers.push_back({{index}, step.cycles.total()});
            continue;
        }
        const Cycles own_backward = step.step.phase == Phase::backward ? step.cycles.total() : 0;
        backward += own_backward;
        while (!by_name.contains(name) && name.rfind(' ') != std::string_view::npos)
            name = name.substr(0, name.rfind(' '));
        const auto found = by_name.find(name);
        if (found == by_name.end()) continue;
        layers[found->second].steps.push_back(index);
        layers[found->second].core_cycles += step.cycles.total();
        backward_in_layers += own_backward;
    }
    if (backward_in_layers <= backward / 2) return {};
    std::ranges::stable_sort(layers, std::greater{}, &NetLayer::core_cycles);
    return layers;
}

}  // namespace spansim
