#include "isa/execute/storage.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>

#include "isa/support/parallel.hpp"
#include "isa/support/text.hpp"

namespace spansim {

Buffer::Buffer(std::size_t size) : size_(size) {
    // calloc leaves the pages of a large array for the threads that use them to fault in, and huge pages spare them
    // most faults and TLB misses.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t alignment = size >= huge_page ? huge_page : 64;
    // Arrays that all began on the edge of a page would compete for the same cache sets.
    static std::atomic<std::size_t> made = 0;
    const std::size_t shift = alignment == huge_page ? made++ * 21 % 512 * 64 : 0;
    const std::size_t whole = divide_up(shift + size + slack, alignment) * alignment;
    std::size_t space = whole + alignment;
    block_.reset(std::calloc(space, 1));
    void* start = block_.get();
    if (start == nullptr) throw std::bad_alloc();
    data_ = static_cast<std::byte*>(std::align(alignment, whole, start, space));
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page) madvise(data_, whole, MADV_HUGEPAGE);
#endif
    data_ += shift;
}

std::size_t Storage::needed(ArrayId array) const {
    const ArrayInfo& info = arrays_.at(array);
    return info.bytes() * (info.scratch ? copies_ : 1);
}

void Storage::check_limit() const {
    std::uint64_t total = 0;
    for (ArrayId array = 0; array < arrays_.size(); ++array) total = checked_add(total, needed(array));
    if (total > most_bytes)
        throw InputError(
            fmt::format("the arrays need {} bytes; the limit for computing values is 16 GiB, so use a smaller job "
                        "or --timing-only",
                        with_commas(total)));
}

std::span<std::byte> Storage::bytes(ArrayId array, std::size_t repetition) {
    buffers_.resize(arrays_.size());
    const std::size_t whole = needed(array), size = arrays_[array].bytes();
    Buffer& buffer = buffers_[array];
    if (buffer.data() == nullptr || buffer.size() < whole) {
        check_limit();
        buffer = Buffer(whole);
    }
    return {buffer.data() + (arrays_[array].scratch ? repetition * size : 0), size};
}

std::vector<std::byte*> Storage::pointers(std::span<const ArrayId> wanted, std::size_t repetition) {
    std::vector<std::byte*> pointers(arrays_.size());
    for (const ArrayId array : wanted) pointers[array] = bytes(array, repetition).data();
    return pointers;
}

void Storage::reset_scratch(std::size_t repetitions) {
    copies_ = repetitions;
    for (ArrayId array = 0; array < buffers_.size(); ++array) {
        const Buffer& buffer = buffers_[array];
        if (!arrays_[array].scratch || buffer.data() == nullptr) continue;
        share_out(static_cast<std::int64_t>(std::min(buffer.size(), needed(array))), 1 << 17,
                  [&](auto, std::int64_t first, std::int64_t end) {
                      std::memset(buffer.data() + first, 0, end - first);
                  });
    }
}

}  // namespace spansim
