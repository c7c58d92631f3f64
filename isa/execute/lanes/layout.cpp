#include "isa/execute/lanes/layout.hpp"

#include <algorithm>

#include "isa/execute/lanes/simd.hpp"
#include "isa/support/random.hpp"

namespace spansim {
namespace {

// Costs, in vector operations for a vector's worth of lanes.
constexpr double strided_cost = 12, gather_cost = 12, row_cost = 3, multiply_add_cost = 0.5, sparse_cost = 1.2;

/// The share of an array's elements that are not zero, from a sample.
double density(const LaneJob& job, std::size_t access) {
    constexpr int samples = 128;
    Random random(access);
    int found = 0;
    for (int sample = 0; sample < samples; ++sample)
        found += job.data<float>(access)[random.below(job.elements(access))] != 0 ? 1 : 0;
    return static_cast<double>(found) / samples;
}

/// The layout whose columns run along one given axis, and its cost.
class Candidate {
public:
    Candidate(const LaneJob& job, std::span<const double> densities, std::size_t axis)
        : job_(job), densities_(densities) {
        layout.column_axis = axis;
        layout.columns = job.extent(axis);
        for (std::size_t other = 0; other < job.axis_count(); ++other) {
            // The batch is the slowest axis in memory.
            const std::size_t next = (other + job.axis_count() - 1) % job.axis_count();
            if (next != axis) layout.row_axes.push_back(next);
        }
        merge_axes();
        for (const auto row_axis : layout.row_axes) layout.rows *= job.extent(row_axis);

        layout.varies.resize(job.code.slot_count);
        if (const auto slot = job.index_slot(axis)) layout.varies[*slot] = true;
        while (spread_variation(job.code.steps)) {
        }
        layout.products.resize(job.code.contractions.size());
        vectors_ = static_cast<double>(divide_up(layout.columns, lane_multiple));
        layout.cost = static_cast<double>(layout.rows) * cost_of_row(job.code.steps);
    }

    TileLayout layout;

private:
    std::int64_t stride(std::size_t access) const { return job_.stride(access, layout.column_axis); }

    bool scattered(std::size_t access) const {
        const auto& offset = job_.code.accesses[access].offset;
        return offset && layout.varies[*offset];
    }

    bool varies(std::size_t access) const { return stride(access) != 0 || scattered(access); }

    void merge_axes() {
        const auto continues = [&](std::size_t axis) {
            for (std::size_t access = 0; access < job_.code.accesses.size(); ++access)
                if (job_.stride(access, axis) != __int128_t{stride(access)} * layout.columns) return false;
            return !job_.index_slot(axis) && !job_.index_slot(layout.column_axis);
        };
        for (auto& axes = layout.row_axes;;) {
            const auto next = std::ranges::find_if(axes, continues);
            if (next == axes.end()) return;
            layout.columns *= job_.extent(*next);
            axes.erase(next);
        }
    }

    /// True if it found more slots that vary.
    bool spread_variation(const std::vector<LaneStep>& steps) {
        bool spread = false;
        for (const LaneStep& step : steps) {
            spread = spread_variation(step.body) || spread;
            bool varying = step.kind == LaneStep::Kind::load && varies(step.access);
            if (step.kind == LaneStep::Kind::compute)
                for (std::size_t at = 0; at < info(step.opcode).operands.size(); ++at)
                    varying = varying || layout.varies[step.operands[at]];
            if (varying && !layout.varies[step.result]) layout.varies[step.result] = spread = true;
        }
        return spread;
    }

    std::optional<Product> product_for(const Contraction& contraction) const {
        for (const auto factor : contraction.factors)
            if (scattered(factor) || job_.elements(factor) > std::numeric_limits<std::int32_t>::max())
                return std::nullopt;
        const auto first = contraction.factors.front(), second = contraction.factors.back();
        if (contraction.factors.size() == 1) return Product{std::nullopt, first};
        if (varies(first) && varies(second)) return std::nullopt;
        return varies(first) ? Product{second, first} : Product{first, second};
    }

