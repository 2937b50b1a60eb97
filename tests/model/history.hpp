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
    std::optional<entity_key> last{};
    std::optional<entity_key> owed{};
  };

  void step();
  void reopen();

  entity_key random_key();
  transaction::operation random_operation(entity_key key);
  transaction random_transaction(const std::string& partition);
  open_query random_query();
  condition random_filter();

  void write_one();
  void write_many_in_flight();
  errc expected_outcome(const transaction::operation& write) const;
  void settle(const transaction& group, bool is_transaction, const result<etag>& outcome);
  void apply(const transaction::operation& write, etag version);

  std::optional<entity> expected_row(const entity_key& key) const;
  void get_one();
  void get_several();
  void count();
  void resume_a_query();
  void read_to_end(open_query query);

  /// False after the last page.
  bool read_page(open_query& query);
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
