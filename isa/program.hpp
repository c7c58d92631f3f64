#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/graph.hpp"

namespace spansim {

/// Which runs of a graph something applies to.
enum class Runs : std::uint8_t { none, all };

struct ExecutionOptions {
    /// The runs that compute values. With `none`, a program whose instructions depend on them throws NeedsValues.
    Runs values = Runs::all;
    /// The runs that record all that banked or off-chip memory needs: snapshots for their gathers, and what the
    /// host writes. This executes tasks and calls hooks where it must, even without `values`.
    Runs capture = Runs::none;
    /// Use the scalar interpreter, the oracle for the tuned one.
    bool reference = false;
    /// With `capture` but no `values`, only these arrays (sorted) are computed, or all if none are given. The
    /// function `address_sources` finds them in an earlier recording of the same program.
    std::optional<std::vector<ArrayId>> address_sources = {};
};

/// The host's side of a simulated program: it declares arrays, fills them at no cost, and runs graphs one after
/// another. Host threads come from the calling thread's oneTBB arena, and never change a result.
class Program {
public:
    /// Called with the number of a repetition, from 0.
    using Hook = std::function<void(std::uint64_t)>;

    explicit Program(ExecutionOptions options = {});
    ~Program();

    /// A zeroed, row-major array. It takes host memory only once values need it.
    template <ArrayElement T = float>
    Array<T> array(std::string name, const Shape& shape) {
        return Array<T>(declare({std::move(name), type_of<T>}, shape));
    }

    /// As `array`, but each repetition of `run_independent` starts with its own zeroed copy.
    template <ArrayElement T = float>
    Array<T> scratch(std::string name, const Shape& shape) {
        return Array<T>(declare({std::move(name), type_of<T>, 0, true}, shape));
    }

    /// All the elements of an array, whatever the view. The span stays good, but for a scratch array only
    /// until its hook returns. Off-chip memory takes each call to mean that the whole array is filled anew.
    template <ArrayElement T>
    std::span<T> write(const Array<T>& array) {
        const auto bytes = host_bytes(array.id(), true);
        return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
    }

    /// Throws NeedsValues for an array that a graph would have written had values been computed.
    template <ArrayElement T>
    std::span<const T> read(const Array<T>& array) {
        const auto bytes = host_bytes(array.id(), false);
        return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    }

    /// Whether results can be read back. False under --timing-only.
    bool computes_values() const;
    /// Whether any run reads the arrays. If not, there is no need to fill them.
    bool needs_inputs() const;
    /// The same for one array. Ask it just where the array is to be filled: asking counts as a write by the host.
    template <ArrayElement T>
    bool needs_input(const Array<T>& array) const {
        return needs_contents(array.id());
    }
    /// False if GraphRecord::host_written may lack something, because hooks were skipped or `needs_inputs` was
    /// false.
    bool saw_all_host_writes() const;

    /// Runs a graph to its end. Throws ProgramFault for a race or an access out of bounds.
    void run(const Graph& graph);

    /// Runs a graph `times` times, each after the last. `before` fills a run's inputs and `after` reads its
    /// results; each is called only where that is needed, so without values the cost does not depend on `times`.
    void repeat(const Graph& graph, std::uint64_t times, const Hook& before = {}, const Hook& after = {});

    /// As `repeat`, for a graph that writes only scratch arrays, which lets the host execute many repetitions
    /// together. Inside the hooks, `write` and `read` give that repetition's scratch arrays.
    void run_independent(const Graph& graph, std::uint64_t times, const Hook& before, const Hook& after);

    Recorder& recorder();
    Recording finish() &&;

private:
    template <class T>
    static constexpr ElementType type_of = std::same_as<T, float>          ? ElementType::float32
                                           : std::same_as<T, std::int32_t> ? ElementType::int32
                                           : std::same_as<T, std::int8_t>  ? ElementType::signed_byte
                                                                           : ElementType::byte;

    detail::View declare(ArrayInfo array, Shape shape);
    std::span<std::byte> host_bytes(ArrayId array, bool writing);
    bool needs_contents(ArrayId array) const;

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
