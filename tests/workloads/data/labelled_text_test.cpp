#include "workloads/data/labelled_text.hpp"

#include "isa/support/error.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

using namespace test;

/// Each row as "labels:tokens;".
std::string rows_of(const std::string& bytes, std::int64_t length = 20) {
    const Folder folder;
    const LabelledText text = read_labelled_text(folder.write("t.txt", bytes), length);
    std::vector<std::string> words(text.vocabulary.size() + 1);
    for (const auto& [word, number] : text.vocabulary) words.at(number) = word;
    std::string shown;
    for (const auto& row : text.rows) {
        for (const auto& label : row.labels) shown += label + ":";
        for (const auto token : row.tokens) shown += " " + words.at(token);
        shown += ";";
    }
    return shown;
}

TEST_CASE("labelled text: tokens are lower-cased runs of word characters that are not all digits") {
    CHECK(rows_of("a\tThe “Base” party’s 12 4th a_b,ÉTÉ\xC2\xA0x-1") == "a: the base party s 4th a_b été x;");
    CHECK(rows_of("a\t1 one 2 two 3 three\n", 2) == "a: one two;");
}

TEST_CASE("labelled text: rows are the same however the file was saved") {
    for (const char* bytes :
         {"a b\tone\nc\t\n", "\uFEFFa  b \tone \r\n\r\nc\t\r\n", "7\ta b\tone\n8\tc\t\n",
          "Label\tText\na b\tone\nc\t", "A title\t\t\n7\ta b\tone\n8\tc\t", "a b\tone\t\nc\t\t\n\t\t\n"})
        CHECK(rows_of(bytes) == "a:b: one;c:;");
}

TEST_CASE("labelled text: the first row may have no text") {
    CHECK(rows_of("1\ta\t\n2\tb\tone\n") == "a:;b: one;");
    CHECK(rows_of("a\t\t\nb\tone\t\n") == "a:;b: one;");
}

TEST_CASE("labelled text: other files are refused") {
    const auto refusal = [](const std::string& bytes) { return message_of<InputError>([&] { rows_of(bytes); }); };
    CHECK_CONTAINS(refusal("a,one\n"), "t.txt:1: found 0 tabs");
    CHECK_CONTAINS(refusal("a\tone\n\nb\ttwo\tthree\n"),
                   "t.txt:3: found 3 tab-separated columns, but the first row has 2");
    CHECK_CONTAINS(refusal("a\t\xE9t\xE9\n"), "UTF-8");
    CHECK_CONTAINS(refusal("\n"), "no rows");
}

}  // namespace
}  // namespace spansim
