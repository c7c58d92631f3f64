#include "workloads/graph/dot_syntax.hpp"

#include <cgraph.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <exception>
#include <memory>
#include <mutex>
#include <numeric>

#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/graph/builder.hpp"
#include "workloads/graph/dot_tokens.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::uint64_t largest_dot_file = 64 * mebibyte;
constexpr std::size_t most_nodes = 500'000, most_subgraphs = 500'000, most_edges = 2'000'000;
constexpr std::size_t deepest_subgraph = 100;

/// cgraph gives every node, edge and subgraph a value for each attribute of its kind, and enters every node and
/// edge in each subgraph around it. A small file could so take any time and memory, and is refused once it has cost
/// this.
constexpr std::uint64_t most_copied_bytes = 2 * gibibyte;
constexpr std::uint64_t bytes_of_an_entry = 64;

/// Hands cgraph the tokens of a file, and notes each node and edge as cgraph makes it.
class DotParser {
public:
    DotParser(const std::string& path, std::string_view text) : path_(path), tokens_(path, text) {}

    DotGraph parse() && {
        // cgraph's parser keeps its state in globals.
        static std::mutex one_at_a_time;
        const std::lock_guard lock(one_at_a_time);
        const std::unique_ptr<Agraph_t, decltype(&agclose)> graph(read_graph(), agclose);
        if (failure_) std::rethrow_exception(failure_);
        if (!graph || has_syntax_error()) refuse_token("not DOT: ");
        if (agisdirected(graph.get()) == 0)
            refuse(path_, header_line_, "found an undirected graph; expected a digraph");
        while (!tokens_.next().empty())
            if (tokens_.current().text != ";") refuse_token("expected one graph, but ");
        return collect(graph.get());
    }

private:
    struct Declaration {
        Agnode_t* node = nullptr;
        std::uint64_t order = 0;
        bool has_attributes = false;
    };

    /// The subgraphs, the nodes or the edges.
    struct Kind {
        std::size_t count = 0;
        std::vector<std::size_t> longest_default;  ///< by the attribute's number
        std::uint64_t bytes_each = 0;
    };

    /// cgraph passes this back when it starts the graph, which is the first chance to ask for callbacks.
    struct Discipline : Agdisc_t {
        DotParser* parser = nullptr;
    };

    static DotParser& self(void* state) { return *static_cast<DotParser*>(state); }
    static bool has_syntax_error() { return agerrors() >= AGERR; }

    Agraph_t* read_graph() {
        static Agcbdisc_t callbacks = [] {
            Agcbdisc_t all{};
            all.graph.ins = all.node.ins =
                all.edge.ins = [](Agraph_t*, Agobj_t* object, void* state) { self(state).made(object); };
            all.graph.mod = all.node.mod =
                all.edge.mod = [](Agraph_t*, Agobj_t* object, void* state, Agsym_t* key) {
                    self(state).attribute_set(object, key);
                };
            return all;
        }();
        static Agiodisc_t io = AgIoDisc;
        io.afread = [](void* state, char* into, int room) { return self(state).hand_over(into, room); };
        static Agiddisc_t ids = AgIdDisc;
        ids.open = [](Agraph_t* graph, Agdisc_t* discipline) {
            DotParser* const parser = static_cast<Discipline*>(discipline)->parser;
            parser->root_ = graph;
            parser->header_line_ = parser->tokens_.previous().line;
            agpushdisc(graph, &callbacks, parser);
            return AgIdDisc.open(graph, discipline);
        };
        Discipline discipline{AgDefaultDisc, this};
        discipline.io = &io;
        discipline.id = &ids;

        agseterr(AGMAX);  // It would print its own messages.
        agreseterrors();
        try {
            return agread(this, &discipline);
        } catch (...) {
            // One statement can make billions of edges, and only an exception from a callback ends it. The parser
            // still points into the graph then, so the graph must stay for good.
            static auto* const abandoned = new std::vector<Agraph_t*>;
            abandoned->push_back(root_);
            throw;
        }
    }

    /// Giving nothing tells cgraph that the file has ended. Its scanner could not recover from an exception.
    int hand_over(char* into, int room) noexcept {
        try {
            if (pending_.empty() && !failure_ && !has_syntax_error()) next_token();
        } catch (...) {
            failure_ = std::current_exception();
        }
        if (failure_) return 0;
        const std::size_t length = pending_.copy(into, room);
        pending_.remove_prefix(length);
        return static_cast<int>(length);
    }

    void next_token() {
        pending_ = tokens_.next();
        if (pending_ == "{ " && ++depth_ > deepest_subgraph) refuse_size();
        if (pending_ == "} " && depth_ > 0) --depth_;
        copy(depth_ > 2 ? (depth_ - 2) * bytes_of_an_entry : 0);
    }

    /// cgraph acts on a statement when it has seen the token after it.
    std::size_t statement_line() const { return tokens_.previous().line; }

    Kind& kind(unsigned type) { return kinds_[std::min<unsigned>(type, AGEDGE)]; }
    static std::uint32_t number_of(void* node) { return AGSEQ(node) - 1; }

