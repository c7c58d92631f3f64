#pragma once

// The data that goes into a model and comes out of it. Errors throw InputError.

#include "isa/workload.hpp"
#include "workloads/onnx/lowering.hpp"

namespace spansim::onnx_model {

/// A .npy file, or a TensorProto as in ONNX's test data.
NumberArray read_tensor_file(const std::string& path);
/// A TensorProto if `path` ends in .pb, and otherwise .npy.
std::string tensor_file_bytes(const std::string& path, const std::string& name, NumberArray array);

/// For each of `names`, the file that a keyed option gives it, or "". Files without a key go to the first names
/// left.
std::vector<std::string> files_for(const Arguments& arguments, const std::string& option,
                                   const std::vector<std::string>& names);

/// The inputs of a model, from --input and --dim. Their first axes count rows.
class Feeds {
public:
    Feeds(const Model& model, const Arguments& arguments, Outcome& outcome);

    /// The rows of the files; or, without any, those of one batch.
    std::int64_t rows() const { return rows_; }
    /// The rows of one run, but for a shorter last one.
    std::int64_t batch() const { return batch_; }

    /// Declares the inputs of a run of `batch` rows. With `once`, no other run has other inputs.
    std::vector<Tensor> declare(nn::Net& net, Lowering& lowering, std::int64_t batch, bool once) const;
    /// Gives a function that copies a row of the data to a place in the batch, for inputs that `declare` gave. Rows
    /// that no file gives are generated: normal floats, indices within their tables, and otherwise ones.
    std::function<void(std::int64_t row, std::int64_t place)> loader(nn::Net& net, const Findings& findings,
                                                                     const std::vector<Tensor>& inputs,
                                                                     std::int64_t batch) const;

private:
    struct Feed {
        const proto::ValueInfoProto* declared;
        std::string name, path;
        NumberType type = NumberType::float32;
        Shape shape;                ///< of all the rows
        bool follows_rows = false;  ///< its first axis is the rows; otherwise every run takes all of it
        std::string bytes;          ///< of its file, as kernels hold them
        bool clipped = false;
    };

    void read_dimensions(const Arguments& arguments);
    void read_file_of(Feed& feed);
    void choose_batch(const Arguments& arguments, Outcome& outcome);
    void shape_generated_inputs(Outcome& outcome);

    std::vector<Feed> feeds_;
    std::vector<std::string> symbols_;
    std::map<std::string, std::int64_t> extents_;  ///< of the symbols, as far as they are known
    /// The first axis of the first input is the batch: a symbol, or else "".
    std::string batch_symbol_;
    std::optional<std::int64_t> fixed_batch_;  ///< where the model or --dim fixes it
    bool takes_batches_;                       ///< files may have more rows than one run takes
    std::int64_t rows_ = 0, batch_ = 0;
    std::uint64_t seed_;
};

}  // namespace spansim::onnx_model
