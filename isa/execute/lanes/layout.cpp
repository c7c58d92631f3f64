#include "isa/execute/lanes/layout.hpp"

#include <algorithm>

#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/support/random.hpp"

namespace spansim {
namespace {

// Costs, in vector operations for a vector's worth of lanes.
constexpr double strided_cost = 12, gather_cost = 12, row_cost = 3, multiply_add_cost = 0.5, sparse_cost = 1.2;
/// A multiply-add in a matrix product that skips zeros, where each load of b serves only one row.
constexpr double skipping_cost = 0.85;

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
            if (next != axis && job.extent(next) > 1) layout.row_axes.push_back(next);
        }
        merge_axes();
        for (const auto row_axis : layout.row_axes) layout.rows *= job.extent(row_axis);

        layout.varies.resize(job.code.register_count);
        if (const auto reg = job.index_register(axis)) layout.varies[*reg] = true;
        while (spread_variation(job.code.statements)) {
        }
        layout.methods.resize(job.code.nests.size());
        vectors_ = static_cast<double>(divide_up(layout.columns, lane_multiple));
        layout.cost = static_cast<double>(layout.rows) * cost_of_row(job.code.statements);
    }

    WarpLayout layout;

private:
    std::int64_t stride(std::size_t access) const { return job_.stride(access, layout.column_axis); }

    bool scattered(std::size_t access) const {
        return std::ranges::any_of(job_.code.accesses[access].computed, [&](const ComputedSubscript& subscript) {
            return layout.varies[subscript.reg];
        });
    }

    bool varies(std::size_t access) const { return stride(access) != 0 || scattered(access); }

    void merge_axes() {
        const auto continues = [&](std::size_t axis) {
            for (std::size_t access = 0; access < job_.code.accesses.size(); ++access)
                if (job_.stride(access, axis) != __int128_t{stride(access)} * layout.columns) return false;
            return !job_.index_register(axis) && !job_.index_register(layout.column_axis);
        };
        for (auto& axes = layout.row_axes;;) {
            const auto next = std::ranges::find_if(axes, continues);
            if (next == axes.end()) return;
            layout.columns *= job_.extent(*next);
            axes.erase(next);
        }
    }

    /// True if it found more registers that vary.
    bool spread_variation(const std::vector<LaneStatement>& statements) {
        bool spread = false;
        for (const LaneStatement& statement : statements) {
            spread = spread_variation(statement.body) || spread;
            bool varying = statement.kind == LaneStatement::Kind::load && varies(statement.access);
            if (statement.kind == LaneStatement::Kind::compute)
                for (std::size_t at = 0; at < info(statement.opcode).operands.size(); ++at)
                    varying = varying || layout.varies[statement.operands[at]];
            if (varying && !layout.varies[statement.result]) layout.varies[statement.result] = spread = true;
        }
        return spread;
    }

    std::optional<NestMethod> method_for(const SimpleNest& nest) const {
        using Kind = NestMethod::Kind;
        std::vector<NestElement> elements = nest.factors;
        if (nest.target) elements.push_back(*nest.target);
        for (const NestElement& element : elements)
            if (scattered(element.access) || !has_short_offsets(element.access) ||
                (element.table && !has_short_offsets(*element.table)))
                return std::nullopt;
        std::optional<NestElement> a;
        NestElement b = nest.factors.back();
        if (nest.factors.size() == 2) a = nest.factors.front();
        if (a && (varies(a->access) || a->table) && !b.table) std::swap(*a, b);

        const auto if_possible = [&](Kind kind, bool possible) {
            return possible ? std::optional(NestMethod{kind, a, b}) : std::nullopt;
        };
        if (a && a->table) return std::nullopt;
        if (nest.target) return if_possible(Kind::update, can_update(nest, a, b));
        const bool consecutive_floats = !nest.integers && stride(b.access) == 1;
        if (a && varies(a->access))
            return if_possible(Kind::elementwise, consecutive_floats && stride(a->access) == 1 && !b.table);
        return b.table ? if_possible(Kind::gathered, consecutive_floats) : if_possible(Kind::matrix, true);
    }

    bool can_update(const SimpleNest& nest, const std::optional<NestElement>& a, const NestElement& b) const {
        constexpr std::int64_t most_packed_floats = 1 << 20;
        const auto moves_inside = [&](std::size_t access) {
            return std::ranges::any_of(nest.inner_loops, [&](const CountedLoop& loop) {
                return job_.code.accesses[access].affine.coefficient(loop.index) != 0;
            });
        };
        const std::int64_t b_rows = iterations_of(loops_moving(nest, job_.code.accesses[b.access].affine));
        return stride(nest.target->access) == 1 && !(nest.target->table && moves_inside(*nest.target->table)) &&
               !(a && (varies(a->access) || moves_inside(a->access))) &&
               !(nest.scale && layout.varies[*nest.scale]) && !b.table &&
               (stride(b.access) == 1 || b_rows <= most_packed_floats / std::max(layout.columns, lane_multiple));
    }

    /// Native code keeps offsets into an array in 32 bits.
    bool has_short_offsets(std::size_t access) const {
        return job_.elements(access) <= std::numeric_limits<std::int32_t>::max();
    }

    /// How many rows share the elements of an access.
    double sharing(std::size_t access) const {
        double rows = 1;
        for (const auto axis : layout.row_axes)
            if (job_.stride(access, axis) == 0) rows *= static_cast<double>(job_.extent(axis));
        return job_.code.accesses[access].offset ? 1 : rows;
    }

    /// Whether vector loads can find the zeros of a factor.
    bool lies_in_rows(std::size_t access, const SimpleNest& nest) const {
        return job_.code.accesses[access].affine.coefficient(nest.loops.back().index) == 1 ||
               std::ranges::any_of(layout.row_axes, [&](auto axis) { return job_.stride(access, axis) == 1; });
    }

    /// Also decides whether zeros are skipped.
    double cost_of_iteration(NestMethod& method, const SimpleNest& nest) const {
        const std::size_t b = method.b.access;
        const double density = method.a && !nest.integers ? densities_[method.a->access] : 1;
        const bool stays_packed = job_.batch.repetitions > 1 && !job_.array_of(b).scratch;
        const double fetching_b = vectors_ * (stride(b) == 1 ? 1 : stays_packed ? 2 : strided_cost) / sharing(b);
        switch (method.kind) {
            case NestMethod::Kind::elementwise: return vectors_ * sparse_cost + 0.2;
            case NestMethod::Kind::update:
                return static_cast<double>(iterations_of(nest.inner_loops)) *
                       (vectors_ * sparse_cost + fetching_b + 1);
            case NestMethod::Kind::gathered:
                method.skips_zeros = density < 0.8;
                return vectors_ * sparse_cost * density + row_cost / sharing(*method.b.table);
            case NestMethod::Kind::matrix: break;
        }
        const double dense = vectors_ * multiply_add_cost + (nest.integers ? 0.5 : 0.2);
        const double sparse = vectors_ * (skipping_cost * density + 1 / sharing(b)) +
                              (method.a && lies_in_rows(method.a->access, nest) ? 0.5 : 2);
        method.skips_zeros = method.a && !nest.integers && sparse < dense;
        return std::min(dense, sparse) + fetching_b;
    }

    double cost_of_row(const std::vector<LaneStatement>& statements) {
        double cost = 0;
        for (const LaneStatement& statement : statements) {
            if (statement.kind == LaneStatement::Kind::compute) {
                cost += statement.uniform ? 0 : vectors_;
            } else if (statement.kind != LaneStatement::Kind::loop) {
                const bool strided = stride(statement.access) != 0 && stride(statement.access) != 1;
                const double lanes = static_cast<double>(layout.columns) / lane_multiple;
                cost += row_cost + (scattered(statement.access) ? lanes * gather_cost
                                    : strided                   ? lanes * strided_cost
                                                                : vectors_);
            } else if (auto method = statement.nest ? method_for(job_.code.nests[*statement.nest]) : std::nullopt) {
                const SimpleNest& nest = job_.code.nests[*statement.nest];
                cost += static_cast<double>(nest.depth) * cost_of_iteration(*method, nest);
                layout.methods[*statement.nest] = method;
            } else {
                cost += static_cast<double>(statement.loop.trips) * cost_of_row(statement.body);
            }
        }
        return cost;
    }

    const LaneJob& job_;
    std::span<const double> densities_;
    double vectors_ = 0;
};

