#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// Zeroed host memory on a cache line's edge. A vector load may read up to `slack` bytes past its end.
class Buffer {
public:
    static constexpr std::size_t slack = 64;

    Buffer() = default;
    explicit Buffer(std::size_t size);

    std::byte* data() const { return data_; }
    std::size_t size() const { return size_; }
    /// Room for `count` words, for use as working memory: if it must grow, the contents are lost.
    Word* words(std::size_t count) {
        if (size_ < count * sizeof(Word)) *this = Buffer(count * sizeof(Word));
        return reinterpret_cast<Word*>(data_);
    }

private:
    struct Free {
        void operator()(void* block) const { std::free(block); }
    };

    std::unique_ptr<void, Free> block_;
    std::byte* data_ = nullptr;
    std::size_t size_ = 0;
};

/// The host's copy of the simulated arrays, each allocated when it is first needed.
class Storage {
public:
    static constexpr std::uint64_t most_bytes = std::uint64_t{16} << 30;

    explicit Storage(const std::vector<ArrayInfo>& arrays) : arrays_(arrays) {}

    /// Throws InputError if all declared arrays come to more than `most_bytes`.
    std::span<std::byte> bytes(ArrayId array, std::size_t repetition = 0);

    /// By ArrayId, where each of `wanted` starts; null for the others.
    std::vector<std::byte*> pointers(std::span<const ArrayId> wanted, std::size_t repetition = 0);

    /// Gives every scratch array a zeroed copy for each repetition, one right after another.
    void reset_scratch(std::size_t repetitions);

private:
    std::size_t needed(ArrayId array) const;
    void check_limit() const;

    const std::vector<ArrayInfo>& arrays_;
    std::vector<Buffer> buffers_;
    std::size_t copies_ = 1;
};

}  // namespace spansim
