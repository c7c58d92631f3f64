#include "isa/execute/race_watch.hpp"

#include <fmt/format.h>

namespace spansim {

void RaceWatch::touch(ArrayId array, std::int64_t element, bool writing) {
    const detail::GraphPlan& plan = *graph_.plan;
    if (!plan.contested[array]) return;
    const auto check = [&](const Toucher& earlier, bool wrote) {
        if (earlier.task == no_id) return;
        if (earlier.task == now_.task ? earlier.instance == now_.instance
                                      : plan.ancestry->precedes(earlier.task, now_.task))
            return;
        const auto describe = [&](const Toucher& toucher, bool writes) {
            const auto& task = graph_.tasks[toucher.task];
            return describe_instance(task.step.name, task.kernel, toucher.instance) +
                   (writes ? " writes" : " reads");
        };
        throw ProgramFault(fmt::format("race on index {} of array '{}': {} it, {} it, and nothing orders them",
                                       element, arrays_[array].name, describe(earlier, wrote),
                                       describe(now_, writing)));
    };

    histories_[array].resize(arrays_[array].size);
    Toucher& writer = histories_[array][element];
    check(writer, true);
    if (writing) {
        for (auto reader = writer.next_reader; reader != no_id; reader = readers_[reader].next_reader)
            check(readers_[reader], false);
        writer = now_;
    } else if (writer.next_reader == no_id || readers_[writer.next_reader].task != now_.task) {
        readers_.push_back({now_.instance, now_.task, writer.next_reader});
        writer.next_reader = static_cast<std::uint32_t>(readers_.size() - 1);
    }
}

}  // namespace spansim
