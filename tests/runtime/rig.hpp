#pragma once

#include <tablecast/tablecast.hpp>

#include "catalog/edit.hpp"
#include "node.hpp"
#include "support/faulty_disk.hpp"
#include "support/testing.hpp"

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace tablecast::detail {
class engine;
}

namespace tablecast::testing {

/// What is in the pools' databases, whether or not a range serves it.
struct stored_state {
  std::vector<entity_key> rows;  ///< In order. A row that two pools have is here twice.
  std::size_t move_records = 0;
  std::size_t log_entries = 0;
};

/// A store on a faulty disk, with a clock that tests can set back or make throw.
class rig {
 public:
  rig() = default;
  ~rig() { disk.release_syncs(); }

  /// Closes the store if it is open, and opens it with `settings`.
  store open();

  /// Ends the store as the death of its process would.
  void crash(bool power_was_cut);

  /// From the next opening on, neither the upkeep nor the balancer reads the clock or the disk.
  void stop_periodic_work() {
    settings.upkeep.interval = settings.balancing.interval = std::chrono::hours(1);
  }

  stored_state look_into_pools() const;

  /// For what the API cannot do, or cannot do at a chosen moment.
  result<void> with_node(const std::function<void(const node&)>& use) const;

  /// Sends one of the store's actors the message with these members.
  template <class Message>
  future<typename Message::reply> ask(auto... members) const {
    std::optional<future<typename Message::reply>> reply;
    with_node([&](const node& open) {
      reply = open.context().nodes.ask_here<Message>(members...);
    }).value();
    return *reply;
  }

  /// Has the partition actors do the work, as they would for an index.
  future<void> write_internally(internal_write work) const;

  table_id id_of(std::string_view table) const;

  /// Changes a table's record without the supervisor, which notices only at its next upkeep.
  void edit_table(std::string_view table,
                  const std::function<void(catalog_edit&, table_record&)>& change) const;

  /// Declares an index that has no actor until then, since the API cannot hold a backfill back.
  void declare_index(std::string_view table, std::string_view name, const index_options& definition,
                     bool is_view = false) const;

  scratch_directory directory;
  faulty_disk disk;
  options settings{.log = {}};  ///< The warnings of planned faults would bury a failed check.
  std::atomic<std::chrono::seconds> time_passed{};  ///< Moves both clocks.
  std::atomic<std::chrono::seconds> clock_error{};  ///< Moves only the wall clock.
  std::atomic<bool> clock_throws_once = false;      ///< For whoever reads it next.
  std::atomic<std::optional<actor_kind>> broken{};  ///< Such actors throw in the midst of work.

 private:
  std::shared_ptr<detail::engine> open_;
};

/// An entity whose one property holds about this many bytes.
entity sized_entity(std::string partition_key, std::string row_key, std::size_t bytes);

}  // namespace tablecast::testing
