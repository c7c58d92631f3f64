#pragma once

#include <span>
#include <vector>

#include "sim/lower/core_code.hpp"

namespace spansim {

/// Follows one instance through a program, taking the branches and trip counts that its Path gives. This is the
/// only reader of a Path on the timing side.
class PathWalker {
public:
    enum class Event : std::uint8_t {
        instructions,  ///< `instructions()` run next
        loop_begins,   ///< the first pass of `loop()` is next, if it has any
        pass_ends,     ///< a further pass of `loop()` is next
        loop_ends,
        instance_ends,
    };

    struct Loop {
        const CoreNode* node = nullptr;
        std::uint64_t pass = 0, passes = 0;

        /// The passes, from the next one on, that are followed by another and so all run the same instructions.
        std::uint64_t equal_passes_left() const { return passes - pass - 1; }
    };

    /// The block and the path must outlive it.
    PathWalker(const CoreBlock& body, std::span<const std::uint32_t> path);
    /// Stands as if a loop with a static body had just begun. Its last event is that loop's end.
    PathWalker(const CoreNode& loop, std::uint64_t passes);

    Event next();

    const Straight& instructions() const { return *instructions_; }

    /// These three are for use just after `loop_begins` or `pass_ends`. Only a static body can be skipped.
    const Loop& loop() const { return frames_.back().loop; }
    /// Leaves out some of the equal passes left.
    void skip_passes(std::uint64_t passes) { frames_.back().loop.pass += passes; }
    /// Leaves out the rest of the loop. No `loop_ends` follows.
    void skip_loop() { frames_.pop_back(); }

private:
    enum class Stage : std::uint8_t { in_block, before_loop, between_passes, after_loop };

    /// A block that is being run: a loop's body, an arm of a branch, or the program.
    struct Frame {
        const CoreBlock* block = nullptr;
        Loop loop = {};
        Stage stage = Stage::in_block;
        bool leaves_loop = false;
        std::size_t next = 0;
    };

    /// Each of these gives the instructions that come next, if there are any to give yet.
    const Straight* open(const CoreNode& node);
    const Straight* close_block();

    std::vector<Frame> frames_;
    const std::uint32_t* choice_ = nullptr;
    const Straight* instructions_ = nullptr;
};

}  // namespace spansim
