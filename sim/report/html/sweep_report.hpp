#pragma once

#include "sim/report/html/page.hpp"
#include "sim/report/html/sweep_digest.hpp"

namespace spansim {

/// The HTML page for a sweep. Its memory grows with the Pareto front, but not with the number of points.
class SweepReport {
public:
    /// `job` is as `job_name` gives it. `pareto_figures` are names for `number_named`; none if no front is wanted.
    SweepReport(std::string job, std::vector<SweepAxis> axes, std::vector<std::string> pareto_figures,
                std::string command);

    /// Takes every valid point, with its index on each axis.
    void add(std::span<const std::uint64_t> indexes, const Result& result);
    /// Takes again each point that no other beats.
    void add_to_front(std::span<const std::uint64_t> indexes, const Result& result);

    std::string page() const;

private:
    struct Row {
        std::vector<std::uint64_t> indexes;
        SweepSample sample;
        std::vector<double> pareto_values;
        std::optional<double> gain;
    };

    static constexpr std::size_t most_dots = 1000;

    Row row_of(std::span<const std::uint64_t> indexes, const Result& result) const;
    /// Such as "memory.banks=8 cores=4".
    std::string settings_of(const Row& row) const;
    std::string title() const;
    void add_answer(Page& page) const;
    void add_front_chart(Page& page, std::span<const Row> front, std::size_t figure) const;
    void add_front(Page& page) const;
    void add_fastest(Page& page) const;

    std::string job_;
    std::vector<SweepAxis> axes_;
    std::vector<std::string> pareto_figures_;
    std::string command_;
    std::vector<std::size_t> varied_;  ///< the axes with more than one value, longest first
    std::optional<Result> first_;
    std::uint64_t points_ = 0, estimates_ = 0;
    double worst_error_ = 0;
    std::vector<Projection> curves_, maps_;
    std::optional<Projection> by_cores_;
    std::vector<Row> fastest_;  ///< in order of TP
    std::vector<Row> front_;
    Reservoir<Row> cloud_{most_dots};
};

}  // namespace spansim
