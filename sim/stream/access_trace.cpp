#include "sim/stream/access_trace.hpp"

#include <algorithm>
#include <utility>

#include "sim/stream/path_walker.hpp"

namespace spansim {
namespace {

/// Enough that entering a segment costs little for each access, and few enough to stay in the host's first cache.
constexpr std::uint64_t segment_accesses = 256;

/// The accesses of one pass through a static block.
std::uint64_t accesses_in(const CoreBlock& block) {
    std::uint64_t count = 0;
    for (const CoreNode& node : block) {
        for (const CoreInstruction& instruction : node.code) count += instruction.access != nullptr ? 1 : 0;
        count += node.passes.value_or(0) * accesses_in(node.body);
    }
    return count;
}

class TraceBuilder {
public:
    TraceBuilder(const StreamSource& source, ProfileId profile, GapTable& gaps)
        : source_(source),
          gaps_(gaps),
          walker_(source.program(profile).body, source.path(profile)),
          registers_(source.program(profile).registers),
          indices_(source.kernel(profile).index_count) {
        for (IndexId axis = 0; axis < source.kernel(profile).extents.size(); ++axis) indices_[axis].varies = true;
        trace.gathers = source.needs_gathered_values(profile);
        add_pass();
        gap_.ends_instance = true;
        gap_.unlisted_cycles = source.unlisted_cycles(profile);
        close_segment();
    }

    AccessTrace trace;

private:
    using Event = PathWalker::Event;

    /// An index is `known`, plus its variable if it varies, plus `repeat_step` for each pass made through its
    /// repeat.
    struct IndexValue {
        std::uint64_t known = 0;
        bool varies = false;
        std::uint64_t repeat_step = 0;
    };

    /// Adds what the walker gives until the present pass, loop or instance ends. Gives whether another pass
    /// follows.
    bool add_pass() {
        while (true) {
            const Event event = walker_.next();
            if (event == Event::instructions)
                add_straight(walker_.instructions());
            else if (event == Event::loop_begins)
                add_loop();
            else
                return event == Event::pass_ends;
        }
    }

    void add_loop() {
        const auto [node, first_pass, passes] = walker_.loop();
        const Statement& loop = *node->statement;
        IndexValue& index = indices_[loop.index];
        index = {node->first, !loop.begin.is_literal()};
        if (index.varies)
            add_marker(TraceItem::Kind::computed_start).variable = loop.index;
        else
            index.known += static_cast<std::uint64_t>(std::int64_t{meaning::i(loop.begin.value)});

        const std::uint64_t accesses = node->static_body ? accesses_in(node->body) : 0;
        if (node->static_body && accesses == 0) {
            gap_.parts.push_back({nullptr, node, passes});
            return walker_.skip_loop();
        }
        const std::uint64_t together = accesses == 0 || passes == 0 ? 0 : divide_up(segment_accesses, accesses);
        do {
            // A pass whose first access is unforeseen differs from the others.
            if (together != 0 && !data_decided_ && walker_.loop().equal_passes_left() >= 2 * together)
                add_repeat(together);
        } while (add_iterations(*node));
    }

    bool add_iterations(const CoreNode& loop) {
        const bool more = add_pass();
        indices_[loop.statement->index].known += loop.stride;
        return more;
    }

    /// Writes out `together` passes through the walker's loop, to be repeated as often as they fit before its last.
    void add_repeat(std::uint64_t together) {
        const CoreNode& node = *walker_.loop().node;
        const std::uint64_t times = walker_.loop().equal_passes_left() / together;
        IndexValue& index = indices_[node.statement->index];
        add_marker(TraceItem::Kind::repeat);
        const std::size_t opening = trace.items.size() - 1;
        const std::uint64_t accesses_before = trace.accesses;
        const std::size_t gathered_before = gathered_;

        index.repeat_step = together * node.stride;
        for (std::uint64_t pass = 0; pass < together; ++pass) add_iterations(node);
        add_marker(TraceItem::Kind::end_repeat).partner = opening;
        walker_.skip_passes((times - 1) * together);

        TraceItem& repeat = trace.items[opening];
        repeat.variable = static_cast<std::uint32_t>(indices_.size() + node.statement->index);
        repeat.passes = times;
        repeat.partner = trace.items.size() - 1;
        repeat.loop = node.statement;
        repeat.iterations = std::exchange(index.repeat_step, 0);
        repeat.accesses = trace.accesses - accesses_before;
        repeat.gathered = gathered_ - gathered_before;
        index.known += (times - 1) * repeat.iterations;
        trace.accesses = checked_add(accesses_before, checked_multiply(times, repeat.accesses));
        gathered_ = gathered_before + times * repeat.gathered;
    }

