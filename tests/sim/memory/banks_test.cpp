#include <map>
#include <set>

#include "isa/support/random.hpp"
#include "sim/memory/memory.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

using Granted = std::set<std::uint32_t>;

struct Asked {
    std::uint32_t core;
    std::uint64_t address;
    bool reads = true;
    std::uint8_t bytes = 1;
};

Machine banked(std::uint64_t cores, std::uint64_t banks, Network network) {
    Machine machine;
    machine.cores = cores;
    machine.memory.banks = banks;
    machine.memory.network = network;
    return machine;
}

class TestedMemory {
public:
    explicit TestedMemory(const Machine& machine)
        : counts_(no_counts(machine, 1, false)), memory_(make_memory(machine, nullptr, counts_)) {}

    Granted granted(const std::vector<Asked>& asked) {
        std::vector<Request> requests;
        requests.reserve(asked.size());
        for (const Asked& one : asked)
            requests.push_back({one.address, 0, static_cast<std::uint16_t>(one.core),
                                static_cast<std::uint8_t>(one.bytes - 1), !one.reads});
        std::vector<Cycles> waits(asked.size());
        memory_->serve(now_++, requests, waits);
        Granted cores;
        for (std::size_t i = 0; i < asked.size(); ++i)
            if (waits[i] == 0) cores.insert(asked[i].core);
        return cores;
    }

private:
    MemoryCounts counts_;
    std::unique_ptr<Memory> memory_;
    Cycles now_ = 0;
};

/// Every switch built, and every output polling its ports in turn.
class PlainNetwork {
public:
    explicit PlainNetwork(const Machine& machine) : cores_(machine.cores), banks_(machine.memory.banks) {
        tree_ = machine.memory.arbiter == Arbitration::tree;
        crossbar_ = machine.memory.network == Network::crossbar;
        const std::uint64_t radix = machine.memory.network == Network::butterfly4 ? 4 : 2;
        for (std::uint64_t left = banks_; left > 1; left /= radices_.front())
            radices_.insert(radices_.begin(), std::min(left, radix));
    }

    Granted granted(const std::vector<Asked>& requests) {
        Wires wires;
        for (const Asked& request : requests)
            wires[{crossbar_ ? request.core : request.core * banks_ / cores_, crossbar_ ? bank(request) : 0}] = {
                request};
        std::uint64_t routed = 1;
        if (crossbar_)
            wires = cross(wires, cores_, banks_);
        else
            for (const std::uint64_t radix : radices_) wires = cross(wires, radix, routed *= radix);
        Granted cores;
        for (const auto& wire : wires)
            for (const Asked& request : wire.second) cores.insert(request.core);
        return cores;
    }

private:
    /// (the group of inputs behind a wire, the bank number modulo what is routed so far)
    using Wire = std::pair<std::uint64_t, std::uint64_t>;
    using Wires = std::map<Wire, std::vector<Asked>>;

    std::uint64_t bank(const Asked& request) const { return request.address / 4 % banks_; }
    static bool joins(const Asked& a, const Asked& b) {
        return a.reads && b.reads && a.address / 4 == b.address / 4;
    }

    Wires cross(const Wires& in, std::uint64_t radix, std::uint64_t routed) {
        std::map<Wire, std::map<std::uint64_t, std::vector<Asked>>> wanted;
        for (const auto& [wire, group] : in)
            wanted[{wire.first / radix, bank(group[0]) % routed}][wire.first % radix] = group;
        Wires out;
        for (auto& [wire, ports] : wanted) {
            std::uint64_t& pointer = pointers_[{routed, wire}];
            std::uint64_t winner = pointer;
            for (std::uint64_t rank = 1; !ports.contains(winner); ++rank)
                winner = tree_ ? pointer ^ rank : (pointer + rank) % radix;
            for (const auto& [port, group] : ports)
                if (port == winner || joins(group[0], ports[winner][0]))
                    out[wire].insert(out[wire].end(), group.begin(), group.end());
            pointer = ((tree_ ? pointer : winner) + 1) % radix;
            while (tree_ && !ports.contains(pointer)) pointer = (pointer + 1) % radix;
        }
        return out;
    }

