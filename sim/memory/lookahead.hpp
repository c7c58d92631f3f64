#pragma once

#include <algorithm>
#include <deque>

#include "sim/memory/memory.hpp"

namespace spansim {

/// One core's prefetcher. It reads ahead through the core's dispatch, and keeps offchip.lookahead absent lines on
/// their way until the core comes to them. It stops at an unforeseen access until the core has made it.
class Lookahead {
public:
    explicit Lookahead(const Machine& machine)
        : lines_(machine.offchip.lookahead), reach_(std::max(least_reach, lines_ * machine.memory.line)) {}

    /// Starts on a new dispatch.
    void restart(AccessPreview& preview) {
        preview_ = &preview;
        upcoming_ = {};
        fetched_for_.clear();
        read_ = 0;
        due_ = 1;
    }

    /// Call it as the core makes the first access of a dispatch. It gives the number of accesses after which to
    /// call it again. `fetch` asks for the absent lines of a request, and gives their number.
    template <class Fetch>
    std::uint64_t refill(const Fetch& fetch) {
        const std::uint64_t made = due_;
        while (!fetched_for_.empty() && fetched_for_.front() <= made) fetched_for_.pop_front();
        due_ = read_ahead(made, fetch);
        if (!fetched_for_.empty()) due_ = std::min(due_, fetched_for_.front());
        return due_ - made;
    }

private:
    /// It looks this many accesses ahead, or one for each byte of its lines if that is more.
    static constexpr std::uint64_t least_reach = 4096;
    static constexpr std::uint64_t no_access = ~std::uint64_t{0};

    /// Gives the access at which it could read on, unless a fetched line is used before.
    template <class Fetch>
    std::uint64_t read_ahead(std::uint64_t made, const Fetch& fetch) {
        while (fetched_for_.size() < lines_) {
            if (upcoming_.empty() && (upcoming_ = preview_->next_accesses()).empty()) break;
            if (read_ == made + reach_) return made + reach_ / 2;
            const std::size_t past = std::min<std::uint64_t>(upcoming_.size(), made - std::min(made, read_));
            const std::size_t most = std::min<std::uint64_t>(upcoming_.size(), made + reach_ - read_);
            std::size_t taken = past;
            std::uint64_t fetched = 0;
            while (taken < most && fetched == 0 && !upcoming_[taken].unforeseen)
                fetched = fetch(upcoming_[taken++]);
            upcoming_ = upcoming_.subspan(taken);
            read_ += taken;
            if (fetched == 0 && taken < most) return read_ + 1;
            for (; fetched > 0; --fetched) fetched_for_.push_back(read_);
        }
        return no_access;
    }

    std::uint64_t lines_, reach_;
    AccessPreview* preview_ = nullptr;
    std::span<const Request> upcoming_;
    /// Accesses are numbered from 1 within the dispatch.
    std::deque<std::uint64_t> fetched_for_;  ///< for each line on its way, the access that first uses it
    std::uint64_t read_ = 0, due_ = 0;
};

}  // namespace spansim
