// Loops, sections, `single` and `master`.

#include <cstring>

#include "workloads/openmp/runtime/team.hpp"

namespace spansim::openmp {
namespace {

/// Patterns of paths are remembered, for loops that run again on like data, until they take this much.
constexpr std::size_t most_remembered_patterns = (std::size_t{32} << 20) / most_paths;

bool is_static(Schedule schedule) { return schedule == Schedule::blocks || schedule == Schedule::cyclic; }

std::uint64_t chunk_size(std::int64_t chunk) { return std::clamp<std::int64_t>(chunk, 1, Word::largest_operand); }

void append_iterations(std::vector<Word>& words, Word word, std::uint64_t times) {
    const std::size_t size = words.size();
    std::uint64_t more = times - 1;
    if (word.event() != Event::work && word.event() != Event::guarded) return words.push_back(word);
    if (size >= 1 && words.back() == word) {
        more = times;
    } else if (size >= 2 && words.back().event() == Event::times && words[words.size() - 2] == word) {
        more = times + words.back().operand();
        words.pop_back();
    } else {
        words.push_back(word);
    }
    for (; more > Word::largest_operand; more -= Word::largest_operand + 1)
        words.insert(words.end(), {{Event::times, Word::largest_operand}, word});
    if (more != 0) words.emplace_back(Event::times, more);
}

OpCounts cost_of_path(std::span<const OpCounts> costs, unsigned path) {
    OpCounts counts = costs[0];
    for (std::size_t bit = 0; bit + 1 < costs.size(); ++bit)
        if ((path >> bit & 1) != 0) add_counts(counts, costs[bit + 1]);
    return counts;
}

}  // namespace

/// Whether a forked region's loop is timed as one task, whose chunks go to whichever core is free.
bool Team::floats(Schedule schedule) const {
    return is_forked_ && !replays_ && !is_static(schedule) && schedule != Schedule::sections;
}

void Team::begin_share(Schedule schedule, std::int64_t chunk, std::int64_t last, bool is_ordered) {
    Share& share = thread_->shares.back();
    share = {schedule, chunk_size(chunk), static_cast<std::uint64_t>(last + 1), is_ordered};
    if (!is_forked_ || !shares() || (!is_ordered && (is_static(schedule) || schedule == Schedule::sections)))
        return;
    if (thread_->shared_loops == shared_loops_.size()) shared_loops_.emplace_back();
    share.shared = &shared_loops_[thread_->shared_loops++];
    if (!floats(schedule)) return;
    cut();
    emit({Event::position, ++thread_->position});
}

Chunk Team::next_chunk() {
    Share& share = thread_->shares.back();
    const bool splits = is_forked_ && shares();
    const std::uint64_t threads = splits ? size() : 1, number = splits ? thread_->number : 0,
                        all = share.iterations;
    std::uint64_t first = 0, count = 0, stride = all;
    if (!splits || share.schedule == Schedule::blocks || share.schedule == Schedule::sections) {
        first = number * (all / threads) + std::min(number, all % threads);
        if (share.chunks_taken == 0) count = all / threads + (number < all % threads ? 1 : 0);
    } else if (share.schedule == Schedule::cyclic) {
        first = (share.chunks_taken * threads + number) * share.chunk;
        count = share.chunk;
        stride = std::min(threads * share.chunk, all);
    } else {
        if (share.shared->next < all) yield();
        first = share.shared->next;
        count = share.schedule == Schedule::guided ? std::max(share.chunk, divide_up(all - first, threads))
                                                   : share.chunk;
        share.shared->next = std::min(all, first + count);
    }
    ++share.chunks_taken;
    first = std::min(first, all);
    count = std::min(count, all - first);
    share.iteration = first;
    // The compiler's own code goes on to a cyclic schedule's later chunks, so the last of them counts here.
    const bool is_last = splits && share.schedule == Schedule::cyclic && !share.is_ordered
                             ? count != 0 && (all - 1) / share.chunk % threads == number
                             : count != 0 && first + count == all;
    const auto lower = static_cast<std::int64_t>(first);
    return {lower, lower + static_cast<std::int64_t>(count) - 1, static_cast<std::int64_t>(stride), is_last,
            count != 0};
}

void Team::begin_loop(Site& site, Schedule schedule, std::int64_t chunk, std::int64_t last) {
    if (!shares_or_notes(site)) {
        unshared_loop_ = &site;
        return;
    }
    require_region(site);
    Thread& thread = *thread_;
    Share& share = thread.shares.front();
    const auto add_header = [&](std::vector<Word>& words) {
        words.emplace_back(Event::loop, number_of(site));
        words.emplace_back(Event::schedule, static_cast<std::uint32_t>(schedule));
        words.emplace_back(Event::chunk, chunk_size(chunk));
    };
    if (floats(schedule)) {
        thread.iterations = &share.shared->words;
        if (thread.iterations->empty()) {
            thread.iterations->emplace_back(Event::position, thread.position);
            add_header(*thread.iterations);
        }
    } else if (is_forked_ && std::exchange(share.has_begun, true) && !thread.words.empty() &&
               thread.words.back() == Word(Event::end_loop)) {
        thread.words.pop_back();  // A thread's chunks make one task.
    } else {
        cut();
        add_header(thread.words);
    }
    push(Frame::Kind::loop, site);
    has_constructs_ = !is_forked_;
    if (races_.active() && !is_forked_) check_loop(schedule, chunk_size(chunk), last);
}

/// OpenMP promises that static loops of equal length and chunk give each thread the same iterations.
[[gnu::noinline]] void Team::check_loop(Schedule schedule, std::uint64_t chunk, std::int64_t last) {
    std::uint32_t group = ++owner_groups_;
    if (is_static(schedule)) {
        const std::uint64_t key = schedule == Schedule::blocks ? 0 : chunk;
        const auto alike = std::ranges::find_if(
            static_loops_, [&](const StaticLoop& loop) { return loop.chunk == key && loop.last == last; });
        if (alike == static_loops_.end())
            static_loops_.push_back({key, last, group});
        else
            group = alike->group;
    }
    races_.flush();
    races_.replicated = false;
    races_.order.begin_loop(group, chunk, is_static(schedule));
}

void Team::separate_iterations() {
    if (!races_.active() || is_forked_ || !shares()) return;
    races_.flush();
    races_.order.next_iteration();
}

bool Team::needs_checks(std::span<Footprint> footprints, std::uint64_t iterations) {
    if (!races_.active()) return false;
    if (shares() && !is_forked_) return races_.needs_checks(footprints, iterations);
    for (Footprint& footprint : footprints) footprint.needs_check = 1;
    return true;
}

void Team::add_iteration(Word word, std::uint64_t times) {
    Thread& thread = *thread_;
    if (thread.iterations->size() == thread.iterations->capacity()) trace_.check_size(thread.iterations->size());
    append_iterations(*thread.iterations, word, times);
    thread.frames.back().first_word = thread.words.size();
}

void Team::end_iteration() {
    if (!shares()) return;
    Frame& frame = thread_->frames.back();
    if (thread_->words.size() == frame.first_word) {
        if (const Word strand = take_strand(); strand != Word{}) add_iteration(strand, 1);
        return;
    }
    cut();
    if (!is_forked_)
        note(*frame.step, "an iteration or section that creates tasks is timed as a task, on any free core");
    frame.has_children = false;
    frame.dependents.reset();
    add_iteration(wrap(Event::iteration, frame.first_word), 1);
}

void Team::add_iterations(const OpCounts& counts, std::uint64_t iterations) {
    if (!shares()) return add_counts(unshared_counts_, counts, iterations);
    if (iterations == 0) return;
    if (is_forked_) {
        thread_->clock += total(counts) * iterations;
        changes_ += counts[Op::store];
    }
    if (__spansim_counting == 0) return;
    if (const Word work = trace_.work(*thread_->frames.back().step, counts); work != Word{})
        add_iteration(work, iterations);
}

void Team::add_paths(std::span<const OpCounts> costs, std::string_view paths) {
    constexpr std::size_t few_runs = 8;
    std::uint32_t changes = 0;
    for (std::size_t i = 1; i < paths.size(); ++i) changes += paths[i] != paths[i - 1];
    if (changes >= few_runs && shares() && __spansim_counting != 0 && !is_forked_)
        return add_iteration(path_pattern(costs, paths), 1);
    for (std::size_t first = 0, end = 0; first < paths.size(); first = end) {
        end = changes == 0 ? paths.size() : std::min(paths.find_first_not_of(paths[first], first), paths.size());
        add_iterations(cost_of_path(costs, static_cast<std::uint8_t>(paths[first])), end - first);
    }
}

Word Team::path_pattern(std::span<const OpCounts> costs, std::string_view paths) {
    const void* loop = costs.data();
    std::string key(sizeof loop, '\0');
    std::memcpy(key.data(), &loop, sizeof loop);
    key += paths;
    if (const auto known = path_patterns_.find(key); known != path_patterns_.end()) return known->second;

    std::array<Word, 256> by_path{};
    std::vector<Word> words;
    for (const std::uint8_t path : paths) {
        if (by_path[path] == Word{})
            by_path[path] = trace_.work(*thread_->frames.back().step, cost_of_path(costs, path));
        append_iterations(words, by_path[path], 1);
    }
    const Word pattern{Event::pattern, trace_.list(words)};
    if (path_patterns_.size() < most_remembered_patterns) path_patterns_.emplace(std::move(key), pattern);
    return pattern;
}

void Team::end_loop() {
    if (!shares())
        return add_counts(__spansim_in_team != 0 ? __spansim_counts : unshared_loop_->function->counts,
                          std::exchange(unshared_counts_, {}));
    Thread& thread = *thread_;
    if (std::exchange(thread.iterations, &thread.words) == &thread.words) emit(Event::end_loop);
    thread.frames.pop_back();
    if (!races_.active()) return;
    races_.flush();
    races_.order.end_loop();
    set_replicated();
}

bool Team::begin_single(Site& site) {
    if (!shares()) return true;
    require_region(site);
    cut();
    if (is_forked_) {
        if (replays_)
            yield();
        else
            emit({Event::position, ++thread_->position});
        if (++thread_->singles <= singles_) return false;
        ++singles_;
    }
    push(Frame::Kind::single, site);
    set_owner({++owner_groups_, 0}, false);
    return true;
}

bool Team::begin_master(Site& site, std::uint64_t thread) {
    if (!shares()) return thread == 0;
    require_region(site);
    if (thread_->number != thread) return false;
    cut();
    push(Frame::Kind::master, site);
    set_owner({}, false);
    return true;
}

void Team::end_block() {
    if (!shares()) return;
    cut();
    const Frame& frame = thread_->frames.back();
    const bool is_master = frame.kind == Frame::Kind::master;
    if (!is_forked_ || (!is_master && !replays_))
        emit(wrap(is_master ? Event::master : Event::single, frame.first_word));
    thread_->frames.pop_back();
    has_constructs_ = !is_forked_;
    set_replicated();
}

void Team::copy_private(Site& site, void* variables, void (*copy)(void*, void*), bool has_values) {
    if (is_forked_ && shares()) {
        if (has_values) copied_variables_ = variables;
        barrier(site);
        if (!has_values) copy(variables, copied_variables_);
    }
    barrier(site);
}

}  // namespace spansim::openmp
