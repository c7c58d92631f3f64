// The forms of kernel for which the lane interpreters have code of their own, each on seeded shapes.

#include <tbb/task_arena.h>

#include <algorithm>

#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/program.hpp"
#include "isa/support/random.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

/// A program under test. Every draw is a statement of its own or stands in braces, so the order is fixed.
struct FormTrial {
    FormTrial(std::uint64_t seed, bool reference) : program({.reference = reference}), random(seed) {}

    /// Often mostly zeros, and sometimes with an infinity or a negative zero.
    Array<float> floats(const Shape& shape) {
        auto array = program.array("floats", shape);
        const auto values = program.write(array);
        const std::uint64_t one_in = std::array{1, 2, 12}[random.below(3)];
        for (float& value : values) value = random.below(one_in) == 0 ? random.normal() : 0;
        for (const float odd : {INFINITY, -0.0F})
            if (random.below(5) == 0) values[random.below(values.size())] = odd;
        return array;
    }

    template <class T = std::int32_t>
    Array<T> integers(const Shape& shape, std::int64_t least, std::int64_t most) {
        auto array = program.array<T>("integers", shape);
        for (T& value : program.write(array)) value = static_cast<T>(random.between(least, most));
        return array;
    }

    /// Subscripts below `extent`, of which one is sometimes out of range.
    Array<std::int32_t> table(const Shape& shape, std::int64_t extent) {
        auto array = integers(shape, 0, extent - 1);
        const auto values = program.write(array);
        const auto wrong = static_cast<std::int32_t>(random.below(2) == 0 ? extent : -1);
        if (random.below(8) == 0) values[random.below(values.size())] = wrong;
        return array;
    }

    /// Whole vectors as often as not.
    std::int64_t width() { return random.below(2) == 0 ? 16 << random.below(3) : random.between(1, 90); }
    std::int64_t depth() { return random.between(1, random.below(4) == 0 ? 300 : 20); }

    /// Runs the graph twice, and keeps the output or the fault.
    template <class T>
    void run(const Array<T>& output) {
        fault = test::message_of<ProgramFault>([&] { program.repeat(graph, 2); });
        if (!fault.empty()) return;
        for (const T value : program.read(output))
            words.push_back(std::same_as<T, float> ? meaning::canonical(meaning::w(value)) : meaning::w(value));
    }

    auto outcome() {
        const Recording& recording = program.recorder().recording();
        return std::tuple(fault, words, recording.graphs,
                          fault.empty() ? recording.profiles : std::vector<Profile>());
    }

    Program program;
    Random random;
    Graph graph;
    std::string fault;
    std::vector<Word> words;
};

void check_form(void (*form)(FormTrial&)) {
    const Simd* usual = chosen_simd();
    tbb::task_arena one_thread(1), two_threads(2);
    int without_fault = 0;
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        FormTrial wanted(seed, true);
        form(wanted);
        without_fault += wanted.fault.empty() ? 1 : 0;
        for (const Simd* target : simd_targets()) {
            chosen_simd() = target;
            FormTrial found(seed, false);
            (seed % 2 == 0 ? one_thread : two_threads).execute([&] { form(found); });
            CHECK_MESSAGE((found.outcome() == wanted.outcome()), "seed ", seed, " on ", target->name, " ",
                          found.fault);
        }
    }
    chosen_simd() = usual;
    CHECK(without_fault >= 20);
}

using At = const Index&;

}  // namespace

TEST_CASE("lanes equal the reference on products of 8-bit numbers") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 14), trial.width(), trial.depth()};
        // The largest products, all of one sign, would be the first to lose a bit.
        const bool extreme = trial.random.below(3) == 0;
        const auto a = trial.integers<std::uint8_t>({size[0], 2, size[2] + 1}, extreme ? 254 : 0, 255);
        const auto b = trial.integers<std::int8_t>({size[1], 2, size[2]}, -128, extreme ? -127 : 127);
        const auto c = trial.integers({size[0], size[1]}, -2'000'000'000, 2'000'000'000);
        const Shape zeros{extreme ? 0 : trial.random.between(0, 300),
                          extreme ? 127 : trial.random.between(-128, 127)};
        trial.graph.parallel("product", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            Int sum = c(i, j);
            k.loop(2, [&](At m) {
                k.loop(size[2], [&](At n) { sum += (a(i, 1 - m, n) - zeros[0]) * (b(j, m, n) - zeros[1]); });
            });
            c(i, j) = sum;
        });
        trial.run(c);
    });
}

