#pragma once

#include "catalog/edit.hpp"
#include "protocol/coordinator.hpp"
#include "supervisor/index_runner.hpp"
#include "system/range_locks.hpp"

#include <cstdint>
#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// The one way in which the catalog changes. A change is committed on condition that the term has
/// not ended, and that it was made from the latest version.
class catalog_writer {
 public:
  /// It is called in its turn, and again if the catalog turns out to have changed. It throws to
  /// refuse.
  using change = std::function<void(catalog_edit&)>;

  catalog_writer(const node_context& context, coordinator& agreed, const catalog& records,
                 index_runner& indexes, std::uint64_t term, std::stop_token stopping)
      : context_(context),
        coordinator_(agreed),
        records_(records),
        indexes_(indexes),
        term_(term),
        stopping_(std::move(stopping)) {}

  /// Ends once this node has the change.
  future<void> commit(change make);

  /// Ends once every node serves the table by the latest catalog, or has lost its lease and so
  /// serves nothing until it does. A failure is `errc::outcome_unknown`.
  future<void> await_adoption(table_id table);

  /// Both of those, for a change to the record of one table. No other such change of the table, and
  /// no backup, comes between. The record is stored unless `make` returns false.
  future<void> change_table(table_id table, std::function<bool(catalog_edit&, table_record&)> make);

  /// The turn that `change_table` takes.
  future<range_locks::handle> lock_tables(region keys) { return tables_.acquire(std::move(keys)); }

  /// No change is committed while the result lives.
  future<range_locks::handle> pause() { return commits_.acquire(); }

  /// Makes this node's copy and the coordinator's the same, whichever is behind.
  future<void> synchronize();

  /// `synchronize` then does without any later catalog that this node may have had.
  void give_up_on(std::string node) { given_up_.insert(std::move(node)); }

 private:
  std::vector<effects::change> prepare(const change& make) const;
  future<bool> try_commit(std::vector<effects::change> changes);
  future<void> synchronize_in_turn();
  future<void> await_node(std::string node, table_id table, time_point lease_end);
  void check_may_write() const;

  const node_context context_;
  coordinator& coordinator_;
  const catalog& records_;
  index_runner& indexes_;
  const std::uint64_t term_;
  const std::stop_token stopping_;

  range_locks commits_;
  range_locks tables_;
  std::set<std::string> given_up_;
  bool has_marked_term_ = false;
  time_point last_commit_;
  std::set<std::string> live_at_last_commit_;
};

}  // namespace tablecast
