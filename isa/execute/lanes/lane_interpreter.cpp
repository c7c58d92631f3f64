#include "isa/execute/lanes/lane_interpreter.hpp"

#include <algorithm>
#include <atomic>

#include "isa/execute/lanes/tile.hpp"
#include "isa/support/parallel.hpp"

namespace spansim {
namespace {

bool all_finite(const Word* floats, std::int64_t count) {
    constexpr Word exponent_bits = 0x7f800000;
    std::atomic<bool> finite = true;
    share_out(count, 1 << 16, [&](auto, std::int64_t first, std::int64_t end) {
        if (chosen_simd()->any_matches(floats + first, end - first, exponent_bits, exponent_bits)) finite = false;
    });
    return finite;
}

}  // namespace

struct LaneInterpreter::State {
    explicit State(KernelCode kernel) : code(std::move(kernel)), finite(code.accesses.size()) {}

    /// Zero times infinity is not zero.
    void keep_zeros_unless_finite(const LaneJob& job, TileLayout& layout) {
        for (std::size_t access = 0; access < finite.size(); ++access)
            if (!job.batch.follows_another || job.array_of(access).scratch) finite[access].reset();
        for (auto& product : layout.products) {
            if (!product || !product->skips_zeros) continue;
            auto& known = finite[product->b];
            if (!known) known = all_finite(job.data<Word>(product->b), job.elements(product->b));
            product->skips_zeros = *known;
        }
    }

    LaneCode code;
    std::vector<std::optional<bool>> finite;  ///< by access, of its whole array
    std::vector<Multiplier> multipliers;      ///< one for each worker
};

LaneInterpreter::LaneInterpreter(KernelCode kernel) : state_(std::make_unique<State>(std::move(kernel))) {}

LaneInterpreter::~LaneInterpreter() = default;

bool LaneInterpreter::run(std::span<const ArrayInfo> arrays, std::span<std::byte* const> memory,
                          const Batch& batch) {
    if (std::ranges::count(state_->code.extents, 0) > 0) return true;
    const LaneJob job{state_->code, arrays, memory, batch};
    const int threads = host_threads();
    TileLayout layout = choose_layout(job, threads);
    state_->keep_zeros_unless_finite(job, layout);

    const std::int64_t tiles = layout.row_tiles() * layout.column_tiles();
    auto& multipliers = state_->multipliers;
    multipliers.resize(std::max<std::size_t>(multipliers.size(), threads));
    for (Multiplier& multiplier : multipliers) multiplier.begin(job, layout);

    std::atomic<bool> in_range = true;
    share_out(tiles, worth_sharing(layout) ? 1 : tiles, [&](auto worker, std::int64_t tile, std::int64_t end) {
        TileRunner runner(job, layout, multipliers[worker]);
        for (; in_range && tile < end; ++tile)
            if (!runner.run(tile)) in_range = false;
    });
    return in_range;
}

}  // namespace spansim
