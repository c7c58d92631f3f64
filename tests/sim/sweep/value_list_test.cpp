#include "sim/study/sweep/value_list.hpp"

#include "isa/support/error.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

std::string expanded(const std::string& text) {
    const ValueList list("key", text);
    std::string values;
    for (std::uint64_t i = 0; i < list.size(); ++i) values += (i == 0 ? "" : " ") + list[i];
    return values;
}

}  // namespace

TEST_CASE("a list holds values, ranges, steps and factors") {
    CHECK(expanded("1, 2,8") == "1 2 8");
    CHECK(expanded("3..3") == "3");
    CHECK(expanded("0..70:16") == "0 16 32 48 64");
    CHECK(expanded("1..1000:x10") == "1 10 100 1000");
    CHECK(expanded("1..243:x3") == "1 3 9 27 81 243");
    CHECK(expanded("0.25..4:x2") == "0.25 0.5 1 2 4");
    CHECK(expanded("0.1..0.3:0.1") == "0.1 0.2 0.3");
    CHECK(expanded("-0.3..0.1:0.1") == "-0.3 -0.2 -0.1 0 0.1");
    CHECK(expanded("0..9999999999999:10000000000000") == "0");
    CHECK(expanded("1..4,4..16:x2,3") == "1 2 3 4 8 16");
    CHECK(expanded("1KiB..4kib:x2,1.5MiB") == "1024 2048 4096 1572864");
    CHECK(expanded("08,0,0.5,007.dot") == "08 0 0.5 007.dot");
    CHECK(expanded("list,1/2,../nets/a.config") == "list 1/2 ../nets/a.config");
}

TEST_CASE("a long range is never written out") {
    const ValueList list("key", "0,2..1000000000");
    CHECK(list.size() == 1'000'000'000);
    CHECK(list[999'999'999] == "1000000000");
    CHECK(list.samples() == std::vector<std::string>{"0", "2", "3", "1000000000"});
}

TEST_CASE("a malformed list is refused by its key") {
    for (const char* text : {"",         "1,",     "1,024",  "1..1,000", "1,000..2000",   "2..1",       "1..",
                             "1...5",    "1..x",   "1..4:",  "1..4:0",   "1..4:-1",       "1..4:x1",    "0..4:x2",
                             "1..4:1:1", "1..inf", "1..nan", "1..1e30",  "0..1000000000", "0..1:1e-300"})
        CHECK_CONTAINS(test::message_of<InputError>([&] { expanded(text); }), "key: found");
}
