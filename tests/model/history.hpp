#pragma once

#include <tablecast/store.hpp>

#include "model/generators.hpp"
#include "model/scenario.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::testing {

/// Plays random calls on a store and on a `std::map`, and throws at their first disagreement.
/// One seed and one generator of keys give the same writes under every scenario.
class history {
 public:
  /// What a run has exercised, so that a test can tell that it was not vacuous.
  struct tally {
    std::map<errc, std::size_t> writes;
    std::map<access_kind, std::size_t> plans;
    std::map<write_kind, std::size_t> kinds_applied;
    std::map<write_kind, std::size_t> conditions_met;
    std::map<patch::action, std::size_t> steps_applied;
    std::map<std::string, std::size_t> shorthands;  ///< The rows of queries that had each.
    std::map<std::size_t, std::size_t> rows_by_order_columns;
    std::size_t entities_returned = 0;  ///< By writes.
    std::size_t loops = 0;
    std::size_t transactions_undone = 0;  ///< Those that failed after their first operation.
    std::size_t pages_resumed = 0;
    std::size_t reopenings = 0;
  };

  history(const std::filesystem::path& directory, scenario setup, std::uint64_t seed);

  /// Ends by comparing the whole table.
  tally run(std::size_t steps);

 private:
  /// Pages are separate snapshots, and a token may point anywhere from just past `last` to `owed`.
  /// So a row that is written between those two may or may not come; all from `owed` on must.
  struct open_query {
    condition asked;
    query_options options;
    std::uint64_t returned = 0;
    std::optional<entity> last{};
    std::optional<entity> owed{};
  };

  struct planned_write {
    transaction::operation sent;
    std::optional<condition> only_if{};  ///< What `sent.condition` means.
  };

  /// What a write has returned.
  struct receipt {
    etag version;
    std::optional<std::vector<std::optional<entity>>> entities{};
  };

  void step();
  void reopen();

  entity_key random_key();
  planned_write random_operation(entity_key key);
  std::vector<planned_write> random_transaction(const std::string& partition);
  open_query random_query();
  condition random_filter();

  void write_one();
  void write_many_in_flight();
  result<receipt> send_alone(const planned_write& write) const;
  pending<receipt> start_commit(const std::vector<planned_write>& writes);
  errc expected_outcome(const planned_write& write) const;
  void settle(const std::vector<planned_write>& writes, bool is_transaction,
              const result<receipt>& outcome);
  void apply(const planned_write& write, etag version);

  std::optional<entity> expected_row(const entity_key& key) const;
  void get_one();
  void get_several();
  void count();
  void resume_a_query();
  void read_to_end(open_query query);

  /// False after the last page. A loop reads all the rest, and is judged as one page.
  bool read_page(open_query& query, bool as_loop = false);
  void check_page(open_query& query, const page<entity>& found);
  std::vector<entity> rows_after_last(const open_query& query) const;

  std::filesystem::path directory_;
  scenario setup_;
  random_engine seeds_;
  random_engine random_;  // Seeded anew for each step, so that no step shifts the later ones.
  store_under_test opener_;
  store store_;
  table table_;

  std::map<entity_key, entity> rows_;
  std::map<entity_key, std::vector<etag>> versions_;  // Outlives the rows.
  std::array<std::optional<open_query>, 4> open_queries_;

  std::string doing_;
  tally tally_;
};

}  // namespace tablecast::testing
