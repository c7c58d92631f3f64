#include "workloads/data/npy.hpp"

#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/random.hpp"
#include "tests/support/support.hpp"
#include "tests/workloads/data/npy_files.hpp"

namespace spansim {
namespace {

using namespace test;
using namespace std::string_literals;

std::vector<float> npy_floats(const std::string& descr, const std::string& shape, const std::string& data) {
    return parse_npy(npy_file(descr, shape, data), "a.npy").floats();
}

TEST_CASE("npy: every type is read in either byte order") {
    using Floats = std::vector<float>;
    CHECK(npy_floats("|b1", "(2,)", "\1\0"s) == Floats{1, 0});
    CHECK(npy_floats("|i1", "(2,)", "\xff\2") == Floats{-1, 2});
    CHECK(npy_floats("|u1", "(2,)", "\xff\2") == Floats{255, 2});
    CHECK(npy_floats("<i2", "()", "\xfe\xff") == Floats{-2});
    CHECK(npy_floats(">u2", "(1L,)", "\1\2") == Floats{258});
    CHECK(npy_floats(">i4", "(1,)", "\xff\xff\xff\xfd") == Floats{-3});
    CHECK(npy_floats("<u4", "(1,)", "\0\0\0\x80"s) == Floats{0x1p31F});
    CHECK(npy_floats("<i8", "(1, 1)", "\xfc\xff\xff\xff\xff\xff\xff\xff") == Floats{-4});
    CHECK(npy_floats(">u8", "(1,)", "\x80\0\0\0\0\0\0\0"s) == Floats{0x1p63F});
    CHECK(npy_floats(">f2", "(4,)", "\x3e\0\xc0\0\0\1\x7c\0"s) == Floats{1.5F, -2, 0x1p-24F, INFINITY});
    CHECK(npy_floats("<f4", "(1,)", "\0\0\xc0\x3f"s) == Floats{1.5F});
    CHECK(npy_floats(">f8", "(1,)", "\xbf\xe0\0\0\0\0\0\0"s) == Floats{-0.5F});
    CHECK(npy_floats("<f4", "(0, 3)", "").empty());
}

TEST_CASE("npy: Fortran's order becomes row-major") {
    std::string data;
    for (int k = 0; k < 4; ++k)
        for (int j = 0; j < 3; ++j)
            for (int i = 0; i < 2; ++i) data += {static_cast<char>(12 * i + 4 * j + k), 0};
    const NumberArray array = parse_npy(npy_file("<i2", "(2, 3, 4)", data, true), "a.npy");
    CHECK(array.shape == std::vector<std::int64_t>{2, 3, 4});
    const auto values = array.whole_numbers<std::int64_t>("a.npy");
    for (int i = 0; i < 24; ++i) CHECK(values.at(i) == i);
}

TEST_CASE("npy: a written file is laid out as NumPy's, and reads back") {
    const std::vector<float> values{1, 2.5F, -3};
    const std::string bytes = npy_bytes(NumberArray::of<float>(NumberType::float32, {3}, values));
    CHECK(bytes.starts_with("\x93NUMPY\1\0\x76\0{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }  "s));
    CHECK(bytes.size() == 128 + 12);
    CHECK(bytes[127] == '\n');
    CHECK(parse_npy(bytes, "a.npy").floats() == values);
}

TEST_CASE("npy: other files are refused") {
    const std::pair<std::string, std::string> cases[] = {
        {"<html>Not found</html>", "found a web page, as a failed download leaves, that starts '<html>Not found"},
        {npy_file("|O", "(1,)", "pickle"), "the dtype '|O'"},
        {npy_file("<c8", "(1,)", "12345678"), "the dtype '<c8'"},
        {npy_file("|u1", "(3,)", "12"), "claims 3 values of 1 bytes, but it holds 2 bytes"},
        {npy_file("|u1", "(4294967296, 4294967296, 0)", ""), "its header claims"},
        {npy_file("|u1", "(-1,)", "1"), "damaged .npy header"},
        {npy_file("|u1", "(1,)", "1").substr(0, 30), "truncated"}};
    for (const auto& entry : cases)
        CHECK_CONTAINS(message_of<InputError>([&] { parse_npy(entry.first, "a.npy"); }), entry.second);
    const NumberArray half = parse_npy(npy_file(">f2", "(1,)", "\x38\0"s), "a.npy");
    CHECK_CONTAINS(message_of<InputError>([&] { half.whole_numbers<std::uint8_t>("x"); }),
                   "x: found the value 0.5; expected whole numbers from 0 to 255");
}

TEST_CASE("npy: a damaged file is refused, or has as many values as its shape") {
    const std::string sample = npy_file(">i2", "(2, 3)", "abcdefghijkl", true);
    Random random(5);
    for (int trial = 0; trial < 3000; ++trial) {
        std::string bytes = sample;
        bytes.replace(random.below(bytes.size()), random.below(3), sample, random.below(sample.size()),
                      random.below(3));
        message_of<InputError>([&] {
            const NumberArray array = parse_npy(bytes, "a.npy");
            std::int64_t size = 1;
            for (const auto extent : array.shape) size *= extent;
            CHECK(std::ssize(array.floats()) == size);
        });
    }
}

}  // namespace
}  // namespace spansim
