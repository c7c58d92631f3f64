#include "workloads/data/mat.hpp"

#include <fmt/format.h>
#include <matio.h>
#include <sys/stat.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <mutex>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"
#include "workloads/data/mat_envelope.hpp"
#include "workloads/data/on_demand.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t best_deflate_ratio = 1032;

using File = std::unique_ptr<mat_t, decltype(&Mat_Close)>;
using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

// matio reports some failures only to its log.
thread_local bool matio_failed = false;

void listen_to_matio() {
    // The message is a char* up to matio 1.5.26, and a const char* after.
    [[maybe_unused]] static const int once = MATIO(Mat_LogInitFunc)("spansim", [](int level, auto*) {
        if ((level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL)) != 0) matio_failed = true;
    });
    matio_failed = false;
}

/// Calls `visit` with `data` as a pointer to its type. False if that is not a number.
template <class Visit>
bool visit_numbers(matio_types type, const void* data, const Visit& visit) {
    switch (type) {
        case MAT_T_DOUBLE: return visit(static_cast<const double*>(data));
        case MAT_T_SINGLE: return visit(static_cast<const float*>(data));
        case MAT_T_INT8: return visit(static_cast<const std::int8_t*>(data));
        case MAT_T_UINT8: return visit(static_cast<const std::uint8_t*>(data));
        case MAT_T_INT16: return visit(static_cast<const std::int16_t*>(data));
        case MAT_T_UINT16: return visit(static_cast<const std::uint16_t*>(data));
        case MAT_T_INT32: return visit(static_cast<const std::int32_t*>(data));
        case MAT_T_UINT32: return visit(static_cast<const std::uint32_t*>(data));
        case MAT_T_INT64: return visit(static_cast<const std::int64_t*>(data));
        case MAT_T_UINT64: return visit(static_cast<const std::uint64_t*>(data));
        default: return false;
    }
}

template <class Number>
bool read_sparse(mat_t* file, matvar_t& variable, std::vector<Number>& values) {
    if (MATIO(Mat_VarReadDataAll)(file, &variable) != 0 || variable.data == nullptr) return false;
    const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
    const std::size_t rows = variable.dims[0];
    const std::size_t columns = variable.dims[1];
    if (sparse.njc != columns + 1 || !std::is_sorted(sparse.jc, sparse.jc + sparse.njc) ||
        sparse.jc[columns] > std::min(sparse.nir, sparse.ndata))
        return false;
    values.resize(rows * columns);
    return visit_numbers(variable.data_type, sparse.data, [&](const auto* entries) {
        for (std::size_t column = 0; column < columns; ++column) {
            for (auto entry = sparse.jc[column]; entry < sparse.jc[column + 1]; ++entry) {
                if (sparse.ir[entry] >= rows) return false;
                values[column * rows + sparse.ir[entry]] = static_cast<Number>(entries[entry]);
            }
        }
        return true;
    });
}

template <class Number>
bool read_full(mat_t* file, matvar_t& variable, std::vector<Number>& values) {
    // What matio leaves unread is then refused.
    values.assign(variable.dims[0] * variable.dims[1], std::numeric_limits<Number>::quiet_NaN());
    std::array start{0, 0};
    std::array stride{1, 1};
    std::array edge{static_cast<int>(variable.dims[0]), static_cast<int>(variable.dims[1])};
    // matio converts from the stored type to the variable's class.
    variable.class_type = std::is_same_v<Number, float> ? MAT_C_SINGLE : MAT_C_DOUBLE;
    return MATIO(Mat_VarReadData)(file, &variable, values.data(), start.data(), stride.data(), edge.data()) == 0;
}

}  // namespace

struct MatFile::Source {
    /// HDF5, which reads version 7.3, is not thread-safe, so only one thread at a time has files open.
    static inline std::recursive_mutex library_mutex;

    std::scoped_lock<std::recursive_mutex> exclusive{library_mutex};
    std::string path;
    std::uint64_t bytes = 0;
    File file{nullptr, MATIO(Mat_Close)};
    std::vector<MatEnvelope> envelopes;  ///< none for version 7.3, whose checksums HDF5 tests

    [[noreturn]] void refuse(const std::string& problem) const { throw InputError(path + ": " + problem); }
    [[noreturn]] void refuse_damage() const { refuse("the file is damaged or cut short"); }

    Variable find(const std::string& name) const {
        listen_to_matio();
        Variable variable(MATIO(Mat_VarReadInfo)(file.get(), name.c_str()), MATIO(Mat_VarFree));
        if (matio_failed) refuse_damage();
        return variable;
    }

    MatEnvelope envelope(const std::string& name) const {
        MATIO(Mat_Rewind)(file.get());
        for (const MatEnvelope& next : envelopes) {
            const Variable variable(MATIO(Mat_VarReadNextInfo)(file.get()), MATIO(Mat_VarFree));
            if (variable && variable->name != nullptr && variable->name == name) return next;
        }
        return {};
    }

