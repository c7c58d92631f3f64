#include "workloads/nn/tensor.hpp"

#include <algorithm>
#include <numeric>

#include "isa/support/random.hpp"
#include "tests/support/support.hpp"

namespace spansim::nn {
namespace {

/// The elements of the buffer that a view names, in row-major order.
std::vector<std::int32_t> elements_of(const Tensor& view) {
    std::vector<std::int32_t> elements;
    for (std::int64_t number = 0; number < view.size(); ++number) {
        std::int64_t element = view.start, rest = number;
        for (std::size_t axis = view.rank(); axis-- > 0; rest /= view.shape[axis])
            element += rest % view.shape[axis] * view.strides[axis];
        elements.push_back(static_cast<std::int32_t>(element));
    }
    return elements;
}

constexpr std::int64_t buffer_size = 6 * 36 * 40;

Tensor random_view(Random& random) {
    Tensor view{0, ElementType::int32, {6, 36, 40}, {36 * 40, 40, 1}};
    for (auto changes = random.between(0, 3); changes > 0; --changes) {
        const std::size_t axis = random.below(view.rank());
        const std::int64_t extent = view.shape[axis];
        Axes order = first_axes(view.rank());
        std::swap(order[axis], order[random.below(view.rank())]);
        const std::array choices{view.permuted(order), view.sliced(axis, extent / 3, extent - extent / 3),
                                 view.sliced(axis, extent - 1, (extent + 1) / 2, -2),
                                 view.with_axis(axis, random.between(1, 2))};
        view = choices[random.below(choices.size())];
    }
    return view;
}

TEST_CASE("nn: a view under another shape names the same elements, and splitting an axis always gives one") {
    Random random(1);
    int joined = 0;
    for (int trial = 0; trial < 200; ++trial) {
        const Tensor view = random_view(random);
        const std::size_t axis = random.below(view.rank() - 1);
        Shape split = view.shape, merged = view.shape;
        const std::int64_t factor = std::gcd(split[axis], random.between(1, 6));
        split[axis] /= factor;
        split.insert(split.begin() + axis, factor);
        CHECK(elements_of(view.reshaped(split)) == elements_of(view));

        merged[axis + 1] *= merged[axis];
        merged.erase(merged.begin() + axis);
        if (const auto other = view.viewed_as(merged)) {
            ++joined;
            CHECK(elements_of(*other) == elements_of(view));
        }
    }
    CHECK(joined > 50);
    CHECK(joined < 200);
}

TEST_CASE("nn: the host copies any view in row-major order") {
    std::vector<std::int32_t> buffer(buffer_size);
    std::iota(buffer.begin(), buffer.end(), 0);
    Random random(2);
    for (int trial = 0; trial < 200; ++trial) {
        const Tensor view = random_view(random);
        std::vector<std::int32_t> copy(view.size());
        copy_elements(reinterpret_cast<const std::byte*>(buffer.data()), view,
                      reinterpret_cast<std::byte*>(copy.data()));
        CHECK(copy == elements_of(view));
    }
}

}  // namespace
}  // namespace spansim::nn
