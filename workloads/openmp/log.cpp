#include "workloads/openmp/log.hpp"

#include <algorithm>
#include <set>

#include "isa/support/error.hpp"

namespace spansim::openmp {
namespace {

std::vector<std::string> read_texts(std::FILE* file, std::uint64_t count) {
    std::vector<std::string> texts;
    while (texts.size() < count) {
        std::string& text = texts.emplace_back();
        for (int letter = 0; (letter = std::getc(file)) != 0; text += static_cast<char>(letter))
            require_sound(letter != EOF);
    }
    return texts;
}

template <class Item>
std::vector<Item> read_items(std::FILE* file, std::uint64_t count) {
    require_sound(count <= (2 * log_limit_mebibytes << 20) / sizeof(Item));
    std::vector<Item> items(count);
    require_sound(count == 0 || std::fread(items.data(), sizeof(Item), count, file) == count);
    return items;
}

void check_numbers(const Log& log) {
    require_sound(std::ranges::is_sorted(log.list_ends) &&
                  (log.list_ends.empty() ? 0 : log.list_ends.back()) == log.words.size());
    for (std::uint32_t list = 0; list < log.list_ends.size(); ++list)
        for (const Word word : log.list(list)) {
            const Event event = word.event();
            if (names_list(event)) require_sound(word.operand() < list);
            if (event == Event::work) require_sound(word.operand() < log.profiles.size());
            if (event == Event::loop || event == Event::place)
                require_sound(word.operand() < log.site_names.size());
        }
    for (const LogProfile& profile : log.profiles) require_sound(profile.site < log.site_names.size());
    for (const LogRun& run : log.runs) require_sound(run.list < log.list_ends.size());
}

}  // namespace

void require_sound(bool sound) {
    if (!sound)
        throw ProgramFault(
            "the program's counts are missing or damaged; it must end by returning from main or calling exit, and "
            "write only to its own memory");
}

std::optional<Log> read_log(std::FILE* file) {
    std::rewind(file);
    LogHeader header{};
    if (std::fread(&header, sizeof header, 1, file) != 1) return std::nullopt;
    Log log;
    log.failure = header.failure;
    if (log.failure != Failure::none) {
        log.message = read_texts(file, 1).front();
        return log;
    }
    log.counted = header.counted != 0;
    log.knows_team_size = header.knows_team_size != 0;
    log.site_names = read_texts(file, header.sites);
    std::set<std::string> seen;
    for (std::string& note : read_texts(file, header.notes))
        if (seen.insert(note).second) log.notes.push_back(std::move(note));
    const auto calls = read_texts(file, header.uncounted);
    const std::set<std::string> uncounted(calls.begin(), calls.end());
    log.uncounted.assign(uncounted.begin(), uncounted.end());
    log.profiles = read_items<LogProfile>(file, header.profiles);
    log.list_ends = read_items<std::uint32_t>(file, header.lists);
    log.words = read_items<Word>(file, header.words);
    log.runs = read_items<LogRun>(file, header.runs);
    check_numbers(log);
    return log;
}

}  // namespace spansim::openmp