    void made(Agobj_t* object) {
        ++kind(AGTYPE(object)).count;
        if (kind(AGRAPH).count > most_subgraphs || kind(AGNODE).count > most_nodes ||
            kind(AGEDGE).count > most_edges)
            refuse_size();
        copy(kind(AGTYPE(object)).bytes_each + depth_ * bytes_of_an_entry);
        if (AGTYPE(object) == AGNODE) {
            nodes_.push_back({agnameof(object), statement_line(), {}});
            declarations_.push_back({reinterpret_cast<Agnode_t*>(object), ++declared_});
        } else if (AGTYPE(object) != AGRAPH) {
            auto* const edge = reinterpret_cast<Agedge_t*>(object);
            nodes_[number_of(aghead(edge))].predecessors.push_back(number_of(agtail(edge)));
        }
    }

    /// The object is a graph when an attribute is first used, or is given a default.
    void attribute_set(Agobj_t* object, Agsym_t* key) {
        if (AGTYPE(object) == AGRAPH) {
            Kind& objects = kind(key->kind);
            const auto id = static_cast<std::size_t>(key->id);
            objects.longest_default.resize(std::max(objects.longest_default.size(), id + 1));
            const std::size_t bytes = bytes_of_an_entry + std::string_view(key->defval).size();
            if (objects.longest_default[id] == 0) copy(objects.count * bytes_of_an_entry);
            if (bytes > objects.longest_default[id])
                objects.bytes_each += bytes - std::exchange(objects.longest_default[id], bytes);
            return;
        }
        copy(std::string_view(agxget(object, key)).size());
        if (AGTYPE(object) != AGNODE || declarations_[number_of(object)].has_attributes) return;
        declarations_[number_of(object)] = {reinterpret_cast<Agnode_t*>(object), ++declared_, true};
        nodes_[number_of(object)].line = statement_line();
    }

    void copy(std::uint64_t bytes) {
        if ((copied_ += bytes) > most_copied_bytes)
            refuse(path_, statement_line(),
                   "past the limit for DOT of 2 GiB of attributes and members of subgraphs, over all their copies");
    }

    DotGraph collect(Agraph_t* graph) {
        std::vector<std::uint32_t> sorted(nodes_.size()), places(nodes_.size());
        std::iota(sorted.begin(), sorted.end(), 0);
        std::ranges::sort(sorted, {}, [&](std::uint32_t node) { return declarations_[node].order; });
        for (std::uint32_t place = 0; place < sorted.size(); ++place) places[sorted[place]] = place;

        DotGraph result;
        result.name = agnameof(graph);
        result.nodes.reserve(sorted.size());
        for (const std::uint32_t number : sorted) {
            DotNode& node = result.nodes.emplace_back(std::move(nodes_[number]));
            boost::replace_all(node.name, "\\\\", "\\");  // As Graphviz shows it.
            for (std::uint32_t& predecessor : node.predecessors) predecessor = places[predecessor];
        }
        for (Agsym_t* key = nullptr; (key = agnxtattr(graph, AGNODE, key)) != nullptr;) {
            std::vector<std::string>* values = nullptr;
            for (std::size_t number = 0; number < places.size(); ++number) {
                const char* const value = agxget(declarations_[number].node, key);
                if (*value == '\0') continue;
                if (values == nullptr)
                    values =
                        &result.node_attributes.try_emplace(lower_case(key->name), places.size()).first->second;
                (*values)[places[number]] = value;
            }
        }
        for (Agsym_t* key = nullptr; (key = agnxtattr(graph, AGEDGE, key)) != nullptr;)
            result.edge_attributes.insert(lower_case(key->name));
        return result;
    }

    [[noreturn]] void refuse_token(std::string_view prefix) const {
        const std::string_view token = tokens_.current().text, before = tokens_.previous().text;
        refuse(path_, tokens_.current().line,
               fmt::format("{}found {} {}", prefix, token.empty() ? "the end of the file" : quoted_excerpt(token),
                           before.empty() ? "in place of 'digraph'" : "after " + quoted_excerpt(before)));
    }

    [[noreturn]] void refuse_size() const {
        refuse(path_, statement_line(),
               fmt::format("past the limits for DOT of {} nodes, {} edges, {} subgraphs and nesting {} deep",
                           with_commas(most_nodes), with_commas(most_edges), with_commas(most_subgraphs),
                           deepest_subgraph));
    }

    const std::string& path_;
    DotTokens tokens_;
    std::string_view pending_;  ///< what cgraph has yet to take of the current token
    std::exception_ptr failure_;
    std::size_t depth_ = 0;
    std::size_t header_line_ = 1;
    Agraph_t* root_ = nullptr;

    std::vector<DotNode> nodes_;  ///< in the order that cgraph made them
    std::vector<Declaration> declarations_;
    std::uint64_t declared_ = 0;
    std::array<Kind, 3> kinds_;
    std::uint64_t copied_ = 0;
};

}  // namespace

DotGraph parse_dot(const std::string& path) {
    std::string text = read_text(path, largest_dot_file);
    refuse_other_formats(path, text);
    if (text.find('\r') != std::string::npos) {
        boost::replace_all(text, "\r\n", "\n");
        std::ranges::replace(text, '\r', '\n');
    }
    return DotParser(path, text).parse();
}

}  // namespace spansim::graph_file
