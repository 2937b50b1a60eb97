#include "host/log_trimming.hpp"

#include <utility>
#include <vector>

namespace tablecast {

future<void> trim_log(node_context context, range_map::table_ptr table, datetime through) {
  std::vector<future<void>> erasures;
  co_await context.workers.run([&] {
    for (const pool_ptr& each : context.map.pools()) {
      if (effects erasure = table->log->erasure_in(*each, through); !erasure.empty())
        erasures.push_back(each->apply(std::move(erasure)));
    }
  });
  co_await when_all(erasures);
}

future<void> trim_unneeded(node_context context, range_map::table_ptr table) {
  const result<void> trimmed =
      co_await trim_log(context, table, table->log->unneeded_through()).outcome();
  context.log.note_outcome("trim a change log", trimmed);
}

}  // namespace tablecast
