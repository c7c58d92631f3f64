#include "isa/execute/lanes/static_interpreter.hpp"

#include <algorithm>
#include <atomic>

#include "isa/execute/lanes/static_warp.hpp"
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

struct StaticInterpreter::State {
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
    std::vector<NativeNests> native_nests;    ///< one for each worker
};

StaticInterpreter::StaticInterpreter(KernelCode kernel, std::span<const ArrayInfo> arrays)
    : state_(std::make_unique<State>(std::move(kernel), arrays)) {}

StaticInterpreter::~StaticInterpreter() = default;

bool StaticInterpreter::execute(std::span<const ArrayInfo> arrays, std::span<std::byte* const> memory,
                                const Batch& batch) {
    if (std::ranges::count(state_->code.extents, 0) > 0) return true;
    const LaneJob job{state_->code, arrays, memory, batch};
    const int threads = host_threads();
    WarpLayout layout = choose_layout(job, threads);
    state_->keep_zeros_unless_finite(job, layout);

    const std::int64_t count = layout.row_warps() * layout.column_warps();
    auto& native_nests = state_->native_nests;
    native_nests.resize(std::max<std::size_t>(native_nests.size(), threads));
    for (NativeNests& nests : native_nests) nests.begin(job, layout);

    std::atomic<bool> in_range = true;
    share_out(count, worth_sharing(layout) ? 1 : count, [&](auto worker, std::int64_t warp, std::int64_t end) {
        StaticWarp warps(job, layout, native_nests[worker]);
        for (; in_range && warp < end; ++warp)
            if (!warps.execute(warp)) in_range = false;
    });
    for (NativeNests& nests : native_nests) nests.end();
    return in_range;
}

}  // namespace spansim
