// Turns a value into a kernel: an instance for each element of the result, and a loop for each axis that is folded.

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "workloads/nn/value.hpp"

namespace spansim::nn {
namespace {

/// No fewer than the different elements of a view, and exact unless it has both gaps and overlaps.
std::int64_t distinct_elements(const Tensor& view) {
    std::int64_t points = 1, span = 1;
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
        if (view.strides[axis] != 0) points *= view.shape[axis];
        span += std::abs(view.strides[axis]) * (view.shape[axis] - 1);
    }
    return std::min(points, span);
}

class LoopNest {
public:
    LoopNest(const Net& net, const Tensor& into, const Value& value) : net_(net), value_(value) {
        std::vector<const Term*> loaded;
        collect(value, loaded);
        const Shape space = reduction_ != nullptr ? reduction_->operands.front().shape : into.shape;
        kept_ = reduction_ != nullptr ? reduction_->kept : space.size();
        const Shape kept(space.begin(), space.begin() + kept_);
        const auto add_view = [&](Tensor view) {
            while (view.rank() < space.size()) view = view.with_axis(view.rank(), space[view.rank()]);
            views_.push_back(std::move(view));
            return views_.size() - 1;
        };
        add_view(into.reshaped(kept));
        if (reduction_ != nullptr) {
            std::ranges::for_each(reduction_->operands, add_view);
            if (reduction_->start) start_ = add_view(reduction_->start->broadcast(kept));
            if (reduction_->bias) bias_ = add_view(reduction_->bias->broadcast(kept));
        }
        for (const Term* term : loaded)
            view_of_[term] = add_view(term->stored->broadcast(into.shape).reshaped(kept));
        if (!as_written() && !net.options.rows_are_instances) simplify();
        const bool blocks = is_product() && net.options.tile.columns > 1;
        instance_axes_ = net.options.rows_are_instances && !blocks ? std::min<std::size_t>(kept_, 1) : kept_;
    }

    KernelCode kernel() const {
        return Kernel::record(extents(), [&](Kernel& k, std::span<const Index> instance) {
            std::vector<Index> at(instance.begin(), instance.end());
            at.resize(shape().size(), 0);
            loops(k, at, instance_axes_, kept_, [&] {
                std::map<const Term*, Scalar> known;
                outer(0).store(std::span(at).first(kept_), compute(k, at, value_, known));
            });
        });
    }

    /// A product's block has its columns along the last axis, and its rows along another on which a factor does not
    /// depend. With no such second axis it is a matrix times a vector, and has rows only.
    Shape tile() const {
        if (!is_product()) return net_.strip_tile(extents());
        Axes axes = first_axes(instance_axes_);
        std::erase_if(axes, [&](std::size_t axis) { return shape()[axis] == 1; });
        Shape tile(instance_axes_, 1);
        if (axes.empty()) return tile;
        const std::size_t last = axes.back();
        std::optional<std::size_t> rows;
        const auto length = [&](std::size_t axis) { return std::min(shape()[axis], net_.options.tile.rows); };
        for (const std::size_t axis : axes) {
            const auto is_shared = [&](std::size_t factor) {
                return views_[factor].strides[axis] == 0 && views_[factor].strides[last] != 0;
            };
            if ((is_shared(1) || is_shared(2)) && (!rows || length(axis) >= length(*rows))) rows = axis;
        }
        tile[last] = net_.options.tile.columns;
        tile[rows.value_or(last)] = net_.options.tile.rows;
        return tile;
    }

private:
    /// In columns. The narrowest block of floats is one line of 64 bytes.
    static constexpr std::int64_t narrowest_block = 16, widest_block = 64;

    const Shape& shape() const { return views_[0].shape; }
    Shape extents() const { return {shape().begin(), shape().begin() + instance_axes_}; }
    bool as_written() const { return reduction_ != nullptr && reduction_->as_written; }
    bool is_product() const {
        return reduction_ != nullptr && reduction_->operands.size() == 2 && kept_ < shape().size();
    }

    /// A view along the kept axes alone, for use outside the loops of the others, which may be empty.
    Tensor outer(std::size_t view) const { return views_[view].permuted(first_axes(kept_)); }
    Scalar load_outer(std::size_t view, std::span<const Index> at) const {
        return outer(view).load(at.first(kept_));
    }

    void collect(const Value& value, std::vector<const Term*>& loaded) {
        if (!view_of_.try_emplace(value.get()).second) return;
        if (value->stored) return loaded.push_back(value.get());
        if (value->reduction) reduction_ = &*value->reduction;
        for (const Value& operand : value->operands) collect(operand, loaded);
    }

