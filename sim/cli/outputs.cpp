#include "sim/cli/outputs.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace spansim {
namespace {

namespace fs = std::filesystem;

struct NamedPath {
    std::string source;  ///< such as "--csv"
    std::string path;
    std::string may_replace = {};  ///< such as "--init"
};

std::vector<NamedPath> paths_given(const Arguments& arguments, Option::Kind kind) {
    std::vector<NamedPath> paths;
    for (const auto& option : arguments.options())
        for (const auto& entry : arguments.entries(option.name))
            if (option.kind == kind)
                paths.push_back(
                    {"--" + option.name, entry.value, option.may_replace.empty() ? "" : "--" + option.may_replace});
    return paths;
}

std::vector<NamedPath> outputs_of(const Invocation& invocation) {
    auto outputs = paths_given(invocation.options, Option::Kind::output_path);
    for (auto& output : paths_given(invocation.arguments, Option::Kind::output_path))
        outputs.push_back(std::move(output));
    if (invocation.given("json")) outputs.push_back({"--json", "-"});
    return outputs;
}

void require_distinct(const std::vector<NamedPath>& outputs) {
    for (auto a = outputs.begin(); a != outputs.end(); ++a) {
        const std::string target = output_target(a->path);
        // A device such as /dev/null can take several outputs.
        if (std::error_code absent; fs::is_other(target, absent)) continue;
        for (auto b = outputs.begin(); b != a; ++b)
            if (target == output_target(b->path))
                throw InputError(fmt::format("{} and {} both write to {}; give each a file of its own", b->source,
                                             a->source, target == "-" ? "standard output" : a->path));
    }
}

}  // namespace

void declare_inputs(const Invocation& invocation) {
    // An option that takes text may name a file too, as --net does.
    for (const auto kind : {Option::Kind::input_path, Option::Kind::text})
        for (const auto& input : paths_given(invocation.arguments, kind)) declare_input(input.path, input.source);
    for (const auto& path : invocation.arguments.operands) declare_input(path, "the workload");
    for (const auto& path : invocation.arguments.trailing) declare_input(path, "the program");
    for (const std::string option : {"machine", "baseline"})
        for (const auto& path : invocation.all(option)) declare_input(path, "--" + option);
    declare_input("/dev/stdin");
}

void print(std::string_view text) {
    OutputFile out("-");
    out.write(text);
    out.flush();
}

void say(const Catalogue& catalogue, std::string_view message) {
    std::fputs(fmt::format("{}: {}\n", catalogue.program, message).c_str(), stderr);
}

Outputs::Outputs(const Invocation& invocation) {
    const auto outputs = outputs_of(invocation);
    require_distinct(outputs);
    declare_inputs(invocation);
    for (const auto& output : outputs) {
        if (output_target(output.path) == "-")
            take_standard_output_ = true;
        else
            declare_output(output.path, output.source, output.may_replace);
    }
    for (const auto& output : paths_given(invocation.options, Option::Kind::output_path))
        files_.emplace(output.source.substr(2), output.path);
}

OutputFile* Outputs::file(const std::string& option) {
    const auto found = files_.find(option);
    return found != files_.end() ? &found->second : nullptr;
}

void Outputs::write(const std::string& option, std::string_view text) {
    if (auto* output = file(option)) output->write(text);
}

void Outputs::flush() {
    OutputFile("-").flush();
    for (auto& entry : files_) entry.second.flush();
}

void Outputs::commit(std::span<OutputFile> workload_files) {
    flush();
    // A workload may write files that no option names, so only now are all the outputs known.
    std::vector<NamedPath> outputs;
    for (const auto& [option, file] : files_) outputs.push_back({"--" + option, file.target()});
    for (const auto& file : workload_files) outputs.push_back({"the workload", file.target()});
    require_distinct(outputs);
    for (auto& file : workload_files) file.flush();
    for (auto& file : workload_files) file.commit();
    for (auto& entry : files_) entry.second.commit();
}

}  // namespace spansim
