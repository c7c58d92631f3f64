#include "workloads/cnn/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "isa/support/error.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"

namespace spansim::cnn {
namespace {

constexpr std::int64_t no_class = -1;

/// For each of a file's names.
std::vector<std::int64_t> classes_of(const DataFile& file, const std::vector<std::string>& classes) {
    std::unordered_map<std::string, std::int64_t> numbers;
    for (const auto& name : classes) numbers.emplace(name, numbers.size());
    std::vector<std::int64_t> found;
    found.reserve(file.names.size());
    for (const auto& name : file.names) found.push_back(numbers.contains(name) ? numbers[name] : no_class);
    return found;
}

}  // namespace

Dataset generated_dataset(const Net& net, std::int64_t rows, std::uint64_t seed) {
    // Patterns and noise are stretches of one random sequence, so a row costs an addition a value.
    constexpr std::int64_t noise_starts = 1 << 16;
    // Small enough that squared error is stable at the default rate.
    constexpr float deviation = 0.0625F;
    const auto classes = net.outputs();
    const auto sequence = std::make_shared<std::vector<float>>();
    const auto length = net.input.size() + classes + noise_starts;
    const auto row_random = [seed](std::int64_t row) { return Random(Random(~seed).bits() + row); };
    const auto features = [=](std::int64_t row, std::span<float> values) {
        if (sequence->empty())
            std::generate_n(std::back_inserter(*sequence), length,
                            [random = Random(~seed)]() mutable { return random.normal() * deviation; });
        Random random = row_random(row);
        const float* pattern = sequence->data() + random.below(classes);
        const float* noise = sequence->data() + classes + random.below(noise_starts);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = pattern[i] + noise[i];
    };
    const auto targets = [=](std::int64_t row, std::span<float> values) {
        std::ranges::fill(values, 0.0F);
        values[row_random(row).below(classes)] = 1;
    };
    return {rows, features, targets};
}

Dataset classified(DataFile file, const std::vector<std::string>& classes) {
    Dataset data{file.rows(), std::move(file.features), {}};
    data.targets = [class_of = classes_of(file, classes), labels = std::move(file.labels),
                    starts = std::move(file.starts)](std::int64_t row, std::span<float> values) {
        std::ranges::fill(values, 0.0F);
        for (auto at = starts[row]; at < starts[row + 1]; ++at)
            if (class_of[labels[at]] != no_class) values[class_of[labels[at]]] = 1;
    };
    return data;
}

std::vector<std::string> class_numbers(std::int64_t count) {
    std::vector<std::string> names(count);
    for (std::int64_t i = 0; i < count; ++i) names[i] = std::to_string(i);
    return names;
}

std::vector<std::string> test_classes(const DataFile& train, const DataFile& test,
                                      std::vector<std::string>& notes) {
    const auto are_numerals = [](const DataFile& file) {
        return std::ranges::all_of(file.names, [](const auto& name) { return parse_integer(name).has_value(); });
    };
    if (train.labels_are_numbers && !test.labels_are_numbers && !are_numerals(test))
        throw InputError(fmt::format("{}: its labels are text, and cannot be matched with the numbers in {}",
                                     test.path, train.path));
    // Text's labels may be numerals, as class numbers are, but also as some of the training labels are.
    const bool are_class_numbers =
        test.labels_are_numbers || (are_numerals(test) && !are_numerals(train) &&
                                    unknown_labels(test, train.names).size() == test.names.size());
    if (train.labels_are_numbers || !are_class_numbers) return train.names;
    notes.push_back(fmt::format("The labels of {} are taken as class numbers, from 0.", test.path));
    return class_numbers(std::ssize(train.names));
}

std::vector<std::string> unknown_labels(const DataFile& file, const std::vector<std::string>& classes) {
    const auto class_of = classes_of(file, classes);
    std::vector<std::string> unknown;
    for (std::size_t i = 0; i < class_of.size(); ++i)
        if (class_of[i] == no_class) unknown.push_back(file.names[i]);
    return unknown;
}

std::vector<float> feature_means(const Dataset& data, std::int64_t size) {
    std::vector<double> sums(size);
    std::vector<float> values(size);
    for (std::int64_t row = 0; row < data.rows; ++row) {
        data.features(row, values);
        for (std::int64_t i = 0; i < size; ++i) sums[i] += values[i];
    }
    for (std::int64_t i = 0; i < size; ++i)
        values[i] = static_cast<float>(sums[i] / static_cast<double>(data.rows));
    return values;
}

void divide_features(Dataset& data, float divisor) {
    data.features = [raw = std::move(data.features), divisor](std::int64_t row, std::span<float> values) {
        raw(row, values);
        for (float& value : values) value /= divisor;
    };
}

void subtract_from_features(Dataset& data, std::vector<float> means) {
    data.features = [raw = std::move(data.features), means = std::move(means)](std::int64_t row,
                                                                               std::span<float> values) {
        raw(row, values);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] -= means[i];
    };
}

}  // namespace spansim::cnn
