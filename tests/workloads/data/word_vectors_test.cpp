#include "workloads/data/word_vectors.hpp"

#include "isa/support/error.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

using namespace test;

const Vocabulary three_words{{"up", 1}, {"odd", 2}, {"down", 3}};
const std::vector<float> up_and_down{0, 0, 1, -2, 0, 0, 3, 4};

std::vector<float> vectors_of(const std::string& bytes) {
    const Folder folder;
    return read_word_vectors(folder.write("e.txt", bytes), three_words, 2);
}

TEST_CASE("word vectors: words that the file lacks are zero") {
    for (const char* bytes :
         {"down 3 4\nother 9 9\nup 1 -2e0\n", "3 2\r\ndown\t3\t4 \r\n up 1 -2\r\n", "\uFEFFdown 3 4\rup 1 -2"})
        CHECK(vectors_of(bytes) == up_and_down);
}

TEST_CASE("word vectors: an entry of several words is none of them") {
    CHECK(vectors_of("up and away 9 9\nup 1 -2\n. . . 9 9\ndown 3 4\ndown 66 9 9\nodd one 9 9\n") == up_and_down);
}

TEST_CASE("word vectors: a file may be packed, beside those of other dimensions") {
    const Folder folder;
    folder.write("2d.txt", "2 2\nup 1 -2\ndown 3 4\n");
    folder.write("3d.txt", "2 3\nup 9 9 9\ndown 9 9 9\n");
    REQUIRE(folder
                .run("gzip -k 2d.txt && zip -q one.zip 2d.txt && zip -q all.zip 3d.txt 2d.txt &&"
                     "head -c -9 2d.txt.gz > cut.gz")
                .status == 0);
    for (const char* name : {"2d.txt.gz", "one.zip", "all.zip"})
        CHECK(read_word_vectors(folder.path(name), three_words, 2) == up_and_down);
    const auto refusal = [&](const char* name, int dimension) {
        return message_of<InputError>([&] { read_word_vectors(folder.path(name), three_words, dimension); });
    };
    CHECK_CONTAINS(refusal("cut.gz", 2), "unexpected end of file");
    CHECK_CONTAINS(refusal("all.zip", 4), "expected exactly one file with vectors of 4 values");
}

TEST_CASE("word vectors: lines keep their numbers wherever the file is cut into pieces") {
    // Lines are 11 bytes long, so that these shifts put the end of a piece at each byte of a line.
    std::string lines;
    for (int line = 0; line < 100'000; ++line) lines += "other 9 9\r\n";
    for (std::size_t shift = 0; shift < 11; ++shift)
        CHECK_CONTAINS(message_of<InputError>([&] { vectors_of(std::string(shift, ' ') + lines + "up 1\r\n"); }),
                       "e.txt:100001: found 1 values");
}

TEST_CASE("word vectors: other files are refused") {
    const auto refusal = [](const std::string& bytes) {
        return message_of<InputError>([&] { vectors_of(bytes); });
    };
    CHECK_CONTAINS(refusal("up 1 2 3\n"),
                   "e.txt:1: found 3 values for 'up', but the net's embedding (ch_input) has 2");
    CHECK_CONTAINS(refusal("up 1 2\ndown 1 2 3\n"), "e.txt:2: found 3 values for 'down'");
    CHECK_CONTAINS(refusal("up 1 nan\n"), "found 'nan', expected a finite number");
    CHECK_CONTAINS(refusal("up 1,5 2\n"), "found '1,5'");
    CHECK_CONTAINS(refusal("up,1,2\n"), "none of the text's words in text that starts 'up,1,2'");
    CHECK_CONTAINS(refusal(std::string("1 2\nup \0\0", 9)), "NUL bytes");
}

}  // namespace
}  // namespace spansim
