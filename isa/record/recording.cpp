#include "isa/record/recording.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <unordered_map>

namespace spansim {
namespace {

using boost::hash_combine;
using IdsByHash = std::unordered_multimap<std::size_t, std::uint32_t>;

std::size_t hash_of(const KernelCode& kernel) {
    std::size_t hash = boost::hash_value(kernel.extents);
    for_each_statement(kernel.body, [&](const Statement& statement) {
        const Instruction& instruction = statement.instruction;
        hash_combine(hash, statement.end.value);
        hash_combine(hash, instruction.opcode);
        hash_combine(hash, instruction.access.array);
        hash_combine(hash, instruction.access.affine.constant);
        for (const Operand& operand : instruction.operands) hash_combine(hash, operand.value);
    });
    return hash;
}

template <class T>
std::size_t hash_of_bytes(std::span<const T> items) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

std::size_t hash_of(const Profile& profile) {
    std::size_t hash = hash_of_bytes<std::uint64_t>(profile.ops.values);
    hash_combine(hash, hash_of_bytes<std::uint32_t>(profile.path));
    hash_combine(hash, profile.stated);
    hash_combine(hash, profile.kernel);
    hash_combine(hash, profile.branch_compares.value_or(0));
    return hash;
}

std::size_t hash_of(const SnapshotPage& page) { return hash_of_bytes<std::uint32_t>(page); }

std::size_t hash_of(const Snapshot& snapshot) {
    std::size_t hash = 0;
    for (const auto& [array, pages] : snapshot.arrays) hash_combine(hash, hash_of_bytes<PageId>(pages));
    return hash;
}

std::size_t hash_of(const GraphRecord& graph) {
    std::size_t hash = hash_of_bytes<ArrayId>(graph.host_written);
    const auto mix = [&](std::uint64_t value) { hash = (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15; };
    for (TaskId task = 0; task < graph.size(); ++task) {
        mix(std::uint64_t{graph.task(task).step} << 32 | graph.task(task).snapshot);
        for (const InstanceRange& range : graph.ranges(task)) mix(range.count << 32 ^ range.profile);
        for (const TaskId predecessor : graph.predecessors(task)) mix(predecessor);
    }
    // The stages of a graph file often differ in nothing but their tasks' names.
    if (!graph.names.empty()) hash_combine(hash, graph.names.front());
    hash_combine(hash, graph.team.get());
    return hash;
}

template <class Item>
std::uint32_t intern(Item item, std::vector<Item>& items, IdsByHash& ids) {
    const std::size_t hash = hash_of(item);
    for (auto [entry, end] = ids.equal_range(hash); entry != end; ++entry)
        if (items[entry->second] == item) return entry->second;
    items.push_back(std::move(item));
    return ids.emplace(hash, static_cast<std::uint32_t>(items.size() - 1))->second;
}

}  // namespace

struct Recorder::Tables {
    std::unordered_map<std::string, StepId> steps;
    IdsByHash kernels, profiles, pages, snapshots, graphs;
};

Recorder::Recorder() : tables_(std::make_unique<Tables>()) {}
Recorder::Recorder(Recorder&&) noexcept = default;
Recorder::~Recorder() = default;

ArrayId Recorder::array(ArrayInfo array) {
    recording_.arrays.push_back(std::move(array));
    return static_cast<ArrayId>(recording_.arrays.size() - 1);
}

StepId Recorder::step(Step step) {
    const auto [entry, added] = tables_->steps.try_emplace(step.name, static_cast<StepId>(recording_.steps.size()));
    if (added) recording_.steps.push_back(std::move(step));
    return entry->second;
}

KernelId Recorder::kernel(KernelCode kernel) {
    return intern(std::move(kernel), recording_.kernels, tables_->kernels);
}

ProfileId Recorder::profile(Profile profile) {
    return intern(std::move(profile), recording_.profiles, tables_->profiles);
}

PageId Recorder::page(SnapshotPage page) { return intern(std::move(page), recording_.pages, tables_->pages); }

SnapshotId Recorder::snapshot(Snapshot snapshot) {
    return intern(std::move(snapshot), recording_.snapshots, tables_->snapshots);
}

GraphId Recorder::graph(GraphRecord graph) { return intern(std::move(graph), recording_.graphs, tables_->graphs); }

ProfileId Recorder::distinct_profile(Profile profile) {
    recording_.profiles.push_back(std::move(profile));
    return static_cast<ProfileId>(recording_.profiles.size() - 1);
}

std::uint32_t Recorder::lock_name(const std::string& name) {
    auto& names = recording_.lock_names;
    const auto place = static_cast<std::uint32_t>(std::ranges::find(names, name) - names.begin());
    if (place == names.size()) names.push_back(name);
    return place;
}

void Recorder::ran(GraphId graph, std::uint64_t times) {
    if (times == 0) return;
    auto& sequence = recording_.sequence;
    if (sequence.empty() || sequence.back().graph != graph) sequence.push_back({graph, 0});
    sequence.back().times = checked_add(sequence.back().times, times);
}

}  // namespace spansim
