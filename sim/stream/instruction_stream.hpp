#pragma once

#include "sim/stream/path_walker.hpp"
#include "sim/stream/stream_source.hpp"

namespace spansim {

/// One instance's instructions and addresses, one at a time. AccessTrace is its fast twin.
class InstructionStream {
public:
    /// Stands at the first instruction. The source must outlive it.
    InstructionStream(StreamSource& source, const Instance& instance);

    /// Null after the last one.
    const CoreInstruction* instruction() const { return instruction_; }
    /// The present instruction's request from core 0, if it is an access.
    const Request& request() const { return request_; }

    void advance();

private:
    bool open_next_straight();
    void set_loop_index(bool entering);
    void find_request();

    const StreamSource* source_;
    PathWalker walker_;
    std::vector<std::uint64_t> indices_, loop_starts_;  ///< by IndexId
    GatheredValues gathered_;
    /// The gathered values used before the present straight run, and those used so far in it.
    std::size_t gathered_before_ = 0, gathered_here_ = 0;
    std::span<const CoreInstruction> left_;  ///< of the present straight run
    const CoreInstruction* instruction_ = nullptr;
    bool data_decided_ = false;  ///< since the last access
    Request request_;
};

}  // namespace spansim