    TraceItem& add_marker(TraceItem::Kind kind) {
        close_segment();
        trace.items.emplace_back().kind = kind;
        return trace.items.back();
    }

    void add_straight(const Straight& code) {
        if (segment_.traced.size() >= 4 * segment_accesses) close_segment();
        std::size_t gathers = 0;
        bool extends_part = false;
        for (const CoreInstruction& instruction : code) {
            data_decided_ = data_decided_ || instruction.depends_on_data;
            if (instruction.access != nullptr)
                add_access(instruction);
            else if (extends_part)
                ++gap_.parts.back().count;
            else
                gap_.parts.push_back({&instruction, nullptr, 1});
            extends_part = instruction.access == nullptr;
            gathers += instruction.gathers() ? 1 : 0;
        }
        segment_.gathered += gathers;
    }

    void add_access(const CoreInstruction& instruction) {
        gap_.to = &instruction;
        close_gap();
        gap_.from = &instruction;

        const Access& access = *instruction.access;
        Request request = source_.request_at_origin(instruction);
        request.unforeseen = std::exchange(data_decided_, false);
        AddressBase base;
        for (IndexId id = 0; id < indices_.size(); ++id) {
            const std::uint64_t bytes = source_.bytes_of(access, access.affine.coefficient(id));
            if (bytes == 0) continue;
            const IndexValue& index = indices_[id];
            request.address += bytes * index.known;
            if (index.varies) base.terms.push_back({id, bytes});
            if (index.repeat_step != 0)
                base.terms.push_back({static_cast<std::uint32_t>(indices_.size() + id), bytes * index.repeat_step});
        }
        std::vector<AddressBase>& bases = segment_.bases;
        const auto is_equal = [&](const AddressBase& other) {
            return other.parent == no_id && other.terms == base.terms;
        };
        auto place = static_cast<std::uint32_t>(std::ranges::find_if(bases, is_equal) - bases.begin());
        if (place == bases.size()) bases.push_back(std::move(base));
        if (instruction.gathers()) {
            const auto gathered = static_cast<std::uint32_t>(segment_.gathered + instruction.gather_rank);
            bases.push_back({{}, place, gathered, source_.bytes_of(access, 1)});
            place = static_cast<std::uint32_t>(bases.size() - 1);
        }
        segment_.traced.push_back({request, place});
    }

    void close_gap() {
        gap_.registers = registers_;
        (segment_.traced.empty() ? segment_.lead : segment_.traced.back().gap) =
            gaps_.intern(std::exchange(gap_, {}));
    }

    void close_segment() {
        if (gap_ == Gap{}) return;
        close_gap();
        segment_.accesses = segment_.traced.size();
        trace.accesses = checked_add(trace.accesses, segment_.accesses);
        gathered_ += segment_.gathered;
        trace.items.push_back(std::exchange(segment_, {}));
    }

    const StreamSource& source_;
    GapTable& gaps_;
    PathWalker walker_;
    CoreRegister registers_;
    std::vector<IndexValue> indices_;

    TraceItem segment_;
    Gap gap_;
    bool data_decided_ = false;  ///< since the last access
    std::size_t gathered_ = 0;   ///< by the gathers of all closed segments
};

}  // namespace

std::shared_ptr<const AccessTrace> TraceCache::trace(ProfileId profile) {
    if (const auto found = traces_.find(profile); found != traces_.end()) return found->second;
    constexpr std::size_t most_traced_accesses = 1'000'000;
    if (traced_accesses_ > most_traced_accesses) {
        traces_.clear();
        traced_accesses_ = 0;
    }
    TraceBuilder builder(source_, profile, gaps_);
    auto made = std::make_shared<const AccessTrace>(std::move(builder.trace));
    for (const TraceItem& item : made->items) traced_accesses_ += item.traced.size() + 1;
    return traces_[profile] = std::move(made);
}

}  // namespace spansim
