#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "isa/program.hpp"
#include "workloads/nn/steps.hpp"

namespace spansim::nn {

/// What a buffer is for, which decides where it lies. Those of the first three roles have an array of their own,
/// declared at once.
enum class Role : std::uint8_t {
    input,       ///< the host fills it before each run
    parameter,   ///< weights and optimiser state, which last from run to run
    activation,  ///< steps write it in each run
    temporary,   ///< an activation that shares an array with others that are never alive with it
    constant,    ///< known before any run. It gets an array only if a step reads it
};

/// The arrays of a Program by role and name, so that the nets of several batch sizes share them.
class Arrays {
public:
    /// With `independent_runs`, inputs and activations are scratch arrays, for Program::run_independent.
    explicit Arrays(Program& program, bool independent_runs = false)
        : program(program), independent_runs_(independent_runs) {}

    /// Declares the array unless there is one with room for `size` elements.
    ArrayId find(Role role, const std::string& name, ElementType type, std::int64_t size);
    ArrayId declare(Role role, const std::string& name, ElementType type, std::int64_t size);

    /// Whether any run reads an array, so that the host must fill it.
    bool needs_input(ArrayId array) const;
    std::span<std::byte> write(ArrayId array) const;
    std::span<const std::byte> read(ArrayId array) const;

    Program& program;

private:
    bool independent_runs_;
    std::map<std::tuple<Role, ElementType, std::string>, std::pair<ArrayId, std::int64_t>> known_;
};

using Bytes = std::shared_ptr<const std::byte>;
/// Gives a constant's elements, which need not be aligned. It is called only if they are needed.
using Contents = std::function<Bytes()>;

template <class T>
Bytes shared_bytes(std::vector<T> values) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return {owner, reinterpret_cast<const std::byte*>(owner->data())};
}

/// The buffers of one net.
class Buffers {
public:
    struct Buffer {
        std::string name;
        Role role = Role::temporary;
        ElementType type = ElementType::float32;
        std::int64_t size = 0;
        ArrayId array = no_id;

        /// A constant has `contents`, is the row-major copy of `original`, or else is written by folded steps.
        Contents contents = {};
        std::optional<Tensor> original = {};

        bool differentiable = false;  ///< it is a trained parameter, or depends on one
        std::optional<BufferId> gradient = {};
        bool has_gradient = false;  ///< some step so far has written that
    };

    explicit Buffers(Arrays& arrays) : arrays(arrays) {}

    /// A new buffer whose axes lie in memory in `order`, slowest first; by default row-major.
    Tensor add(Role role, const std::string& name, const Shape& shape, ElementType type = ElementType::float32,
               const Axes& order = {});
    Tensor constant(const std::string& name, const Shape& shape, ElementType type, Contents contents);
    /// A constant with its axes in `order` in memory, and no gaps or repeats.
    Tensor arranged(const Tensor& constant, const Axes& order);

    Buffer& operator[](const Tensor& tensor) { return buffers_[tensor.buffer]; }
    const Buffer& operator[](const Tensor& tensor) const { return buffers_[tensor.buffer]; }
    bool is_constant(const Tensor& tensor) const { return (*this)[tensor].role == Role::constant; }
    /// All of a tensor's buffer, along one axis.
    Tensor whole(const Tensor& tensor) const { return {tensor.buffer, tensor.type, {(*this)[tensor].size}, {1}}; }

    /// If the kernel writes a constant, keeps it to be run on the host should that be needed, and gives true.
    bool fold(const KernelCode& kernel);
    /// A constant's elements, in row-major order.
    void evaluate(const Tensor& constant, std::byte* into);
    /// The same as numbers.
    std::vector<double> numbers(const Tensor& constant);

    /// Gives arrays to the temporaries and constants that the steps use, and fills the constants. Gives each
    /// buffer's array.
    std::vector<ArrayId> place(const Steps& steps);
    const std::vector<Buffer>& all() const { return buffers_; }

    /// For the host: the array of a buffer that has one.
    template <ArrayElement T = float>
    Array<T> array(const Tensor& tensor) const {
        return Array<T>({(*this)[tensor].array, tensor.shape, tensor.strides, tensor.start});
    }

    Arrays& arrays;

private:
    struct FoldedStep {
        KernelCode kernel;
        std::vector<BufferId> read, written;
    };

    Bytes contents_of(BufferId id);
    void fill(BufferId id, std::byte* into);
    void run_folded_steps(BufferId id, std::byte* into);
    void place_temporaries(const Steps& steps, ElementType type);

    std::vector<Buffer> buffers_;
    std::vector<FoldedStep> folded_;
};

}  // namespace spansim::nn
