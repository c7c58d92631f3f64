#pragma once

#include "isa/record/team.hpp"
#include "workloads/openmp/log.hpp"

namespace spansim::openmp {

/// Records the steps and profiles of a log's strands as they are met, which leaves out those that never ran.
class Strands {
public:
    struct Strand {
        StepId step = no_id;
        ProfileId profile = no_id;
    };

    Strands(const Log& log, Recorder& recorder);

    const Log& log() const { return log_; }
    StepId step(std::uint32_t site);
    std::uint32_t lock_name(std::uint32_t site);

    static bool is_strand(Word word) { return word.event() == Event::work || word.event() == Event::guarded; }
    /// Its profile is no_id if it takes a lock but does no work.
    Strand of(Word word);

    /// The locks of a graph's instances; null if they take none.
    std::shared_ptr<TeamRecord> locks_of(const GraphRecord& graph) const;

private:
    Strand guarded(Words words);

    const Log& log_;
    Recorder& recorder_;
    std::vector<StepId> steps_;                          ///< by site
    std::vector<Strand> work_;                           ///< by the log's profile
    std::unordered_map<std::uint32_t, Strand> guarded_;  ///< by list
    std::unordered_map<ProfileId, std::vector<LockStep>> lock_steps_;
};

}  // namespace spansim::openmp