    Variable matrix(const std::string& name) const {
        auto variable = find(name);
        if (!variable) refuse("found no variable named " + name);
        const auto kind = variable->class_type;
        if (kind < MAT_C_SPARSE || kind > MAT_C_UINT64 || variable->isComplex != 0 || variable->rank != 2)
            refuse(name + " is not a two-dimensional matrix of real numbers");
        const auto rows = variable->dims[0];
        const auto columns = variable->dims[1];
        if (rows == 0 || columns == 0) refuse(name + " is empty");
        if (rows > most_mat_values / columns)
            refuse(fmt::format("{} is {} x {}; the limit is {} values", name, rows, columns,
                               with_commas(most_mat_values)));
        if (kind != MAT_C_SPARSE && rows * columns > bytes * best_deflate_ratio) refuse_damage();
        return variable;
    }
};

MatFile::MatFile(const std::string& path) : source_(std::make_unique<Source>()) {
    declare_input(path);
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || (S_ISREG(status.st_mode) && !std::ifstream(path)))
        throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    source_->path = path;
    source_->bytes = status.st_size;
    listen_to_matio();
    if (S_ISREG(status.st_mode)) source_->file.reset(MATIO(Mat_Open)(path.c_str(), MAT_ACC_RDONLY));
    const auto version = source_->file ? MATIO(Mat_GetVersion)(source_->file.get()) : MAT_FT_UNDEFINED;
    // Version 4 has no mark to tell it from other files by, and matio misreports its sparse matrices' shapes.
    if (version != MAT_FT_MAT5 && version != MAT_FT_MAT73)
        source_->refuse(
            fmt::format("{}not a .mat file of version 5 to 7.3; expected what MATLAB's or Octave's save -v7 writes",
                        S_ISREG(status.st_mode) ? "found " + file_start(first_bytes(path)) + ", " : ""));
    if (version != MAT_FT_MAT5) return;
    auto envelopes = mat_envelopes(path, source_->bytes);
    if (!envelopes) source_->refuse_damage();
    source_->envelopes = *std::move(envelopes);
}

MatFile::~MatFile() = default;

bool MatFile::has(const std::string& name) const { return source_->find(name) != nullptr; }

MatShape MatFile::shape(const std::string& name) const {
    const auto variable = source_->matrix(name);
    return {static_cast<std::int64_t>(variable->dims[0]), static_cast<std::int64_t>(variable->dims[1])};
}

bool MatFile::is_sparse(const std::string& name) const { return source_->matrix(name)->class_type == MAT_C_SPARSE; }

template <class Number>
std::vector<Number> MatFile::read(const std::string& name) const {
    const auto variable = source_->matrix(name);
    const auto read_values = variable->class_type == MAT_C_SPARSE ? read_sparse<Number> : read_full<Number>;
    std::vector<Number> values;
    bool intact = false;
    tbb::task_group meanwhile;
    meanwhile.run([&, envelope = source_->envelope(name)] { intact = is_intact(source_->path, envelope); });
    bool complete = false;
    meanwhile.run_and_wait(
        [&] { complete = read_values(source_->file.get(), *variable, values) && !matio_failed; });
    if (!complete || !intact) source_->refuse_damage();
    const auto bad = std::ranges::find_if(values, [](Number value) { return !std::isfinite(value); });
    if (bad != values.end()) {
        const std::size_t at = bad - values.begin();
        source_->refuse(fmt::format("{}({}, {}) is {}; expected a finite number", name, at % variable->dims[0] + 1,
                                    at / variable->dims[0] + 1,
                                    std::isnan(*bad) ? "NaN" : "infinite or beyond single precision"));
    }
    return values;
}

template std::vector<float> MatFile::read(const std::string&) const;
template std::vector<double> MatFile::read(const std::string&) const;

void write_mat(OutputFile& file, const std::vector<MatVariable>& variables) {
    const std::string& path = file.staging_path();
    listen_to_matio();
    errno = 0;
    File mat(MATIO(Mat_CreateVer)(path.c_str(), "MATLAB 5.0 MAT-file, written by spansim", MAT_FT_MAT5),
             MATIO(Mat_Close));
    for (const auto& [name, shape, values] : variables) {
        std::array dims{static_cast<std::size_t>(shape.rows), static_cast<std::size_t>(shape.columns)};
        const Variable variable(MATIO(Mat_VarCreate)(name.c_str(), MAT_C_SINGLE, MAT_T_SINGLE, 2, dims.data(),
                                                     const_cast<float*>(values.data()), MAT_F_DONT_COPY_DATA),
                                MATIO(Mat_VarFree));
        MATIO(Mat_VarWrite)(mat.get(), variable.get(), MAT_COMPRESSION_NONE);
    }
    mat.reset();

    // matio does not report a failed write, as on a full disk, so only reading back tells.
    const std::string failure =
        fmt::format("cannot write the .mat file: {}", errno != 0 ? std::strerror(errno) : "it does not read back");
    try {
        const MatFile written(path);
        const auto reads_back = [&](const MatVariable& variable) {
            return std::ranges::equal(written.read<float>(variable.name), variable.values);
        };
        if (std::ranges::all_of(variables, reads_back)) return;
    } catch (const InputError&) {
        // Its message would name the temporary file.
    }
    throw InputError(failure);
}

}  // namespace spansim
