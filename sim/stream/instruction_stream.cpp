#include "sim/stream/instruction_stream.hpp"

#include <utility>

namespace spansim {

InstructionStream::InstructionStream(StreamSource& source, const Instance& instance)
    : source_(&source), walker_(source.program(instance.profile).body, source.path(instance.profile)) {
    const KernelCode& kernel = source.kernel(instance.profile);
    indices_.resize(kernel.index_count);
    loop_starts_.resize(kernel.index_count);
    StreamSource::place_on_axes(kernel, instance.number, indices_);
    if (source.needs_gathered_values(instance.profile)) gathered_ = source.gather(instance);
    advance();
}

void InstructionStream::advance() {
    instruction_ = nullptr;
    if (left_.empty() && !open_next_straight()) return;
    instruction_ = &left_.front();
    left_ = left_.subspan(1);
    data_decided_ = data_decided_ || instruction_->depends_on_data;
    if (instruction_->access != nullptr) find_request();
}

bool InstructionStream::open_next_straight() {
    gathered_before_ += std::exchange(gathered_here_, 0);
    while (true) {
        switch (walker_.next()) {
            case PathWalker::Event::instructions: left_ = walker_.instructions(); return true;
            case PathWalker::Event::loop_begins: set_loop_index(true); break;
            case PathWalker::Event::pass_ends: set_loop_index(false); break;
            case PathWalker::Event::loop_ends: break;
            case PathWalker::Event::instance_ends: return false;
        }
    }
}

void InstructionStream::set_loop_index(bool entering) {
    const auto& [node, pass, passes] = walker_.loop();
    const Statement& loop = *node->statement;
    if (entering) {
        const std::int64_t start =
            loop.begin.is_literal() ? meaning::i(loop.begin.value) : (*gathered_)[gathered_before_++];
        loop_starts_[loop.index] = static_cast<std::uint64_t>(start);
    }
    indices_[loop.index] = loop_starts_[loop.index] + node->first + pass * node->stride;
}

void InstructionStream::find_request() {
    const Access& access = *instruction_->access;
    request_ = source_->request_at_origin(*instruction_);
    request_.unforeseen = std::exchange(data_decided_, false);
    for (IndexId index = 0; index < indices_.size(); ++index)
        request_.address += source_->bytes_of(access, access.affine.coefficient(index)) * indices_[index];
    if (!instruction_->gathers()) return;
    request_.address += source_->bytes_of(access, (*gathered_)[gathered_before_ + instruction_->gather_rank]);
    ++gathered_here_;
}

}  // namespace spansim
