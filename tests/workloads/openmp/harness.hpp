#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace spansim::test {

/// False, with the test marked as skipped, where the plug-in was not built.
bool has_openmp_plugin();

/// What `spansim run openmp ... --json` gave.
struct Counted {
    std::uint64_t t1 = 0, tp = 0, work = 0, span = 0;
    std::map<std::string, std::uint64_t> step_t1, step_instances, lock_waits;
    std::string json;
    std::string output;  ///< the program's own
};

/// `arguments` follow the workload's name. Requires success.
Counted count(const Folder& folder, const std::string& arguments);

/// The same for the text of a program, saved as `file`.
Counted count_text(const std::string& source, const std::string& options, const std::string& file = "a.c");

/// What the programs below start with. WORK(n) costs 5 n cycles: n iterations, each with a store that cannot race.
extern const std::string c_prelude;

/// `body` is that of `main`, and starts on line 1 of a.c.
Counted count_main(const std::string& body, const std::string& options = "");
Finished run_main(const std::string& body, const std::string& options = "");

/// A function's body, and what spansim should say of it.
struct Snippet {
    std::string body, message = {};
};

/// Runs each snippet by itself, on four cores. They are compiled once, after `globals`, and each starts on line 1.
/// Checks that each exits with `status`, and with its message.
void check_snippets(const std::string& globals, const std::vector<Snippet>& snippets, int status,
                    const std::string& file = "a.c");

void check_fails(const Finished& finished, int status, const std::string& message);

}  // namespace spansim::test
