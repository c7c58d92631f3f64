#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "sim/simulator.hpp"

namespace spansim {

/// The executions of a program whose work depends on how many cores it has: see Outcome::execute_for.
class TeamSizes {
public:
    /// Both are the first execution's, and must outlive it.
    TeamSizes(const Recording& recording, const Outcome& outcome, Engine engine)
        : first_(recording), outcome_(outcome), engine_(engine) {}

    /// The result with its execution's notes. `simulator` is one for the first recording. Several threads may call
    /// it at once, and the program is executed by one at a time.
    Result time(Simulator& simulator, const Machine& machine);

private:
    struct Execution {
        std::uint64_t cores;
        Recording recording;
        std::vector<std::string> notes;
        std::uint64_t ranges = 0;  ///< a measure of its memory
    };

    std::shared_ptr<const Execution> execution_for(std::uint64_t cores);
    Result time_alone(Simulator& simulator, const Machine& machine);

    const Recording& first_;
    const Outcome& outcome_;
    Engine engine_;
    std::mutex mutex_;
    std::list<std::shared_ptr<const Execution>> kept_;  ///< the last to be used first
    std::uint64_t kept_ranges_ = 0;
    std::atomic<bool> fails_on_one_core_ = false;
};

}  // namespace spansim
