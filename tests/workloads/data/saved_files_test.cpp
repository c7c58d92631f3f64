// Data files as spreadsheets save them, damaged, and past their limits.

#include "isa/support/error.hpp"
#include "tests/support/support.hpp"
#include "workloads/data/labelled_text.hpp"
#include "workloads/data/mat.hpp"
#include "workloads/data/word_vectors.hpp"
#include "workloads/mnist/labels.hpp"

namespace spansim {
namespace {

using namespace test;

TEST_CASE("labels file: a damaged first row is not taken for a title or a comment") {
    const Folder folder;
    for (const std::string first : {"#REF!,7", "about 0,7", "#0;7", "inf,7"}) {
        const auto path = folder.write("labels.csv", "sample,label\n" + first + "\n1,2\n2,1\n");
        CHECK_CONTAINS(message_of<InputError>([&] { mnist::read_labels_file(path); }), ":2: found '" + first);
    }
    const auto path = folder.write("labels.csv", "Results of lab 1\n# such as 0,7\n#made,2024\n0,7\n1,2\n");
    CHECK(mnist::read_labels_file(path).labels == std::vector<std::uint8_t>{7, 2});
}

TEST_CASE("labelled text: the quotes around a cell are no part of its labels") {
    const Folder folder;
    const auto text = read_labelled_text(folder.write("text", "\"label\"\t\"text\"\n\"a b\"\t\"One two\"\n"), 9);
    REQUIRE(text.rows.size() == 1);
    CHECK(text.rows[0].labels == std::vector<std::string>{"a", "b"});
    CHECK(text.vocabulary == Vocabulary{{"one", 1}, {"two", 2}});
}

TEST_CASE("mat: no flipped bit in a compressed variable gives other numbers") {
    const Folder folder;
    const std::string bytes = read_file(source_path("tests/fuzz/samples/compressed.mat"), mebibyte);
    const std::vector<float> saved{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11};
    CHECK(MatFile(folder.write("z.mat", bytes)).read<float>("Z") == saved);
    // Each flip is in the last 24 bytes of Z: its values and its checksum.
    const std::size_t end = 136 + static_cast<std::uint8_t>(bytes[132]);
    for (std::size_t bit = 8 * (end - 24); bit < 8 * end; ++bit) {
        std::string damaged = bytes;
        damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
        std::vector<float> read;
        const auto message =
            message_of<InputError>([&] { read = MatFile(folder.write("z.mat", damaged)).read<float>("Z"); });
        CHECK_MESSAGE((contains(message, "damaged") || read == saved), "bit ", bit, ": ", message);
    }
}

TEST_CASE("data files: a line past the limit is refused before it is split") {
    const Folder folder;
    const auto path = folder.write("long", "the" + std::string(16 << 20, '\t') + "1");
    const std::string message = "long:1: longer than the limit of ";
    CHECK_CONTAINS(message_of<InputError>([&] { mnist::read_labels_file(path); }), message + "10,000 bytes");
    CHECK_CONTAINS(message_of<InputError>([&] { read_labelled_text(path, 9); }), message + "16,777,216 bytes");
    CHECK_CONTAINS(message_of<InputError>([&] { read_word_vectors(path, {{"the", 1}}, 1); }), message);
}

}  // namespace
}  // namespace spansim
