#include "workloads/openmp/runtime/trace.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>

// The linker defines these, unless the program has no site.
extern "C" __attribute__((weak)) spansim::openmp::Site __start_spansim_sites[], __stop_spansim_sites[];

namespace spansim::openmp {
namespace {

constexpr std::uint64_t hash_multiplier = 0x9e3779b97f4a7c15;

Failure logged_failure = Failure::none;

template <class Range>
std::string_view bytes_of(const Range& items) {
    const auto bytes = std::as_bytes(std::span(items));
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void write_log(const LogHeader& header, std::vector<std::string_view> parts) {
    const char* descriptor = std::getenv(log_variable);
    if (descriptor == nullptr) return;
    parts.insert(parts.begin(), bytes_of(std::span(&header, 1)));
    off_t offset = 0;
    for (std::string_view part : parts)
        while (!part.empty()) {
            const ssize_t written = pwrite(std::atoi(descriptor), part.data(), part.size(), offset);
            if (written <= 0) return std::perror("spansim: cannot write the program's counts");
            offset += written;
            part.remove_prefix(written);
        }
}

std::string sentence(const char* place, const std::string& text) {
    return *place == '\0' ? text : place + (": " + text);
}

std::uint64_t hash_of(const OpCounts& counts, std::uint64_t site) {
    std::uint64_t weight = hash_multiplier, hash = site * weight;
#pragma GCC unroll 16
    for (const std::uint64_t count : counts.values) hash += count * (weight *= hash_multiplier);
    return hash;
}

std::uint64_t hash_of(std::span<const Word> words) {
    std::uint64_t hash = 0;
    for (const Word word : words) hash = (hash + word.bits + 1) * hash_multiplier;
    return hash;
}

/// Most lists are a few words long, which memcmp is slow for.
bool same(std::span<const Word> a, std::span<const Word> b) {
    if (a.size() != b.size()) return false;
    std::uint32_t difference = 0;
    for (std::size_t i = 0; i < a.size(); ++i) difference |= a[i].bits ^ b[i].bits;
    return difference == 0;
}

}  // namespace

std::span<Site> sites() { return {__start_spansim_sites, __stop_spansim_sites}; }

void log_failure(Failure failure, const std::string& message) {
    if (logged_failure != Failure::none && failure != Failure::race) return;
    LogHeader header{};
    header.failure = logged_failure = failure;
    write_log(header, {{message.c_str(), message.size() + 1}});
}

void stop() {
    std::fflush(nullptr);
    _exit(0);
}

[[gnu::noinline]] void fail(Failure failure, const char* place, const std::string& reason) {
    log_failure(failure, sentence(place, reason));
    stop();
}

// Reserved pages cost nothing until they are used, and the words are never copied.
Trace::Trace() { words_.reserve((log_limit_mebibytes << 20) / sizeof(Word)); }

[[gnu::noinline]] std::uint32_t Trace::find_profile(const Site& step, const OpCounts& counts) {
    const std::uint64_t site = number_of(step);
    const std::uint32_t number = profile_numbers_.find_or_add(hash_of(counts, site), [&](std::uint32_t known) {
        return profiles_[known].site == site && same(profiles_[known].counts, counts);
    });
    if (number == profiles_.size()) {
        profiles_.push_back({counts, site});
        check_size(0);
    }
    return number;
}

[[gnu::noinline]] std::uint32_t Trace::list(std::span<const Word> words) {
    const std::uint32_t number = list_numbers_.find_or_add(
        hash_of(words), [&](std::uint32_t known) { return same(words_of(known), words); });
    if (number == ends_.size()) {
        check_size(words.size());
        words_.insert(words_.end(), words.begin(), words.end());
        ends_.push_back(static_cast<std::uint32_t>(words_.size()));
    }
    return number;
}

void Trace::add_interval(std::span<const Word> words) {
    if (!runs_.empty() && runs_.back().times != std::numeric_limits<std::uint32_t>::max() &&
        same(words_of(runs_.back().list), words)) {
        ++runs_.back().times;
    } else {
        runs_.push_back({list(words), 1});
        check_size(0);
    }
}

[[gnu::noinline]] void Trace::check_size(std::size_t open_words) const {
    const std::uint64_t bytes = bytes_of(profiles_).size() + bytes_of(words_).size() + bytes_of(ends_).size() +
                                bytes_of(runs_).size() + open_words * sizeof(Word);
    if (bytes >= log_limit_mebibytes << 20)
        fail(Failure::refusal, "",
             "the record of the program's tasks, locks and unequal iterations passes the limit of " +
                 std::to_string(log_limit_mebibytes) + " MiB; use a smaller input, or larger tasks");
}

double Trace::operations() const {
    std::vector<double> by_list(ends_.size());
    for (std::uint32_t list = 0; list < ends_.size(); ++list) {
        double last = 0;
        for (const Word word : words_of(list)) {
            if (word.event() == Event::work)
                by_list[list] += last = static_cast<double>(total(profiles_[word.operand()].counts));
            else if (word.event() == Event::times)
                by_list[list] += last * word.operand();
            else if (names_list(word.event()))
                by_list[list] += last = by_list[word.operand()];
        }
    }
    double sum = 0;
    for (const LogRun& run : runs_) sum += by_list[run.list] * run.times;
    return sum;
}

void Trace::write(bool counted, bool knows_team_size) const {
    if (logged_failure != Failure::none) return;
    LogHeader header{Failure::none,    counted,      knows_team_size, sites().size(), 0, 0,
                     profiles_.size(), ends_.size(), words_.size(),   runs_.size()};
    std::string names, notes, uncounted;
    for (const Site& site : sites()) {
        names.append(site.name) += '\0';
        if (site.reached == 0) continue;
        if (site.kind != SiteKind::library) {
            notes.append(sentence(site.place, site.text)) += '\0';
            ++header.notes;
        } else if (site.function == nullptr) {
            uncounted.append(site.name) += '\0';
            ++header.uncounted;
        }
    }
    write_log(header,
              {names, notes, uncounted, bytes_of(profiles_), bytes_of(ends_), bytes_of(words_), bytes_of(runs_)});
}

}  // namespace spansim::openmp