/// Warps of plain statements keep all registers in the L1 cache. Those of a matrix product are larger, so as to use
/// each part of b often. Those that update arrays have few rows, since each row keeps its own part of the target in
/// cache.
void size_warps(const LaneJob& job, int threads, WarpLayout& layout) {
    using Kind = NestMethod::Kind;
    const auto find = [&](Kind kind) -> const NestMethod* {
        const auto found =
            std::ranges::find_if(layout.methods, [&](auto& method) { return method && method->kind == kind; });
        return found == layout.methods.end() ? nullptr : &**found;
    };
    const NestMethod *matrix = find(Kind::matrix), *gathered = find(Kind::gathered);
    const bool multiplies = matrix != nullptr || gathered != nullptr;
    const std::int64_t registers = job.code.register_count + 1;
    const std::int64_t lanes = multiplies ? std::clamp<std::int64_t>((1 << 19) / registers, 4096, 1 << 16)
                                          : std::clamp<std::int64_t>(8192 / registers, 512, 4096);
    const std::int64_t column_multiple = multiplies ? 4 * lane_multiple : lane_multiple;
    const std::int64_t most_columns =
        multiplies
            ? std::clamp<std::int64_t>(lanes / std::min<std::int64_t>(layout.rows, 96), column_multiple, 1024)
            : lanes;
    std::int64_t wanted = threads > 1 && worth_sharing(layout) ? threads : 1;

    // Threads that split the columns each read only their own part of b.
    std::int64_t column_warps = divide_up(layout.columns, most_columns);
    if (layout.rows < wanted ||
        (multiplies && layout.rows < layout.columns && layout.columns >= wanted * column_multiple))
        column_warps = divide_up(column_warps, wanted) * wanted;
    const auto even_share = divide_up(layout.columns, column_warps);
    const std::int64_t multiple =
        even_share < 4 * column_multiple && even_share > column_multiple ? lane_multiple : column_multiple;
    layout.warp_columns = std::min(divide_up(even_share, multiple) * multiple,
                                   divide_up(layout.columns, lane_multiple) * lane_multiple);
    if (layout.column_warps() % wanted == 0) wanted = 1;

    const std::int64_t row_limit = gathered != nullptr                                  ? 1024
                                   : matrix == nullptr && find(Kind::update) != nullptr ? 10
                                                                                        : 192;
    const auto most_rows = std::clamp<std::int64_t>(lanes / layout.warp_columns, 1, row_limit);
    layout.warp_rows = divide_up(layout.rows, divide_up(divide_up(layout.rows, most_rows), wanted) * wanted);
    if (!multiplies) return;
    if (layout.warp_rows > 24)
        layout.warp_rows = std::min(layout.rows, divide_up<std::int64_t>(layout.warp_rows, 6) * 6);
    // Rows that share b, or the table that leads to it, go next to each other.
    const std::size_t shared = matrix != nullptr ? matrix->b.access : *gathered->b.table;
    std::stable_partition(layout.row_axes.begin(), layout.row_axes.end(),
                          [&](std::size_t axis) { return job.stride(shared, axis) != 0; });
    for (auto& method : layout.methods)
        if (method && method->kind == Kind::matrix)
            method->checks_b_in_parts =
                layout.row_warps() == 1 && job.stride(method->b.access, layout.column_axis) == 1;
}

}  // namespace

bool worth_sharing(const WarpLayout& layout) { return layout.cost > 20'000; }

WarpLayout choose_layout(const LaneJob& job, int threads) {
    std::vector<double> densities(job.code.accesses.size(), 1);
    for (const SimpleNest& nest : job.code.nests)
        for (const NestElement& factor : nest.factors)
            if (nest.factors.size() == 2 && !nest.integers) densities[factor.access] = density(job, factor.access);

    WarpLayout best = Candidate(job, densities, 0).layout;
    for (std::size_t axis = 1; axis < job.axis_count(); ++axis) {
        if (job.extent(axis) == 1) continue;
        if (WarpLayout layout = Candidate(job, densities, axis).layout; layout.cost <= best.cost)
            best = std::move(layout);
    }
    size_warps(job, threads, best);
    return best;
}

}  // namespace spansim