    double cost_of_product(Product& product, const Contraction& contraction) const {
        double sharing_b = 1;
        for (const auto axis : layout.row_axes)
            if (job_.stride(product.b, axis) == 0) sharing_b *= static_cast<double>(job_.extent(axis));
        if (job_.code.accesses[product.b].offset) sharing_b = 1;
        const bool stays_packed = job_.batch.repetitions > 1 && !job_.array_of(product.b).scratch;
        const double fetching_b = (stride(product.b) == 1 ? 1 : stays_packed ? 2 : strided_cost) / sharing_b;

        const double dense = vectors_ * multiply_add_cost + 0.2;
        const double sparse =
            product.a ? vectors_ * (sparse_cost * densities_[*product.a] + 1 / sharing_b) + 0.5 : dense;
        product.skips_zeros = sparse < dense;
        return static_cast<double>(contraction.depth) * (std::min(dense, sparse) + vectors_ * fetching_b);
    }

    double cost_of_row(const std::vector<LaneStep>& steps) {
        double cost = 0;
        for (const LaneStep& step : steps) {
            if (step.kind == LaneStep::Kind::compute) {
                cost += vectors_;
            } else if (step.kind != LaneStep::Kind::loop) {
                const bool strided = stride(step.access) != 0 && stride(step.access) != 1;
                const double lanes = static_cast<double>(layout.columns) / lane_multiple;
                cost += row_cost + (scattered(step.access) ? lanes * gather_cost
                                    : strided              ? lanes * strided_cost
                                                           : vectors_);
            } else if (auto product = step.contraction ? product_for(job_.code.contractions[*step.contraction])
                                                       : std::nullopt) {
                cost += cost_of_product(*product, job_.code.contractions[*step.contraction]);
                layout.products[*step.contraction] = product;
            } else {
                cost += static_cast<double>(step.loop.trips) * cost_of_row(step.body);
            }
        }
        return cost;
    }

    const LaneJob& job_;
    std::span<const double> densities_;
    double vectors_ = 0;
};

/// Tiles of plain steps keep all slots in the L1 cache. A product's are larger, so as to use each part of b often.
void size_tiles(const LaneJob& job, int threads, TileLayout& layout) {
    const auto product = std::ranges::find_if(layout.products, [](const auto& entry) { return entry.has_value(); });
    const bool multiplies = product != layout.products.end();
    const std::int64_t slots = job.code.slot_count + 1;
    const std::int64_t lanes = multiplies ? std::clamp<std::int64_t>((1 << 19) / slots, 1024, 1 << 16)
                                          : std::clamp<std::int64_t>(8192 / slots, 256, 4096);
    const std::int64_t column_multiple = multiplies ? 4 * lane_multiple : lane_multiple;
    const std::int64_t wanted = threads > 1 && worth_sharing(layout) ? threads : 1;

    std::int64_t column_tiles = divide_up(layout.columns, multiplies ? std::int64_t{1024} : lanes);
    if (layout.rows < wanted) column_tiles = divide_up(column_tiles, wanted) * wanted;
    const auto even_share = divide_up(layout.columns, column_tiles);
    layout.tile_columns = std::min(divide_up(even_share, column_multiple) * column_multiple,
                                   divide_up(layout.columns, lane_multiple) * lane_multiple);

    const auto most_rows = std::clamp<std::int64_t>(lanes / layout.tile_columns, 1, 192);
    layout.tile_rows = divide_up(layout.rows, divide_up(divide_up(layout.rows, most_rows), wanted) * wanted);
    if (multiplies) {
        if (layout.tile_rows > 24)
            layout.tile_rows = std::min(layout.rows, divide_up<std::int64_t>(layout.tile_rows, 6) * 6);
        std::stable_partition(layout.row_axes.begin(), layout.row_axes.end(),
                              [&](std::size_t axis) { return job.stride((*product)->b, axis) != 0; });
    }
}

}  // namespace

bool worth_sharing(const TileLayout& layout) { return layout.cost > 20'000; }

TileLayout choose_layout(const LaneJob& job, int threads) {
    std::vector<double> densities(job.code.accesses.size(), 1);
    for (const Contraction& contraction : job.code.contractions)
        for (const auto factor : contraction.factors)
            if (contraction.factors.size() == 2) densities[factor] = density(job, factor);

    TileLayout best = Candidate(job, densities, 0).layout;
    for (std::size_t axis = 1; axis < job.axis_count(); ++axis) {
        if (job.extent(axis) == 1) continue;
        if (TileLayout layout = Candidate(job, densities, axis).layout; layout.cost <= best.cost)
            best = std::move(layout);
    }
    size_tiles(job, threads, best);
    return best;
}

}  // namespace spansim
