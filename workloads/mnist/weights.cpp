#include "workloads/mnist/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim::mnist {

static_assert(std::endian::native == std::endian::little,
              "weights files are read and written as they lie in memory");

std::vector<float> read_weights(const std::string& path) {
    const std::string bytes = read_file(path, 256 * mebibyte);
    if (bytes.size() != weight_count * sizeof(float))
        throw InputError(
            fmt::format("{}: found {} bytes, expected {}: the {} binary floats of a 784-1000-10 net; it is {}",
                        path, with_commas(bytes.size()), with_commas(weight_count * sizeof(float)),
                        with_commas(weight_count), file_start(bytes)));
    std::vector<float> weights(weight_count);
    std::memcpy(weights.data(), bytes.data(), bytes.size());
    if (const auto bad = std::ranges::find_if(weights, [](float weight) { return !std::isfinite(weight); });
        bad != weights.end())
        throw InputError(fmt::format("{}: found {} as weight {} (from 1), expected a finite number", path, *bad,
                                     with_commas(bad - weights.begin() + 1)));
    return weights;
}

std::string weights_file(std::span<const float> weights) {
    return {reinterpret_cast<const char*>(weights.data()), weights.size_bytes()};
}

}  // namespace spansim::mnist
