#include "isa/execute/lanes/shortcuts.hpp"

#include <algorithm>

namespace spansim {
namespace {

class ShortcutMatcher {
    using Kind = LaneStatement::Kind;

public:
    ShortcutMatcher(const LaneCode& code, const KernelFacts& facts) : code_(code), facts_(facts) {}

    /// The constant, if the statements start with the form Shortcut::sum.
    std::optional<float> start_of_sum(std::span<const LaneStatement> from) const {
        if (from.size() < 2 || from[0].kind != Kind::compute || from[0].opcode != Opcode::fmove || !from[1].nest ||
            code_.nests[*from[1].nest].sum != from[0].result)
            return std::nullopt;
        for (const auto& [reg, value] : code_.literals)
            if (reg == from[0].operands[0]) return meaning::f(value);
        return std::nullopt;
    }

    /// The sum is mentioned by its move, twice by its addition, and by the store.
    bool stores_sum(std::span<const LaneStatement> from) const {
        return from.size() > 2 && stores(from[2], from[0].result) && facts_.mentions.at(from[0].result) == 4;
    }

    bool copies_through_table(std::span<const LaneStatement> from) const {
        return from.size() > 2 && gathers(from[1], from[0]) && stores(from[2], from[1].result) &&
               facts_.mentions.at(from[1].result) == 2;
    }

    std::optional<GatheredTerm> gathered_term(const LaneStatement& loop) const {
        const auto& body = loop.body;
        const auto follows_index = [&](const LaneStatement& load) {
            const Affine& affine = code_.accesses[load.access].affine;
            return affine.coefficient(loop.loop.index) == 1 && moving_indices(affine) == 1;
        };
        for (std::size_t at = 0; at + 1 < body.size(); ++at) {
            const LaneStatement &table = body[at], &source = body[at + 1];
            if (!gathers(source, table) || !follows_index(table) ||
                moving_indices(code_.accesses[source.access].affine) != 0 || loop.reductions.size() != 1 ||
                std::ranges::count(std::span(loop.reductions[0].operands).first(2), body.back().result) != 1)
                continue;
            if (body.size() == 2) return GatheredTerm{{}, table.access, source.access, source.result};
            if (body.size() != 4 || at > 1) continue;
            const LaneStatement &factor = body[at == 0 ? 2 : 0], &product = body[3];
            if (is_plain_load(factor) && follows_index(factor) && product.opcode == Opcode::fmul &&
                factor.result != source.result && factor.result != table.result &&
                std::minmax(product.operands[0], product.operands[1]) == std::minmax(factor.result, source.result))
                return GatheredTerm{factor.access, table.access, source.access, product.result};
        }
        return std::nullopt;
    }

private:
    static std::ptrdiff_t moving_indices(const Affine& affine) {
        return std::ssize(affine.coefficients) - std::ranges::count(affine.coefficients, 0);
    }

    bool moves_words(const LaneStatement& statement, Kind kind) const {
        if (statement.kind != kind) return false;
        const ArrayId array = code_.accesses[statement.access].array;
        return facts_.arrays[array].element_bytes() == sizeof(Word) &&
               (kind == Kind::store || !facts_.arrays_written.contains(array));
    }

    bool is_plain_load(const LaneStatement& load) const {
        return moves_words(load, Kind::load) && !code_.accesses[load.access].offset;
    }

    bool stores(const LaneStatement& store, LaneRegister reg) const {
        return moves_words(store, Kind::store) && store.operands[0] == reg && !code_.accesses[store.access].offset;
    }

    /// Whether `table` loads the one computed subscript of `source`, and nothing else. That has the stride 1, so
    /// `source` mentions its register twice: as the subscript and as the offset.
    bool gathers(const LaneStatement& source, const LaneStatement& table) const {
        if (!is_plain_load(table) || !moves_words(source, Kind::load)) return false;
        const Access& access = code_.accesses[source.access];
        return access.offset == table.result && access.computed.size() == 1 &&
               facts_.mentions.at(table.result) == 3;
    }

    const LaneCode& code_;
    const KernelFacts& facts_;
};

}  // namespace

void mark_shortcuts(std::vector<LaneStatement>& block, LaneCode& code, const KernelFacts& facts) {
    const ShortcutMatcher matcher(code, facts);
    for (std::span from(block); !from.empty(); from = from.subspan(1)) {
        mark_shortcuts(from[0].body, code, facts);
        if (const auto start = matcher.start_of_sum(from)) {
            code.nests[*from[1].nest].start = start;
            from[0].shortcut = matcher.stores_sum(from) ? Shortcut::stored_sum : Shortcut::sum;
        } else if (matcher.copies_through_table(from)) {
            from[0].shortcut = Shortcut::table_copy;
        }
    }
}

std::optional<GatheredTerm> match_gathered_term(const LaneStatement& loop, const LaneCode& code,
                                                const KernelFacts& facts) {
    return ShortcutMatcher(code, facts).gathered_term(loop);
}

}  // namespace spansim
