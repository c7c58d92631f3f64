#include "sim/study/check/suite.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "isa/support/files.hpp"
#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t largest_suite = mebibyte;
/// The TOML library recurses once for each part of a dotted key, so too many dots would overflow the stack.
constexpr std::int64_t most_suite_dots = 16'000;
constexpr std::size_t longest_case_name = 200;

class SuiteReader {
public:
    explicit SuiteReader(const std::string& path) : path_(path) {}

    std::vector<CheckCase> cases(const toml::table& suite) const {
        std::vector<CheckCase> cases;
        std::set<std::string> names;
        for (const auto& [key, node] : suite) {
            if (lower_case(key.str()) != "case" || !node.is_array_of_tables())
                fail(node, fmt::format("found {}; expected [[case]] before each case", quoted_excerpt(key.str())));
            for (const toml::node& entry : *node.as_array()) {
                cases.push_back(case_of(*entry.as_table()));
                if (!names.insert(cases.back().name).second)
                    fail(entry, fmt::format("a second case is named {}; each needs a name of its own",
                                            quoted_excerpt(cases.back().name)));
            }
        }
        if (cases.empty()) throw InputError(path_ + ": found no case; expected [[case]] with a name and a run");
        return cases;
    }

private:
    [[noreturn]] void fail(const toml::node& node, const std::string& message) const {
        throw InputError(fmt::format("{}:{}: {}", path_, node.source().begin.line, message));
    }

    template <class Value, class Valid>
    Value value_of(const std::string& key, const toml::node& node, std::string_view expected,
                   const Valid& valid) const {
        const auto value = node.value<Value>();
        if (value && node.is_boolean() == std::is_same_v<Value, bool> && valid(*value)) return *value;
        std::string found = "a list, table or date";
        if (const auto* text = node.as_string()) found = "the text " + quoted_excerpt(text->get());
        if (const auto* number = node.as_floating_point()) found = fmt::format("{}", number->get());
        if (const auto* number = node.as_integer()) found = fmt::format("{}", number->get());
        if (const auto* flag = node.as_boolean()) found = fmt::format("{}", flag->get());
        fail(node, fmt::format("{} is {}; expected {}", key, found, expected));
    }

    bool flag_of(const std::string& key, const toml::node& node) const {
        return value_of<bool>(key, node, "true or false", [](bool) { return true; });
    }

    void assign(CheckCase& entry, const std::string& key, const toml::node& node) const {
        if (key == "name") {
            entry.name = trim(value_of<std::string>(
                key, node, "one line of at most 200 bytes, in quotes", [](const std::string& name) {
                    return name.size() <= longest_case_name && std::ranges::none_of(name, [](unsigned char letter) {
                               return std::iscntrl(letter) != 0;
                           });
                }));
        } else if (key == "run") {
            entry.run =
                trim(value_of<std::string>(key, node, R"(a workload and its options, such as "mnist --cores 64")",
                                           [](const std::string&) { return true; }));
            entry.words = shell_words(entry.run, fmt::format("{}:{}: run", path_, node.source().begin.line));
        } else if (key == "tolerance") {
            entry.allowance.tolerance =
                value_of<double>(key, node, "a fraction from 0 to below 1, such as 0.02 for 2%",
                                 [](double part) { return part >= 0 && part < 1; });
        } else if (key == "allow_faster") {
            entry.allowance.faster = flag_of(key, node);
        } else if (key == "record") {
            entry.record = flag_of(key, node);
        } else {
            const std::vector<std::string> keys{"name",      "run",          "min_speedup", "max_tp",
                                                "tolerance", "allow_faster", "record"};
            fail(
                node,
                fmt::format(
                    "found the key {}; expected name, run, min_NAME, max_NAME, tolerance, allow_faster or record{}",
                    quoted_excerpt(key), suggestion(key, keys)));
        }
    }

    /// `key` is min_NAME or max_NAME.
    void add_bound(CheckCase& entry, const std::string& key, const toml::node& node) const {
        const Quantity quantity(key.substr(4));
        const std::string text = node.value_or(std::string());
        double limit = 0;
        if (quantity.is_yes_or_no() && node.is_boolean())
            limit = flag_of(key, node) ? 1 : 0;
        else if (const auto bytes = parse_bytes(text); bytes && !parse_number(text))
            limit = static_cast<double>(*bytes);
        else
            limit = value_of<double>(
                key, node, quantity.is_result() ? "a number" : "a number of at least 0",
                [&](double number) { return std::isfinite(number) && (number >= 0 || quantity.is_result()); });
        using enum Bound::Relation;
        entry.bounds.push_back({quantity, lower_case(key).starts_with("min_") ? at_least : at_most, limit});
    }

    CheckCase case_of(const toml::table& table) const {
        CheckCase entry;
        std::set<std::string> seen;
        for (const auto& [written_key, node] : table) {
            const std::string key = lower_case(written_key.str());
            if (!seen.insert(key).second) fail(node, fmt::format("this case has {} twice", quoted_excerpt(key)));
            if (!key.starts_with("min_") && !key.starts_with("max_"))
                assign(entry, key, node);
            else if (const auto* section = node.as_table())  // as TOML reads a key such as max_memory.banks
                for (const auto& [name, value] : *section)
                    add_bound(entry, fmt::format("{}.{}", written_key.str(), name.str()), value);
            else
                add_bound(entry, std::string(written_key.str()), node);
        }
        if (!entry.record && (entry.allowance.tolerance != 0 || entry.allowance.faster))
            fail(table,
                 "this case has record = false, so there is no record for tolerance or allow_faster to apply to");
        if (entry.name.empty()) fail(table, R"(this case has no name; expected a line such as name = "mnist-64")");
        if (entry.words.empty())
            fail(table, R"(this case runs nothing; expected a line such as run = "mnist --cores 64")");
        return entry;
    }

    const std::string& path_;
};

}  // namespace

std::vector<CheckCase> read_suite(const std::string& path) {
    const std::string text = read_text(path, largest_suite);
    if (std::ranges::count(text, '.') > most_suite_dots)
        throw InputError(fmt::format("{}: holds more than {} full stops, the limit for a suite; split it", path,
                                     with_commas(most_suite_dots)));
    try {
        return SuiteReader(path).cases(toml::parse(text));
    } catch (const toml::parse_error& error) {
        throw InputError(fmt::format("{}:{}: expected TOML, with text in straight quotes: {}", path,
                                     error.source().begin.line, error.description()));
    }
}

}  // namespace spansim
