#include <algorithm>

#include "sim/memory/divisor.hpp"
#include "sim/memory/memory.hpp"

namespace spansim {
namespace {

/// Splits a vector access into a piece for each stretch of memory.interleave bytes that it touches. Pieces are
/// granted one by one, and the access with its last. Pieces for the same bank ask in turn.
class VectorPort final : public Memory {
public:
    VectorPort(const Machine& machine, std::unique_ptr<Memory> banks)
        : banks_(std::move(banks)),
          interleave_(machine.memory.interleave),
          bank_count_(machine.memory.banks),
          granted_(machine.cores) {}

    void serve(Cycles now, std::span<const Request> requests, std::span<Cycles> waits) override {
        if (std::ranges::all_of(requests, [&](const Request& request) { return count_pieces(request) == 1; }))
            return banks_->serve(now, requests, waits);

        pieces_.clear();
        bits_.clear();
        for (const Request& request : requests) split(request);
        piece_waits_.resize(pieces_.size());
        banks_->serve(now, pieces_, piece_waits_);
        for (std::size_t i = 0; i < pieces_.size(); ++i)
            granted_[pieces_[i].core] |= piece_waits_[i] == 0 ? bits_[i] : 0;
        for (std::size_t i = 0; i < requests.size(); ++i) {
            const bool is_whole = pieces_left(requests[i]) == 0;
            waits[i] = is_whole ? 0 : 1;
            if (is_whole) granted_[requests[i].core] = 0;
        }
    }

    std::optional<MemoryState> state() const override {
        std::optional<MemoryState> state = banks_->state();
        if (state) state->words.insert(state->words.end(), granted_.begin(), granted_.end());
        return state;
    }

private:
    /// A bit for each piece. The widest vector has 33.
    using PieceSet = std::uint64_t;

    std::uint64_t count_pieces(const Request& request) const {
        return interleave_.quotient(request.last_address()) - interleave_.quotient(request.address) + 1;
    }
    PieceSet pieces_left(const Request& request) const {
        return ((PieceSet{1} << count_pieces(request)) - 1) & ~granted_[request.core];
    }

    void split(const Request& request) {
        PieceSet asking = pieces_left(request);
        if (bank_count_ < count_pieces(request)) asking &= ~(asking << bank_count_);
        const std::uint64_t first_stretch = interleave_.quotient(request.address);
        for (; asking != 0; asking &= asking - 1) {
            Request& piece = pieces_.emplace_back(request);
            piece.address =
                std::max(request.address, (first_stretch + std::countr_zero(asking)) * interleave_.value());
            bits_.push_back(asking & ~(asking - 1));
        }
    }

    std::unique_ptr<Memory> banks_;
    Divisor interleave_;
    std::uint64_t bank_count_;
    std::vector<PieceSet> granted_;  ///< by core, of its present access
    std::vector<Request> pieces_;
    std::vector<PieceSet> bits_;  ///< by piece
    std::vector<Cycles> piece_waits_;
};

}  // namespace

std::unique_ptr<Memory> make_vector_port(const Machine& machine, std::unique_ptr<Memory> banks) {
    return std::make_unique<VectorPort>(machine, std::move(banks));
}

bool conflicts_with_itself(const Machine& machine) {
    const MemorySettings& memory = machine.memory;
    return memory.banks != 0 && machine.core.simd != 0 &&
           divide_up(machine.core.simd - 1, memory.interleave) + 1 > memory.banks;
}

}  // namespace spansim
