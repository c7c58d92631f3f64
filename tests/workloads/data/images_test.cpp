#include "workloads/data/images.hpp"

#include <fmt/ranges.h>

#include "isa/support/error.hpp"
#include "tests/support/support.hpp"
#include "tests/workloads/data/npy_files.hpp"

namespace spansim {
namespace {

using namespace test;
using namespace std::string_literals;

/// Two images of 2 x 2 pixels, and how `images_at` shows them.
const std::string two_images = "\0\1\2\xff\4\5\6\7"s;
const std::string two_idx_images = "\0\0\10\3\0\0\0\2\0\0\0\2\0\0\0\2"s + two_images;
const std::string two_idx_labels = "\0\0\10\1\0\0\0\2\7\3"s;
const std::string two_unlabelled = "0 1 2 255 4 5 6 7: ", two_labelled = two_unlabelled + "7 3";

/// "pixels: labels", or the message of the refusal.
std::string images_at(const std::string& path, MnistPart part = MnistPart::test, const ImageShape& shape = {2, 2}) {
    try {
        const Images images = read_images(path, shape, part);
        const std::vector<std::uint8_t> pixels(images.pixels.begin(), images.pixels.end());
        return fmt::format("{}: {}", fmt::join(pixels, " "), fmt::join(images.labels, " "));
    } catch (const InputError& error) {
        return error.what();
    }
}

std::string images_in(const std::string& bytes, const ImageShape& shape = {2, 2}) {
    const Folder folder;
    return images_at(folder.write("f", bytes), MnistPart::test, shape);
}

TEST_CASE("images: a table gives the same however it was saved") {
    for (const char* text :
         {"label,pixel0,pixel1,pixel2,pixel3\n7,0,1,2,255\n3,4,5,6,7\n", "7,0,1,2,255\n3,4,5,6,7",
          "p10,p11,label,p8,p9\n2,255,7,0,1\n6,7,3,4,5", "p0,p1,p2,p3,numeral\n0,1,2,255,7\n4,5,6,7,3",
          "label,p0,p1,p2,p3,usage\n7,0,1,2,255,test\n3,4,5,6,7,",
          "\uFEFFDigits;;;;\r\n\r\nLabel;1x1;1x2;2x1;2x2\r\n7;0;1;2;255\r\n;;;;\r\n3;4;5;6;7;\r\n",
          "\"p1\",\"p2\",\"p3\",\"p4\",\"class\"\n0.0, 1,\"2\",2.55e2,7\n4,5,6,7,\"3\"\n",
          ",label,0a,1a,2a,3a\n0,7,0,1,2,255\n1000000,3,4,5,6,7\n", "7\t0\t1\t2\t255\r3\t4\t5\t6\t7\r"})
        CHECK_MESSAGE(images_in(text) == two_labelled, std::string(text));
    CHECK(images_in("pixel0,pixel1,pixel2,pixel3\n0,1,2,255\n4,5,6,7\n") == two_unlabelled);
}

TEST_CASE("images: a header of column numbers is not an image") {
    const std::string header = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16\n";
    CHECK(images_in(header + "5,9,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n", {4, 4}) ==
          "9 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0: 5");
}

TEST_CASE("images: a bad table is refused with its line") {
    const std::pair<const char*, const char*> cases[] = {
        {"7,0,1,2,255\n3,4,5,6\n", "f:2: found 4 columns; expected 5"},
        {"7,0,1,2,255\n3,4,5,6,7,8\n", "f:2: found 6 columns; expected 5"},
        {"7,0,1,2,256\n", "f:1: found '256' in column 5; expected a pixel"},
        {"7,0,,2,3\n", "f:1: found '' in column 3"},
        {"7,0,0.5,2,3\n", "found '0.5' in column 3"},
        {"seven,0,1,2,3\n", "found 'seven' in column 1; expected a label"},
        {"7,0,1,2,3,4\n", "f:1: found 6 columns; expected one for each of the 4 pixels"},
        {"p0,p1,p2,p3,a,b\n0,1,2,3,4,5\n", "f:1: found 6 columns"},
        {"7,0,1\n7,0,1,2,3\n", "with 3 columns"},
        {"0,1,2,3,7\n0,4,5,6,3\n", "the labels may be in the last"},
        {"label,a,b,c,d\n", "found no images"},
        {"<!DOCTYPE html>\n<p>1,2,3,4,5</p>",
         "found a web page, as a failed download leaves, that starts '<!DOCTYPE"},
        {"\x89PNG\r\n\x1a\n", "starts with the bytes 89 50 4e 47"},
        {"", "found an empty file"}};
    for (const auto& [text, message] : cases) CHECK_CONTAINS(images_in(text), message);
}

TEST_CASE("images: any format may be packed, in one gzip member or several") {
    const Folder folder;
    folder.write("idx", two_idx_images);
    folder.write("csv", "0,1,2,255\n" + std::string(3'000'000, '\n') + "4,5,6,7\n");
    REQUIRE(folder
                .run("gzip -k idx csv && zip -q csv.zip csv && (head -c 9 idx | gzip; tail -c +10 idx | gzip) > "
                     "joined.gz && head -c -1 idx.gz > cut.gz && head -c 60 csv.zip > cut.zip")
                .status == 0);
    for (const char* name : {"idx.gz", "csv.gz", "csv.zip", "joined.gz"})
        CHECK(images_at(folder.path(name)) == two_unlabelled);
    for (const char* name : {"cut.gz", "cut.zip"}) CHECK_CONTAINS(images_at(folder.path(name)), "truncated");
}

TEST_CASE("images: a .npz file gives the part that is asked for, or its only one") {
    const Folder folder;
    folder.write("x_test.npy", npy_file("|u1", "(2, 2, 2)", two_images));
    folder.write("y_test.npy", npy_file("<i2", "(2, 1)", "\7\0\3\0"s));
    folder.write("x_train.npy", npy_file(">f2", "(1, 4)", "\x3c\0\x40\0\x42\0\x44\0"s));
    folder.write("y_train.npy", npy_file("|u1", "(1,)", "\5"));
    REQUIRE(folder.run("zip -q both.npz *.npy && zip -q0 test.npz *test.npy && zip -q none.npz y*").status == 0);
    CHECK(images_at(folder.path("both.npz")) == two_labelled);
    CHECK(images_at(folder.path("both.npz"), MnistPart::train) == "1 2 3 4: 5");
    CHECK(images_at(folder.path("test.npz"), MnistPart::train) == two_labelled);
    CHECK(has_test_set(folder.path("both.npz"), {2, 2}));
    CHECK_FALSE(has_test_set(folder.path("test.npz"), {2, 2}));
    CHECK_CONTAINS(images_at(folder.path("none.npz")), "expected the arrays x_test and y_test");
}

TEST_CASE("images: channels may come first or last") {
    CHECK(images_in(npy_file("|u1", "(1, 2, 1, 3)", "\1\2\3\4\5\6"), {1, 3, 2}) == "1 2 3 4 5 6: ");
    CHECK(images_in(npy_file("|u1", "(1, 1, 3, 2)", "\1\4\2\5\3\6"), {1, 3, 2}) == "1 2 3 4 5 6: ");
    CHECK_CONTAINS(images_in(npy_file("|u1", "(1, 3, 2)", "\1\2\3\4\5\6"), {2, 3}), "3 x 2 pixels, expected 2 x 3");
}

TEST_CASE("images: a folder's files are found where downloads put them") {
    const auto found_in = [](std::initializer_list<std::string> stems) {
        const Folder folder;
        for (const std::string& stem : stems) {
            folder.run("mkdir -p $(dirname " + stem + ")");
            folder.write(stem + "-images-idx3-ubyte", two_idx_images);
            folder.write(stem + "-labels-idx1-ubyte", two_idx_labels);
        }
        return images_at(folder.path());
    };
    for (const char* stem : {"t10k", "MNIST/raw/t10k", "data/FashionMNIST/raw/t10k", "gzip/emnist-digits-test"})
        CHECK_MESSAGE(found_in({stem}) == two_labelled, std::string(stem));
    CHECK(found_in({"t10k", "emnist-digits-test", "MNIST/raw/t10k"}) == two_labelled);
    CHECK_CONTAINS(found_in({"MNIST/raw/t10k", "KMNIST/raw/t10k"}), "found several sets of images");
    CHECK_CONTAINS(found_in({"emnist-digits-test", "emnist-letters-test"}), "found several sets of images");
    CHECK_CONTAINS(found_in({"train"}), "found no t10k-images");
}

}  // namespace
}  // namespace spansim
