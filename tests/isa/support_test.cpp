#include "tests/support/support.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "isa/support/checked.hpp"
#include "isa/support/files.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/random.hpp"
#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"

using namespace spansim;

TEST_CASE("lines end in LF, CRLF or CR, and blank ones are skipped but counted") {
    LineReader lines("a\r\n \n\rb\rc");
    std::string seen;
    while (const auto line = lines.next()) seen += std::string(*line) + std::to_string(lines.number());
    CHECK(seen == "a1b4c5");
    for (const std::size_t length : {1023, 1024, 1025, 5000}) {
        const std::string text = std::string(length, 'x') + "\r\ny";
        LineReader long_lines(text);
        CHECK(long_lines.next().value_or("").size() == length);
        CHECK(long_lines.next() == "y");
        CHECK(long_lines.number() == 2);
    }
}

TEST_CASE("numbers are read whole or not at all") {
    CHECK(parse_integer(" +12 ") == 12);
    for (const char* bad : {"", "1.5", "1 2", "+-1", "99999999999999999999"}) CHECK_FALSE(parse_integer(bad));
    CHECK(parse_number("1e-3") == 0.001);
    CHECK(with_commas(10'198'000) == "10,198,000");
    CHECK_THROWS_AS(checked_multiply(std::uint64_t{1} << 32, std::uint64_t{1} << 32), InputError);
}

TEST_CASE("a read stops at its limit, also on a stream without end") {
    CHECK_CONTAINS(test::message_of<InputError>([] { read_file("/dev/zero", mebibyte); }),
                   "limit of 1,048,576 bytes");
}

TEST_CASE("an output file replaces the old one only when committed, and leaves nothing behind") {
    const test::Folder folder;
    const std::string path = folder.write("out", "old");
    OutputFile(path).write("abandoned");

    if (const pid_t child = fork(); child == 0) {
        std::signal(SIGINT, SIG_DFL);
        OutputFile interrupted(path);
        interrupted.write("half");
        interrupted.flush();
        std::raise(SIGINT);
        _exit(0);
    } else {
        int status = 0;
        waitpid(child, &status, 0);
        CHECK(WIFSIGNALED(status));
    }
    CHECK(folder.read("out") == "old");

    folder.run("ln -s out link");
    OutputFile finished(folder.path("link"));
    finished.write("new");
    finished.commit();
    CHECK(folder.read("out") == "new");
    CHECK(folder.run("ls -A").out == "link\nout\n");
}

TEST_CASE("a full disk is an error") {
    OutputFile full("/dev/full");
    full.write("bytes");
    CHECK_CONTAINS(test::message_of<InputError>([&] { full.commit(); }), "No space left");
}

TEST_CASE("whole numbers may have an exponent, and sizes a binary unit") {
    CHECK(parse_whole("2.5e3") == 2500);
    for (const char* bad : {"1.000", "1e-1", "1e300", "e", "1,000"}) CHECK_FALSE(parse_whole(bad));
    CHECK(parse_bytes("1.5 gib") == 3 << 29);
    for (const char* bad : {"4MB", "0.1KiB", "MiB"}) CHECK_FALSE(parse_bytes(bad));
}

TEST_CASE("words are split and quoted as bash does") {
    Random random(1);
    std::string script, expected;
    for (int line = 0; line < 500; ++line) {
        std::string text;
        for (int length = 0; length < 8; ++length) text += "ab '\"\\"[random.below(6)];
        CHECK(shell_words(for_shell(text), "") == std::vector{text});
        std::vector<std::string> found;
        if (!test::message_of<InputError>([&] { found = shell_words(text, ""); }).empty()) continue;
        script += "printf '<%s>' start " + text + "\n";
        expected += "<start>";
        for (const auto& word : found) expected += "<" + word + ">";
    }
    CHECK(std::ranges::count(script, '\n') > 100);
    CHECK(test::run(script).out == expected);
}

TEST_CASE("jobs are delivered in order, up to the first that fails") {
    std::vector<int> delivered;
    const auto next = [&, taken = 0]() mutable -> Job {
        if (taken == 60) throw InputError("taking");
        return [&, number = taken++]() -> Delivery {
            if (number >= 50) throw InputError(std::to_string(number));
            usleep(number % 3 * 200);
            return [&, number] { delivered.push_back(number); };
        };
    };
    CHECK(test::message_of<InputError>([&] { run_in_order(16, next); }) == "50");
    CHECK((delivered.size() == 50 && std::ranges::is_sorted(delivered)));
}