TEST_CASE("lanes equal the reference on products with rows a multiple of 4 KiB apart") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(20, 30), trial.width(), trial.random.between(1, 20)};
        const auto a = trial.floats({size[0], size[2]}), b = trial.floats({size[2], 1024}),
                   c = trial.floats({size[0], size[1]});
        trial.graph.parallel("product", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            Float sum = 0;
            k.loop(size[2], [&](At n) { sum += a(i, n) * b(n, j); });
            c(i, j) = sum;
        });
        trial.run(c);
    });
}

TEST_CASE("lanes equal the reference on products that go straight to memory, whichever way the factors lie") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 20), trial.width(), trial.random.between(1, 3), trial.depth()};
        // A factor as (its own axis, m, n), with one of them fastest, and a gap after each row.
        const auto factor = [&](std::int64_t own) {
            Shape shape{own, size[2], size[3]}, strides(3);
            std::int64_t stride = 1;
            for (std::size_t count = 0, axis = trial.random.below(3); count < 3; ++count, axis = (axis + 2) % 3)
                strides[axis] = std::exchange(stride, stride * (shape[axis] + 1));
            return trial.floats({stride}).with_strides(shape, strides);
        };
        const auto a = factor(size[0]), b = factor(size[1]), c = trial.floats({size[0], size[1] + 3});
        const float start = std::array{0.0F, -0.0F, 1.5F}[trial.random.below(3)];
        trial.graph.parallel("product", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            Float sum = start;
            k.loop(size[2], [&](At m) { k.loop(size[3], [&](At n) { sum += a(i, m, n) * b(j, m, n); }); });
            c(i, j + 1) = sum;
        });
        trial.run(c);
    });
}

TEST_CASE("lanes equal the reference on copies through a table") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 5), trial.width(), trial.random.between(1, 50)};
        const auto source = trial.floats({size[0], size[2]}), target = trial.floats({size[0], size[1] + 1});
        const auto places = trial.table({size[0], size[1]}, size[2]);
        const bool shared = trial.random.below(2) == 0;
        trial.graph.parallel("copy", {size[0], size[1]}, [&](Kernel&, At i, At j) {
            target(i, j) = source(i, places(shared ? Index(0) : i, j));
        });
        trial.run(target);
    });
}

TEST_CASE("masked lanes equal the reference on sparse products") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(2, 600), trial.random.between(2, 40), trial.random.between(0, 1)};
        const auto starts = trial.integers({size[0] + 1}, 0, 0);
        std::int32_t entries = 1;
        for (auto& start : trial.program.write(starts))
            start = entries +=
                static_cast<std::int32_t>(trial.random.below(trial.random.below(300) == 0 ? 3000 : size[1]));
        const auto columns = trial.table({entries}, 50);
        const auto values = trial.floats({entries - (trial.random.below(10) == 0 ? 1 : 0)}),
                   x = trial.floats({2, 50}), y = trial.floats({size[0]});
        const auto variant = trial.random.below(4);
        trial.graph.parallel("rows", {size[0]}, [&](Kernel& k, At i) {
            Float sum = y(i);
            // With size[2] = 1 the rows leave gaps between them.
            k.loop(starts(i) + size[2], starts(i + 1), [&](At entry) {
                if (variant == 0) sum += values(entry) * x(1, columns(entry));
                if (variant == 1) sum = x(0, columns(entry - 1)) * values(entry) + sum;
                if (variant == 2) sum += x(0, columns(entry));
                if (variant == 3) sum = max(sum, values(entry) * x(0, columns(entry)));
            });
            y(i) = sum;
        });
        trial.run(y);
    });
}

TEST_CASE("lanes equal the reference on depthwise convolutions") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 9), trial.width(), trial.depth()};
        const auto in = trial.floats({size[0] + size[2], size[1]}), weights = trial.floats({size[2], size[1]});
        const auto out = trial.floats({size[0], size[1]});
        trial.graph.parallel("depthwise", {size[0], size[1]}, [&](Kernel& k, At x, At c) {
            Float sum = out(x, c);
            k.loop(size[2], [&](At tap) { sum += in(x + tap, c) * weights(tap, c); });
            out(x, c) = sum;
        });
        trial.run(out);
    });
}

TEST_CASE("lanes equal the reference on products whose rows a table picks") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 5), trial.random.between(1, 4), trial.width(), trial.depth()};
        const auto a = trial.floats({size[3], size[0]}), b = trial.floats({7, size[1] + size[3], size[2]});
        const auto picks = trial.table({size[3], size[0]}, 7);
        const auto c = trial.floats({size[0], size[1], size[2]});
        const auto variant = trial.random.below(3);
        trial.graph.parallel("gathered", {size[0], size[1], size[2]}, [&](Kernel& k, At i, At tap, At j) {
            Float sum = variant == 0 ? FloatExpression(c(i, tap, j)) : 0;
            k.loop(size[3], [&](At n) {
                sum += variant == 1 ? FloatExpression(b(picks(n, i), tap + n, j))
                                    : a(n, i) * b(picks(n, i), tap + n, j);
            });
            c(i, tap, j) = sum;
        });
        trial.run(c);
    });
}

