#pragma once

#include <functional>
#include <memory>
#include <span>

#include "isa/record/recording.hpp"

namespace spansim {

/// As StaticInterpreter, for kernels that loop or branch on data. Each lane keeps its own instance's Path.
class MaskedInterpreter {
public:
    /// Gives the profile of the instances that take a Path.
    using ProfileOf = std::function<ProfileId(const Path&)>;

    /// The kernel must be free of races, and use no array of 2^31 elements or more.
    MaskedInterpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays);
    ~MaskedInterpreter();

    /// Fills `ranges`, which must be empty. `memory` gives each array's first byte, by ArrayId. False if it stopped
    /// at an access out of bounds. It asks for profiles on the calling thread, in the order of the instances.
    bool execute(std::span<std::byte* const> memory, const ProfileOf& profile_of,
                 std::vector<InstanceRange>& ranges);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
