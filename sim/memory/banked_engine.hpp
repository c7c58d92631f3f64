#pragma once

#include <memory>
#include <span>

#include "sim/schedule/ledger.hpp"
#include "sim/simulator.hpp"

namespace spansim {

/// Times graph runs on banked memory.
class BankedEngine {
public:
    /// The machine is resolved and has banks; it and the recording must outlive the engine. `to_come` are the
    /// graphs that will be run, for the progress bar. Throws InputError if the machine has too many cores or banks.
    BankedEngine(const Recording& recording, const Machine& machine, Engine engine,
                 std::span<const GraphRuns> to_come);
    ~BankedEngine();

    /// One run of a graph, which stands for `times` of them. Valid until the next call.
    const GraphTiming& run(const PricedGraph& plan, std::uint64_t times,
                           const ActivityObserver* observer = nullptr);

    /// Sets `estimated`, or else the hot banks and arrays, from all the runs so far.
    void describe(Result& result) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