TEST_CASE("lanes equal the reference on loops that add into an array") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 13), trial.width(), trial.depth()};
        const auto target = trial.floats({size[0], 5, size[2], size[1]}), scales = trial.floats({size[0], 2});
        const auto source = trial.floats({size[0] * size[1] * size[2]});
        const Shape strides{trial.random.below(2) == 0 ? 0 : size[1] * size[2],
                            trial.random.below(2) == 0 ? 1 : size[2]};
        const auto b = source.with_strides(size, {strides[0], strides[1], strides[1] == 1 ? size[1] : 1});
        const auto picks = trial.table({size[0], size[2] + 1}, 5);
        const auto variant = trial.random.below(5);
        trial.graph.parallel("update", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            k.loop(2, [&](At m) {
                const Float scale = variant == 4 ? scales(i, m) * 2 : FloatExpression(scales(i, m));
                const Int pick = picks(i, m);
                k.loop(size[2], [&](At n) {
                    if (variant == 1 || variant == 2)
                        target(i, picks(variant == 1 ? i : Index(0), n), 0, j) += b(i, j, n);
                    else
                        target(i, pick, variant == 3 ? Index(0) : n, j) += scale * b(i, j, n);
                });
            });
        });
        trial.run(target);
    });
}

TEST_CASE("masked lanes equal the reference on reductions over uneven rows") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(2, 600), trial.random.below(4) == 0 ? 9 : 1,
                         trial.random.between(1, 12)};
        const auto starts = trial.integers({size[0] + 1}, 0, 0);
        std::int32_t entries = 0;
        for (auto& start : trial.program.write(starts))
            start = entries +=
                static_cast<std::int32_t>(trial.random.below(trial.random.below(200) == 0 ? 1500 : size[2]));
        const auto columns = trial.table({entries + (trial.random.below(10) == 0 && entries > 1 ? -1 : 1)}, 50);
        const auto values = trial.floats({entries + 1}), x = trial.floats({50, size[1]}),
                   y = trial.floats({size[0], size[1], 3});
        trial.graph.parallel("rows", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            Float sum = 0, largest = y(i, j, 1);
            Int count = 0;
            k.loop(2, [&](At pass) {
                const Float weight = y(i, j, pass);
                k.when(i % 7 != pass, [&] {
                    k.loop(starts(i), starts(i + 1), [&](At entry) {
                        const Float term = values(entry) * x(columns(entry), j);
                        sum += term * weight;
                        largest = max(term, largest);
                        count -= entry + i + pass;
                    });
                });
            });
            y(i, j, 0) = sum;
            y(i, j, 1) = largest;
            y(i, j, 2) = to_float(count);
        });
        trial.run(y);
    });
}

TEST_CASE("masked lanes equal the reference on long paths, and on guards at the edges") {
    check_form([](FormTrial& trial) {
        const Shape size{trial.random.between(1, 9), trial.width(), trial.random.below(5) == 0 ? -1 : 0};
        const auto in = trial.integers({size[0], size[1]}, 1, 200), out = trial.integers({size[0], size[1]}, 0, 0);
        trial.graph.parallel("collatz", {size[0], size[1]}, [&](Kernel& k, At i, At j) {
            Int n = in(i, j), steps;
            k.when(j > size[2], [&] { n += in(i, j - 1); });
            k.loop_while(
                100, [&] { return n != 1; },
                [&](At) {
                    k.when(
                        n & 1, [&] { n = n * 3 + 1; }, [&] { n >>= 1; });
                    steps++;
                });
            out(i, j) = steps;
        });
        trial.run(out);
    });
}

TEST_CASE("masked lanes find a subscript that is out of bounds by a multiple of 2^32") {
    Program program;
    const auto a = program.array("a", {8}), b = program.array("b", {2});
    const auto starts = program.array<std::int32_t>("starts", {2});
    program.write(starts)[1] = 1 << 30;
    Graph graph;
    graph.parallel("far", {2},
                   [&](Kernel& k, At i) { k.loop(starts(i), starts(i) + 1, [&](At n) { b(i) = a(4 * n); }); });
    CHECK_CONTAINS(test::message_of<ProgramFault>([&] { program.run(graph); }), "index 4294967296 of array 'a'");
}
