#include "sim/stream/path_walker.hpp"

namespace spansim {

PathWalker::PathWalker(const CoreBlock& body, std::span<const std::uint32_t> path)
    : frames_{{&body}}, choice_(path.data()) {}

PathWalker::PathWalker(const CoreNode& loop, std::uint64_t passes)
    : frames_{{&loop.body, {&loop, 0, passes}, passes == 0 ? Stage::after_loop : Stage::in_block}} {}

PathWalker::Event PathWalker::next() {
    while (true) {
        Frame& frame = frames_.back();
        switch (frame.stage) {
            case Stage::before_loop:
                frame.stage = frame.loop.passes == 0 ? Stage::after_loop : Stage::in_block;
                return Event::loop_begins;
            case Stage::between_passes:
                frame.stage = Stage::in_block;
                frame.next = 0;
                ++frame.loop.pass;
                return Event::pass_ends;
            case Stage::after_loop: frames_.pop_back(); return Event::loop_ends;
            case Stage::in_block: break;
        }
        const bool at_end = frame.next == frame.block->size();
        if (at_end && frames_.size() == 1 && frame.loop.node == nullptr) return Event::instance_ends;
        instructions_ = at_end ? close_block() : open((*frame.block)[frame.next++]);
        if (instructions_ != nullptr && !instructions_->empty()) return Event::instructions;
    }
}

const Straight* PathWalker::open(const CoreNode& node) {
    if (node.kind == CoreNode::Kind::straight) return &node.code;
    if (node.kind == CoreNode::Kind::loop) {
        const std::uint64_t passes = node.passes ? *node.passes : *choice_++;
        frames_.push_back({&node.body, {&node, 0, passes}, Stage::before_loop});
        return passes == 0 ? &node.bypass : &node.enter;
    }
    const bool holds = *choice_++ != 0;
    frames_.push_back(
        {holds ? &node.body : &node.otherwise, {}, Stage::in_block, !holds && node.kind == CoreNode::Kind::exit});
    return nullptr;
}

const Straight* PathWalker::close_block() {
    Frame& frame = frames_.back();
    if (const CoreNode* loop = frame.loop.node) {
        const bool is_last = frame.loop.equal_passes_left() == 0;
        frame.stage = is_last ? Stage::after_loop : Stage::between_passes;
        return is_last ? &loop->leave : &loop->again;
    }
    const bool leaves_loop = frame.leaves_loop;
    frames_.pop_back();
    if (leaves_loop) frames_.back().stage = Stage::after_loop;
    return nullptr;
}

}  // namespace spansim
