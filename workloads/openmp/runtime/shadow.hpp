#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "workloads/openmp/runtime/order.hpp"

/// The C library's malloc, which heap.cpp does not see.
extern "C" void* __libc_malloc(std::size_t bytes);

namespace spansim::openmp {

/// An earlier access to some bytes.
struct __attribute__((packed)) Cell {
    Segment segment;
    std::uint16_t code;  ///< stands for the Access and the locks that it held

    bool operator==(const Cell& other) const { return segment == other.segment && code == other.code; }
};

/// Keeps one read and one write for each of the program's bytes. Bytes that have only ever been accessed together
/// share a cell, and a page whose cells are all equal keeps just one.
class Shadow {
public:
    static constexpr unsigned page_bits = 10, coarsest = 3;
    static constexpr std::uintptr_t page_bytes = 1 << page_bits;

    /// The reads of a page, or its writes.
    struct Plane {
        Cell* cells;     ///< null where all equal `uniform`
        Segment newest;  ///< no cell has a higher segment
        Cell uniform;
        std::uint8_t shift;  ///< a cell stands for 1 << shift bytes

        std::size_t size() const { return page_bytes >> shift; }

        /// Gives it cells of its own, of at most 1 << `wanted` bytes.
        void refine(unsigned wanted) {
            if (cells == nullptr || shift > wanted) split_cells(wanted);
        }

        [[gnu::noinline]] void split_cells(unsigned wanted) {
            Cell* finer = static_cast<Cell*>(__libc_malloc(sizeof(Cell) * (page_bytes >> wanted)));
            for (std::size_t i = 0; i < page_bytes >> wanted; ++i)
                finer[i] = cells == nullptr ? uniform : cells[i >> (shift - wanted)];
            std::free(cells);
            cells = finer;
            shift = static_cast<std::uint8_t>(wanted);
        }

        void fill(Cell cell) {
            std::free(cells);
            *this = {nullptr, cell.segment, cell, 0};
        }
    };

    struct Page {
        Plane reads, writes;
    };

    Page& page(std::uintptr_t address) {
        Page*& table = tables_[table_of(address)];
        if (table == nullptr) table = static_cast<Page*>(std::calloc(pages_in_table, sizeof(Page)));
        return table[(address >> page_bits) % pages_in_table];
    }

    /// Drops what is known of some bytes, if it is no older than `oldest`.
    void forget(std::uintptr_t first, std::uintptr_t end, Segment oldest) {
        for (std::uintptr_t next = 0; first < end; first = next) {
            next = std::min(end, (first | (page_bytes - 1)) + 1);
            if (tables_[table_of(first)] == nullptr) continue;
            for (Plane* plane : {&page(first).reads, &page(first).writes}) {
                if (plane->newest < oldest) continue;
                if (next - first == page_bytes) {
                    plane->fill({});
                    continue;
                }
                plane->refine(__builtin_ctzl(first | next | 1U << coarsest));
                std::memset(plane->cells + (first % page_bytes >> plane->shift), 0,
                            ((next - first) >> plane->shift) * sizeof(Cell));
            }
        }
    }

    void forget_all() {
        for (std::uintptr_t table = 0; table < table_count; ++table)
            if (tables_[table] != nullptr) forget(table << table_bits, (table + 1) << table_bits, 1);
    }

private:
    static constexpr unsigned address_bits = 48, table_bits = 30;
    static constexpr std::size_t table_count = std::size_t{1} << (address_bits - table_bits);
    static constexpr std::size_t pages_in_table = std::size_t{1} << (table_bits - page_bits);

    static std::size_t table_of(std::uintptr_t address) { return (address >> table_bits) % table_count; }

    // calloc leaves the pages that are never used unmapped. They last as long as the program.
    Page** tables_ = static_cast<Page**>(std::calloc(table_count, sizeof(void*)));
};

}  // namespace spansim::openmp
