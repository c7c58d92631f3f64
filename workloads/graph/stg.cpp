#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "workloads/graph/formats.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::uint64_t largest_stg_file = 512 * mebibyte;
constexpr std::uint64_t most_tasks = 5'000'000;
constexpr std::uint64_t most_stg_edges = 50'000'000;
constexpr std::uint64_t largest_cost = std::numeric_limits<std::int64_t>::max();

/// The numbers of a text, between white space and # comments.
class Numbers {
public:
    Numbers(const std::string& path, const std::string& text)
        : path_(path), at_(text.c_str()), end_(at_ + text.size()) {
        skip_to_word();
    }

    /// The next number, which must be from `least` to `most`. `expected` gives the words for the message if not.
    template <class Describe>
    std::uint64_t take(std::uint64_t least, std::uint64_t most, const Describe& expected) {
        // Faster than from_chars, on the path that is most of a large graph's time.
        const char* after = at_;
        std::uint64_t number = 0;
        for (; *after >= '0' && *after <= '9' && number <= largest_cost / 10; ++after)
            number = 10 * number + (*after - '0');
        if (after == at_ || !ends_word(*after) || number < least || number > most) refuse_next(expected());
        at_ = after;
        last_line_ = line_;
        if (at_[0] == ' ' && at_[1] >= '0')
            ++at_;
        else
            skip_to_word();
        return number;
    }

    bool ended() const { return at_ == end_; }
    bool line_continues() const { return !ended() && line_ == last_line_; }
    std::size_t line() const { return line_; }

    [[noreturn]] void refuse_next(const std::string& expected) const {
        if (ended()) refuse(path_, last_line_, "found the end of the file; expected " + expected);
        const std::string_view word(at_, std::find_if(at_, end_, ends_word));
        refuse(path_, line_, fmt::format("found {}; expected {}", quoted_excerpt(word), expected));
    }

private:
    static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
    static bool ends_word(char c) { return is_space(c) || c == '#' || c == '\0'; }

    void skip_to_word() {
        for (bool in_comment = false; at_ != end_; ++at_) {
            if (*at_ == ' ') continue;
            if (*at_ == '\n' || (*at_ == '\r' && at_[1] != '\n')) {
                ++line_;
                in_comment = false;
            } else if (*at_ == '#') {
                in_comment = true;
            } else if (!in_comment && !is_space(*at_)) {
                return;
            }
        }
    }

    const std::string& path_;
    const char* at_;
    const char* end_;
    std::size_t line_ = 1;       ///< of the next number
    std::size_t last_line_ = 1;  ///< of the one before
};

}  // namespace

Outcome read_stg(const std::string& path, Recorder& recorder) {
    const std::string text = read_text(path, largest_stg_file);
    refuse_other_formats(path, text);
    Numbers numbers(path, text);
    const std::uint64_t stated =
        numbers.take(0, most_tasks, [] { return "the number of tasks, from 0 to " + with_commas(most_tasks); });
    if (numbers.line_continues()) numbers.refuse_next("the number of tasks on a line of its own");

    const std::uint64_t last = stated + 1;
    const auto numbering = [&] {
        return fmt::format("{} tasks take records 0 to {}, with the entry and the exit", stated, last);
    };
    // Whatever the file states, a number takes at least two of its bytes.
    const std::uint64_t most_numbers = text.size() / 2 + 1;
    GraphBuilder builder(recorder, path, std::min(last + 1, most_numbers), std::min(most_stg_edges, most_numbers));
    std::vector<TaskId> predecessors;
    std::uint64_t edges = 0;
    // Some published files count the entry and the exit among their tasks. They differ from a file that was cut
    // short in that they end with an exit: a task of no cost that follows others, and that nothing comes after.
    bool is_at_exit = false;
    TaskId latest_predecessor = 0;
    std::uint64_t id = 0;
    for (; id <= last && !(id == stated && is_at_exit && numbers.ended()); ++id) {
        const std::size_t line = numbers.line();
        numbers.take(id, id, [&] { return fmt::format("the record of task {} ({})", id, numbering()); });
        const Cycles cost = numbers.take(0, largest_cost, [&] {
            return fmt::format("the cost of task {}, a whole number from 0 to 2^63 - 1", id);
        });
        const std::uint64_t count = numbers.take(0, most_stg_edges - edges, [&] {
            return fmt::format("how many predecessors task {} has (at most {} in a file)", id,
                               with_commas(most_stg_edges));
        });
        edges += count;

        // A long list may go on over several lines, but the next record starts a line.
        predecessors.clear();
        while (predecessors.size() < count)
            predecessors.push_back(static_cast<TaskId>(numbers.take(0, last, [&] {
                return fmt::format("a predecessor of task {}, one of the tasks 0 to {}", id, last);
            })));
        if (numbers.line_continues())
            refuse(path, line,
                   fmt::format("task {} states {} predecessors but lists another number of them; expected "
                               "'id cost count predecessors...', with no communication costs",
                               id, count));

        for (const TaskId predecessor : predecessors)
            latest_predecessor = std::max(latest_predecessor, predecessor);
        is_at_exit = cost == 0 && count > 0 && latest_predecessor < id;

        const InstanceRange instance{builder.costing(cost), 1};
        builder.add(std::to_string(id), line, {}, {&instance, 1}, predecessors);
    }
    if (!numbers.ended()) numbers.refuse_next(fmt::format("the end of the file ({})", numbering()));
    builder.run();

    Outcome outcome;
    outcome.results = {{"tasks", static_cast<std::int64_t>(id)}, {"edges", static_cast<std::int64_t>(edges)}};
    outcome.assumptions.emplace_back("free communication");
    return outcome;
}

}  // namespace spansim::graph_file