    /// Consecutive instances store consecutive elements, and there are as few axes as the strides allow.
    void simplify() {
        Axes order = outer(0).memory_order();
        while (order.size() < shape().size()) order.push_back(order.size());
        for (Tensor& view : views_) view = view.permuted(order);
        merge_axes(views_, kept_, shape().size());
        if (outer(0).size() > 1) kept_ = merge_axes(views_, 0, kept_);
        if (is_product() && kept_ > 1) block_columns();
    }

    /// Row by row, a product reads the factor that gives its columns again for each row. If that is the larger
    /// factor, the instances finish one block of columns after another instead, so that only the smaller one must
    /// stay on the chip.
    void block_columns() {
        const std::size_t last = kept_ - 1;
        const bool is_first = views_[1].strides[last] != 0;
        const Tensor &columns = views_[is_first ? 1 : 2], &rows = views_[is_first ? 2 : 1];
        const std::int64_t width = std::gcd(shape()[last], widest_block);
        const auto is_read_again = [&](std::size_t axis) { return columns.strides[axis] == 0; };
        if (rows.strides[last] != 0 || width < narrowest_block || width == shape()[last] ||
            std::ranges::none_of(first_axes(last), is_read_again) ||
            distinct_elements(columns) <= distinct_elements(rows))
            return;
        for (Tensor& view : views_)
            view = view.sliced(last, 0, width).with_axis(0, view.shape[last] / width, view.strides[last] * width);
        ++kept_;
    }

    /// Loops along the axes from `first` up to `end`. Among several, one of a single trip is no loop.
    void loops(Kernel& k, std::vector<Index>& at, std::size_t first, std::size_t end,
               const std::function<void()>& body) const {
        const std::function<void(std::size_t)> nest = [&](std::size_t axis) {
            if (axis == end) return body();
            if (shape()[axis] == 1 && end - first > 1) return nest(axis + 1);
            k.loop(shape()[axis], [&](At index) {
                at[axis] = index;
                nest(axis + 1);
            });
            at[axis] = 0;
        };
        nest(first);
    }

    Scalar compute(Kernel& k, std::vector<Index>& at, const Value& value,
                   std::map<const Term*, Scalar>& known) const {
        if (const auto found = known.find(value.get()); found != known.end()) return found->second;
        const auto scalar = [&] {
            if (value->stored) return load_outer(view_of_.at(value.get()), at);
            if (value->reduction)
                return value->type == ElementType::float32 ? fold<float>(k, at) : fold<std::int32_t>(k, at);
            Operands operands;
            for (const Value& operand : value->operands) operands.scalars.push_back(compute(k, at, operand, known));
            return value->formula.value(operands);
        };
        return known.emplace(value.get(), scalar()).first->second;
    }

    template <class T>
    Scalar fold(Kernel& k, std::vector<Index>& at) const {
        using Limits = std::numeric_limits<T>;
        const auto as_t = [](const Scalar& scalar) { return Expression<T>(scalar.real().release()); };
        const auto term = [&] {
            Operands x;
            for (std::size_t i = 1; i <= reduction_->operands.size(); ++i) x.scalars.push_back(views_[i].load(at));
            return as_t(reduction_->term ? reduction_->term(x)
                                         : (x.scalars.size() == 2 ? times : identity).value(x));
        };
        const auto with_bias = [&](Expression<T> total) -> Scalar {
            if (!bias_) return total;
            return std::move(total) + as_t(load_outer(*bias_, at));
        };
        const Fold kind = reduction_->fold;
        if (kept_ == shape().size() && kind == Fold::sum && !as_written())
            return with_bias(start_ ? as_t(load_outer(*start_, at)) + term() : term());

        const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
        const T lowest = Limits::has_infinity ? -highest : Limits::min();
        Variable<T> total = start_ ? as_t(load_outer(*start_, at))
                                   : Expression<T>(kind == Fold::sum   ? 0
                                                   : kind == Fold::max ? lowest
                                                                       : highest);
        // An empty operand has no array to load from.
        if (size_of(shape()) == 0) return with_bias(total);
        loops(k, at, kept_, shape().size(), [&] {
            total = kind == Fold::sum   ? total + term()
                    : kind == Fold::max ? max(total, term())
                                        : min(total, term());
        });
        return with_bias(total);
    }

    const Net& net_;
    const Value& value_;
    const Reduction* reduction_ = nullptr;
    /// All over the same axes: the result, the reduction's operands, and then whatever else is loaded.
    std::vector<Tensor> views_;
    std::map<const Term*, std::size_t> view_of_;
    std::optional<std::size_t> start_, bias_;
    std::size_t kept_ = 0, instance_axes_ = 0;
};

}  // namespace

void write(Net& net, const Tensor& into, const Value& value) {
    if (into.size() == 0) return;
    const LoopNest nest(net, into, value);
    net.add(value->label, nest.kernel(), nest.tile());
}

}  // namespace spansim::nn
