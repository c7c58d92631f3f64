#include <algorithm>

#include "sim/memory/channel.hpp"
#include "sim/memory/line_store.hpp"
#include "sim/memory/lookahead.hpp"

namespace spansim {
namespace {

/// The arrays lie off chip, and the memory on the chip holds copies of their lines. An access looks for its lines
/// once, waits until they are there, and then asks its bank. In each cycle the hits come first; then the misses and
/// the lookahead take the channel, core by core.
class OffchipMemory final : public Memory {
public:
    OffchipMemory(const Machine& machine, std::unique_ptr<Memory> on_chip, LineStore& store, MemoryCounts& counts)
        : on_chip_(std::move(on_chip)),
          store_(store),
          counts_(counts),
          channel_(machine),
          latency_(machine.offchip.latency),
          origin_(store.latest_arrival),
          until_refill_(machine.cores, ~std::uint64_t{0}),
          has_skipped_(machine.cores) {
        if (machine.offchip.lookahead != 0) lookaheads_.resize(machine.cores, Lookahead(machine));
    }

    void serve(Cycles now, std::span<const Request> requests, std::span<Cycles> waits) override {
        const Cycles clock = origin_ + now;
        const std::uint64_t use = store_.next_use();
        unsettled_.clear();
        for (std::uint32_t i = 0; i < requests.size(); ++i) {
            const Request& request = requests[i];
            if (request.has_waited) continue;
            const bool hits = use_if_there(request, clock, use);
            if (--until_refill_[request.core] == 0 || !hits) [[unlikely]]
                unsettled_.push_back({request.core, i, hits, 0});
        }
        if (unsettled_.empty() || !settle(clock, requests)) return on_chip_->serve(now, requests, waits);
        serve_the_rest(now, requests, waits);
    }

    bool looks_ahead() const override { return !lookaheads_.empty(); }

    void preview(std::uint32_t core, AccessPreview& accesses, bool after_skip) override {
        has_skipped_[core] = after_skip;
        lookaheads_[core].restart(accesses);
        until_refill_[core] = 1;
    }

    std::size_t grant_in_turn(Cycles now, std::span<const Request> requests) override {
        std::uint64_t& until_refill = until_refill_.front();
        const std::size_t most = on_chip_->grant_in_turn(
            now, requests.first(std::min<std::uint64_t>(requests.size(), until_refill - 1)));
        std::size_t granted = 0;
        while (granted < most && use_if_there(requests[granted], origin_ + now, store_.next_use())) ++granted;
        until_refill -= granted;
        return granted;
    }

private:
    /// A request that missed, or whose core's lookahead is due.
    struct Unsettled {
        std::uint32_t core, request;
        bool hits;
        Cycles wait;
    };

    static void use_line(LineStore::Line& line, const Request& request, std::uint64_t use) {
        line.last_use = use;
        if (!request.writes) return;
        // Arrays may share a line. The later one gets its write-back, whatever the order of the requests.
        line.array = line.written ? std::max<ArrayId>(line.array, request.array) : request.array;
        line.written = true;
    }

    /// The usual case: the access lies in one line, which has arrived.
    bool use_if_there(const Request& request, Cycles clock, std::uint64_t use) {
        const std::uint64_t number = store_.line_bytes().quotient(request.address);
        LineStore::Line* line = store_.find(number);
        if (line == nullptr || line->arrives > clock ||
            number != store_.line_bytes().quotient(request.last_address()))
            return false;
        use_line(*line, request, use);
        return true;
    }

    /// Gives whether any request must wait.
    bool settle(Cycles clock, std::span<const Request> requests) {
        std::ranges::sort(unsettled_, {}, &Unsettled::core);
        bool any_waits = false;
        for (auto& [core, place, hits, wait] : unsettled_) {
            if (!hits) wait = wait_for_lines(requests[place], clock);
            counts_.offchip_by_core[core].waited += wait;
            any_waits = any_waits || wait != 0;
            if (until_refill_[core] == 0)
                until_refill_[core] =
                    lookaheads_[core].refill([&](const Request& ahead) { return prefetch(ahead, clock); });
            has_skipped_[core] = false;
        }
        return any_waits;
    }

    Cycles wait_for_lines(const Request& request, Cycles clock) {
        Cycles arrives = clock;
        const std::uint64_t last = store_.line_bytes().quotient(request.last_address());
        for (std::uint64_t number = store_.line_bytes().quotient(request.address); number <= last; ++number) {
            LineStore::Line* line = store_.find(number);
            if (line == nullptr) line = &fetch(number, request, clock);
            use_line(*line, request, store_.next_use());
            arrives = std::max(arrives, line->arrives);
        }
        return arrives - clock;
    }

    std::uint64_t prefetch(const Request& request, Cycles clock) {
        std::uint64_t fetched = 0;
        const std::uint64_t last = store_.line_bytes().quotient(request.last_address());
        for (std::uint64_t number = store_.line_bytes().quotient(request.address); number <= last; ++number) {
            if (store_.find(number) != nullptr) continue;
            fetch(number, request, clock);
            ++fetched;
        }
        return fetched;
    }

    /// A miss. The replaced line goes first, if it was written.
    [[gnu::noinline]] LineStore::Line& fetch(std::uint64_t number, const Request& request, Cycles clock) {
        const auto move_line = [&](ArrayId array) {
            counts_.offchip_by_core[request.core].bytes += store_.line_bytes().value();
            counts_.offchip_by_array[array].bytes += store_.line_bytes().value();
            return has_skipped_[request.core] ? 0 : channel_.move_line(clock);
        };
        const LineStore::Replacement replacement = store_.insert(number, request.array);

        if (replacement.written_back) move_line(*replacement.written_back);
        if (const Cycles crossed = move_line(request.array); crossed != 0)
            store_.latest_arrival = replacement.line.arrives = checked_add(crossed, latency_);
        ++counts_.offchip_by_core[request.core].misses;
        ++counts_.offchip_by_array[request.array].misses;
        return replacement.line;
    }

    /// Passes on the requests that need not wait for a line.
    void serve_the_rest(Cycles now, std::span<const Request> requests, std::span<Cycles> waits) {
        std::ranges::fill(waits, 0);
        for (const Unsettled& unsettled : unsettled_) waits[unsettled.request] = unsettled.wait;
        passed_.clear();
        for (std::size_t i = 0; i < requests.size(); ++i)
            if (waits[i] == 0) passed_.push_back(requests[i]);
        if (passed_.empty()) return;
        passed_waits_.resize(passed_.size());
        on_chip_->serve(now, passed_, passed_waits_);
        auto next = passed_waits_.begin();
        for (Cycles& wait : waits)
            if (wait == 0) wait = *next++;
    }

    std::unique_ptr<Memory> on_chip_;
    LineStore& store_;
    MemoryCounts& counts_;
    Channel channel_;
    Cycles latency_;
    Cycles origin_;  ///< this run's cycle 0, on the store's clock
    std::vector<Lookahead> lookaheads_;
    std::vector<std::uint64_t> until_refill_;  ///< by core, the accesses after which its lookahead is due
    std::vector<bool> has_skipped_;            ///< by core, until its next access
    std::vector<Unsettled> unsettled_;
    std::vector<Request> passed_;
    std::vector<Cycles> passed_waits_;
};

}  // namespace

std::unique_ptr<Memory> make_offchip_memory(const Machine& machine, std::unique_ptr<Memory> on_chip,
                                            LineStore& store, MemoryCounts& counts) {
    return std::make_unique<OffchipMemory>(machine, std::move(on_chip), store, counts);
}

}  // namespace spansim
