#include "isa/execute/lanes/lane_interpreter.hpp"

#include <algorithm>
#include <atomic>

#include "isa/execute/lanes/warp_runner.hpp"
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
    State(KernelCode kernel, std::span<const ArrayInfo> arrays)
        : code(std::move(kernel), arrays), finite(code.accesses.size()) {}

    /// Zero times infinity is not zero.
    void keep_zeros_unless_finite(const LaneJob& job, WarpLayout& layout) {
        for (std::size_t access = 0; access < finite.size(); ++access)
            if (!job.batch.follows_another || job.array_of(access).scratch) finite[access].reset();
        for (auto& method : layout.methods) {
            if (!method || !method->skips_zeros || method->checks_b_in_parts) continue;
            auto& known = finite[method->b.access];
            if (!known) known = all_finite(job.data<Word>(method->b.access), job.elements(method->b.access));
            method->skips_zeros = *known;
        }
    }

    LaneCode code;
    std::vector<std::optional<bool>> finite;  ///< by access, of its whole array
    std::vector<NestRunner> nest_runners;     ///< one for each worker
};

LaneInterpreter::LaneInterpreter(KernelCode kernel, std::span<const ArrayInfo> arrays)
    : state_(std::make_unique<State>(std::move(kernel), arrays)) {}

LaneInterpreter::~LaneInterpreter() = default;

bool LaneInterpreter::run(std::span<const ArrayInfo> arrays, std::span<std::byte* const> memory,
                          const Batch& batch) {
    if (std::ranges::count(state_->code.extents, 0) > 0) return true;
    const LaneJob job{state_->code, arrays, memory, batch};
    const int threads = host_threads();
    WarpLayout layout = choose_layout(job, threads);
    state_->keep_zeros_unless_finite(job, layout);

    const std::int64_t warps = layout.row_warps() * layout.column_warps();
    auto& nest_runners = state_->nest_runners;
    nest_runners.resize(std::max<std::size_t>(nest_runners.size(), threads));
    for (NestRunner& nests : nest_runners) nests.begin(job, layout);

    std::atomic<bool> in_range = true;
    share_out(warps, worth_sharing(layout) ? 1 : warps, [&](auto worker, std::int64_t warp, std::int64_t end) {
        WarpRunner runner(job, layout, nest_runners[worker]);
        for (; in_range && warp < end; ++warp)
            if (!runner.run(warp)) in_range = false;
    });
    for (NestRunner& nests : nest_runners) nests.end();
    return in_range;
}

}  // namespace spansim
