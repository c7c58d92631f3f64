#pragma once

#include <memory>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// How accesses to memory are timed. `reference` steps every core in every cycle, `exact` gives the same figures
/// sooner, and `fast` skips work where it can show that the error is small.
enum class Engine : std::uint8_t { fast, exact, reference };
inline constexpr std::array<std::string_view, 3> engine_names{"fast", "exact", "reference"};

/// Times one recording on any number of machines. It keeps what one machine shares with the next, such as prices
/// where only the core count changes, so use one for each host thread. Machines must be resolved.
class Simulator {
public:
    /// The recording must outlive it.
    Simulator(const Recording& recording, Engine engine);
    Simulator(Simulator&&) noexcept;
    ~Simulator();

    /// All but what comes from the workload. Throws InputError for a machine that cannot time this recording.
    Result time(const Machine& machine);

    /// Reports what the cores did in one run of a graph, in no stated order, and gives the run's length. With
    /// off-chip memory, the run starts with nothing on the chip.
    Cycles observe(const Machine& machine, GraphId graph, const ActivityObserver& observer);

    /// The tasks, first to last, of a chain that is as long as the graph's span.
    std::vector<TaskId> critical_path(const Machine& machine, GraphId graph);

    /// By profile, how long one instance lasts on ideal memory.
    std::vector<Cycles> durations(const Machine& machine);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
