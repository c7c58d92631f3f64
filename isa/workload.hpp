#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isa/support/files.hpp"

namespace spansim {

class Program;
class Recorder;

/// `--name VALUE`. Parsing, validation, help, sweeps and completion all follow from this.
struct Option {
    enum class Kind : std::uint8_t { flag, integer, number, text, choice, input_path, output_path };

    std::string name;
    Kind kind = Kind::text;
    std::string help;
    std::optional<std::string> default_value = {};
    double minimum = -std::numeric_limits<double>::infinity();  ///< inclusive, as is `maximum`
    double maximum = std::numeric_limits<double>::infinity();
    std::vector<std::string> choices = {};
    /// Giving it asks for a result, such as an accuracy, so a sweep computes values too.
    bool asks_for_result = false;
    /// The one input option whose file this output may replace.
    std::string may_replace = {};
    /// It may be given many times, as `--name [KEY=]VALUE`; Arguments::entries gives them all. A sweep varies one
    /// as `name.KEY`.
    bool keyed = false;

    Option with_keys() && {
        keyed = true;
        return std::move(*this);
    }
    Option replacing(std::string input) && {
        may_replace = std::move(input);
        return std::move(*this);
    }
    Option asking_for_result() && {
        asks_for_result = true;
        return std::move(*this);
    }

    static Option flag(std::string name, std::string help);
    static Option integer(std::string name, std::string help, std::optional<std::int64_t> default_value,
                          std::int64_t minimum, std::int64_t maximum);
    static Option number(std::string name, std::string help, std::optional<double> default_value, double minimum,
                         double maximum);
    static Option text(std::string name, std::string help, std::optional<std::string> default_value = {});
    static Option choice(std::string name, std::string help, std::optional<std::string> default_value,
                         std::vector<std::string> choices);
    static Option input_path(std::string name, std::string help);
    static Option output_path(std::string name, std::string help);
};

/// The values of a workload's options.
class Arguments {
public:
    explicit Arguments(std::vector<Option> options) : options_(std::move(options)) {}

    struct Entry {
        std::string key, value;
    };

    /// Throws InputError for an unknown name or a value that the option does not allow. A flag takes true or false.
    /// A keyed option takes "KEY=VALUE" or a value alone, and "name.KEY" takes the value for that key.
    void set(const std::string& name, const std::string& value);

    /// Whether the user gave the option, and whether it has a value at all, given or by default.
    bool given(const std::string& name) const { return values_.contains(name); }
    bool has(const std::string& name) const { return given(name) || option(name).default_value; }

    /// These require `has(name)`.
    bool flag(const std::string& name) const { return text(name) == "true"; }
    std::int64_t integer(const std::string& name) const;
    double number(const std::string& name) const;
    const std::string& text(const std::string& name) const;

    /// The values given for an option, in order. Only a keyed option has keys, or more than one.
    std::vector<Entry> entries(const std::string& name) const;

    const std::vector<Option>& options() const { return options_; }

    std::vector<std::string> operands;  ///< file names after the workload's name
    std::vector<std::string> trailing;  ///< whatever followed "--"
    /// Only a program that asks how many cores it has may read this: see Outcome::execute_for.
    std::uint64_t cores = 1;

private:
    const Option& option(const std::string& name) const;

    std::vector<Option> options_;
    std::map<std::string, std::string> values_;
    std::map<std::string, std::vector<Entry>> entries_;  ///< of keyed options
};

/// One entry of `results`.
struct Figure {
    std::string name;
    std::variant<std::int64_t, double, std::vector<double>> value;
};

/// Whether a result of this name is a `Digest`, which checks compare and tables for people leave out.
inline bool is_digest(std::string_view name) { return name.ends_with("_digest"); }

/// What a workload has to say beside its cycle counts.
struct Outcome {
    std::vector<Figure> results;
    /// Sentences for the reader, such as that the inputs were generated.
    std::vector<std::string> notes;
    /// Phrases for the line of assumptions, such as "edge sizes not modelled".
    std::vector<std::string> assumptions;
    /// What the run did `unit_count` of, such as "image", in the singular; cycles are also given for each.
    std::string unit;
    std::uint64_t unit_count = 0;
    /// A check that failed, such as a mismatch. Figures are still printed, and the exit status is 1.
    std::optional<std::string> failure;
    /// Written but not committed: they replace existing files only if the whole command succeeds.
    std::vector<OutputFile> files;
    /// Set if the recording holds only for Arguments::cores. It executes the workload again for another number,
    /// writes no file, and gives that execution's notes.
    std::function<std::vector<std::string>(Recorder&, std::uint64_t cores)> execute_for;
};

struct Workload {
    std::string name;
    std::string summary;
    std::vector<Option> options;
    /// Builds and runs the graphs. It may be called more than once.
    std::function<Outcome(Program&, const Arguments&)> run;

    /// The operands as help shows them, such as "FILE"; at least one is then required. Empty: none is allowed.
    std::string operands = {};
    bool many_operands = false;
    bool takes_trailing = false;
    /// Its recordings have counts but no kernels, so a banked or pipelined machine can be refused before it runs.
    bool counts_only = false;
    /// Whether several threads may be in `run` at once. If not, a suite or sweep calls it in order, one at a time.
    bool thread_safe = false;
};

}  // namespace spansim
