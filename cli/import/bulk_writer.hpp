#pragma once

#include "import/import_rules.hpp"
#include "import/row_position.hpp"

#include <tablecast/table.hpp>

#include <functional>
#include <map>
#include <vector>

namespace tablecast::cli {

/// Where a row came from, with its text if that is wanted back.
struct row_origin {
  row_position where;
  std::string text{};
};

struct rejection {
  row_origin origin;
  error reason;
};

/// Writes any number of rows in bounded memory. Each is stored or rejected, and those with the same
/// keys take effect in their order.
///
/// Rows gather in a window, which sorts them into transactions by partition. All of a window's
/// transactions are in flight while the next window fills, and complete before that one is
/// sent: otherwise a later duplicate could overtake a row whose transaction is being retried.
class bulk_writer {
 public:
  /// Hears of rejections in the order of the rows.
  using rejection_handler = std::function<void(const rejection&)>;

  bulk_writer(table target, import_mode mode, rejection_handler on_rejection);

  /// Takes a row, or the reason that there is none. Both calls throw if the store itself fails.
  void add(row_origin origin, result<entity> given);
  void finish();

  std::uint64_t stored() const { return stored_; }
  std::uint64_t rejected() const { return rejected_; }

 private:
  struct waiting_row {
    std::vector<row_origin>
        origins;  ///< Several, if later rows have replaced it or merged into it.
    property_map properties;
    std::size_t size = 0;
  };

  /// A transaction, and where each of its rows came from.
  struct batch {
    transaction writes;
    std::vector<std::vector<row_origin>> origins;
    std::size_t size = 0;
  };

  struct window {
    row_position start;
    std::size_t memory = 0;
    std::map<entity_key, waiting_row> rows;
    std::vector<std::pair<batch, pending<etag>>> in_flight;
    std::vector<rejection> rejections;
  };

  error enqueue(row_origin& origin, entity given);
  void advance();
  void send_window();
  void await_window();
  error retry_without_rejects(batch sent, error outcome);
  error retry_in_halves(batch sent);
  result<std::vector<error>> faults_in(const transaction& writes, const error& outcome) const;

  table target_;
  write_kind kind_;
  rejection_handler on_rejection_;
  window filling_;
  window sent_;
  std::uint64_t stored_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace tablecast::cli
