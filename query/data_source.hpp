#pragma once

#include <tablecast/options.hpp>

#include "cursor_registry.hpp"
#include "executor.hpp"
#include "logger.hpp"
#include "range_map.hpp"
#include "rows/range_reader.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// As `change_log::last_written` and `change_log::last_begun`, over all of a table's nodes.
struct log_end {
  datetime written;
  datetime begun;

  void serialize(auto& archive) { archive(written, begun); }
};

enum class log_read : std::uint8_t {
  /// The entries that are there now. More may yet come between them.
  as_written,
  /// Only as far as no more can come, and no power cut can take any. Later writes come after them.
  resolved,
};

struct keys_in_table {
  table_id table = 0;
  std::span<const entity_key> keys;
};

/// One for each key, and empty where there is no entity.
using found_entities = std::vector<std::optional<entity>>;

/// What reads are made from: this node's ranges, and the way to those of the others. Thread-safe.
/// The calls that return no future block, and all fail with `errc::unavailable` if a node that they
/// need is out of reach.
class data_source {
 public:
  data_source(const options& given_settings, std::string given_node, const range_map& given_map,
              stamp_clock& given_clock, executor& given_workers, logger& given_log)
      : settings(given_settings),
        node(std::move(given_node)),
        map(given_map),
        clock(given_clock),
        workers(given_workers),
        log(given_log) {}
  virtual ~data_source() = default;

  /// A snapshot of a range that is not on this node.
  virtual std::unique_ptr<range_snapshot> open_remote(const range_place& place,
                                                      expired_rows expired) = 0;

  /// Reads the entities as they were at one point in the order of transactions. The answers are in
  /// the order of `wanted`.
  virtual std::vector<found_entities> get_many(const std::vector<keys_in_table>& wanted,
                                               expired_rows expired, time_point due,
                                               const std::stop_token& stop) = 0;

  /// The span of such a range, as last heard.
  virtual std::optional<range_span> find_remote(const range_place& place) const = 0;

  /// The table's ranges, on whichever node, in key order.
  virtual std::vector<range_span> spans_of(table_id table) = 0;

  // A table's change log, in all the pools of all the nodes that have its ranges.

  /// With `must_sync`, all that has been written to the table is durable by the end.
  virtual future<log_end> end_of_log(table_id table, bool must_sync) = 0;

  /// Visits in order the entries from just after `after` through `through`. Returns the position
  /// reached. Hold a cursor on this node's log meanwhile. A read `as_written` fails with
  /// `errc::snapshot_expired` if another node no longer keeps its log from there.
  virtual datetime read_log(table_id table, datetime after, datetime through, log_read how,
                            const change_log::visitor& visit) = 0;

  /// Has all later writes come after `through`, and yields the position up to which the log is
  /// resolved, which is no later than that.
  virtual future<datetime> close_log(table_id table, datetime through) = 0;

  /// Ends once the log may be resolved beyond `after`, or at `until`.
  virtual future<void> watch_log(table_id table, datetime after, time_point until,
                                 std::stop_token stop) = 0;

  /// Where the index is, once it is built and has reached `position`. Empty at `until`. Fails as
  /// `live_index::check_sound` does.
  virtual future<std::optional<datetime>> await_index(table_id table, table_id index,
                                                      datetime position, time_point until,
                                                      std::stop_token stop) = 0;

  /// The same consumers, each at the latest position that any pool has for it.
  virtual future<std::vector<consumer_record>> locate_consumers(
      std::vector<consumer_record> stored) = 0;

  log_end end_of_log(table_id table) { return end_of_log(table, /*must_sync=*/false).get(); }

  const options& settings;
  const std::string node;  ///< Empty outside a cluster.
  const range_map& map;
  stamp_clock& clock;
  executor& workers;
  logger& log;

  /// For the parallel parts of all reads together.
  job_queue helpers{workers, settings.threads};
  /// For the entities that loops keep sorted.
  admission sorts{settings.memory_budget / 2, ""};

  cursor_registry cursors{settings.snapshot_timeout};
};

}  // namespace tablecast