    std::uint64_t cores_, banks_;
    bool crossbar_, tree_;
    std::vector<std::uint64_t> radices_;
    std::map<std::pair<std::uint64_t, Wire>, std::uint64_t> pointers_;
};

TEST_CASE("a bank's pointer starts at core 0 and moves past each winner") {
    const Machine machine = banked(4, 2, Network::crossbar);
    TestedMemory memory(machine);
    const std::vector<Asked> requests{{3, 0}, {1, 8}, {2, 0, false}, {0, 2}};
    CHECK(memory.granted(requests) == Granted{0, 3});  // two reads of one word; the write does not go with them
    CHECK(memory.granted(requests) == Granted{1});
    CHECK(memory.granted(requests) == Granted{2});
}

TEST_CASE(
    "a tree arbiter serves the core nearest its pointer by xor, and moves the pointer to the next that asked") {
    Machine machine = banked(4, 1, Network::crossbar);
    machine.memory.arbiter = Arbitration::tree;
    TestedMemory memory(machine);
    CHECK(memory.granted({{1, 0}, {2, 4}}) == Granted{1});  // The pointer goes from 0 to 1.
    CHECK(memory.granted({{0, 0}, {2, 4}}) == Granted{0});  // 0 xor 1 is less than 2 xor 1. It goes to 2.
    CHECK(memory.granted({{0, 0}, {3, 4}}) == Granted{3});
}

TEST_CASE("a vector access asks every bank that it touches, and keeps the ones that it has won") {
    Machine machine = banked(2, 4, Network::crossbar);
    machine.core.simd = 32;
    TestedMemory memory(machine);
    const Asked wide{1, 0, true, 16};
    CHECK(memory.granted({{0, 16 + 4}, wide}) == Granted{0});     // Core 1 has banks 0, 2 and 3.
    CHECK(memory.granted({{0, 16 + 8}, wide}) == Granted{0, 1});  // It needs only bank 1 now.
    const Asked twice_round{1, 0, true, 32};
    CHECK(memory.granted({twice_round}).empty());
    CHECK(memory.granted({twice_round}) == Granted{1});
    CHECK(memory.granted({{0, 32 + 4}, {1, 3, true, 4}}).size() == 1);  // Four bytes from 3 lie in two words.
}

TEST_CASE("a butterfly blocks requests for different banks that need one link") {
    const std::vector<Asked> requests{{0, 0}, {1, 8}, {2, 4}};
    TestedMemory radix2(banked(4, 4, Network::butterfly2));
    CHECK(radix2.granted(requests) == Granted{0, 2});  // cores 0 and 1 share a switch, and both banks are even
    CHECK(radix2.granted(requests) == Granted{1, 2});
    TestedMemory radix4(banked(4, 4, Network::butterfly4));
    CHECK(radix4.granted(requests) == Granted{0, 1, 2});
}

TEST_CASE("the banks grant what a network built switch by switch grants") {
    Random random(1);
    for (int trial = 0; trial < 150; ++trial) {
        const auto network = static_cast<Network>(trial % 3);
        const bool crossbar = network == Network::crossbar;
        const std::uint64_t banks = crossbar ? 1 + random.below(20) : std::uint64_t{1} << random.below(7);
        Machine machine = banked(1 + random.below(crossbar ? 40 : banks), banks, network);
        machine.memory.arbiter = static_cast<Arbitration>(trial % 2);
        TestedMemory memory(machine);
        PlainNetwork plain(machine);
        const std::uint64_t bytes = 1 + random.below(16 * banks);
        for (int cycle = 0; cycle < 40; ++cycle) {
            std::vector<Asked> requests;
            for (std::uint32_t core = 0; core < machine.cores; ++core)
                if (random.below(4) != 0)
                    requests.insert(requests.begin() + random.between(0, std::ssize(requests)),
                                    {core, random.below(bytes), random.below(4) != 0});
            REQUIRE(memory.granted(requests) == plain.granted(requests));
        }
    }
}

}  // namespace
}  // namespace spansim
