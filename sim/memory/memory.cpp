#include "sim/memory/memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

class IdealMemory final : public Memory {
public:
    void serve(Cycles /*now*/, std::span<const Request> /*requests*/, std::span<Cycles> waits) override {
        std::ranges::fill(waits, 0);
    }
    std::size_t grant_in_turn(Cycles /*now*/, std::span<const Request> requests) override {
        return requests.size();
    }
};

void require_at_most(std::string_view key, std::uint64_t found, std::uint64_t most, std::string_view where) {
    if (found > most)
        throw InputError(
            fmt::format("{}: found {}, expected at most {}{}", key, with_commas(found), with_commas(most), where));
}

}  // namespace

std::unique_ptr<Memory> make_memory(const Machine& machine, LineStore* store, MemoryCounts& counts) {
    constexpr std::uint64_t most_banked_cores = 4096, most_numbered = 65'536;
    const bool banked = machine.memory.banks != 0;
    if (banked) require_at_most("cores", machine.cores, most_banked_cores, " with banked memory");
    require_at_most("cores", machine.cores, most_numbered,
                    store != nullptr ? " for a job that does not fit in memory.size" : " under --engine reference");
    require_at_most("memory.banks", machine.memory.banks, most_numbered, "");

    std::unique_ptr<Memory> memory = banked ? make_banks(machine, counts) : std::make_unique<IdealMemory>();
    if (banked && machine.core.simd != 0) memory = make_vector_port(machine, std::move(memory));
    if (store != nullptr) memory = make_offchip_memory(machine, std::move(memory), *store, counts);
    return memory;
}

}  // namespace spansim
