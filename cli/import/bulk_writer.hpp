#pragma once

#include "import/row_position.hpp"

#include <tablecast/table.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace tablecast::cli {

struct rejection {
  row_position where;
  error reason;
};

/// Inserts any number of rows in bounded memory. Each is stored or rejected, and of several with
/// the same keys the first is stored.
///
/// Rows gather in a window, which sorts them into transactions by partition. All of a window's
/// transactions are in flight while the next window fills, and are settled before that one is
/// sent: otherwise a later duplicate could overtake a row whose transaction is being retried.
class bulk_writer {
 public:
  /// Hears of rejections in the order of the rows.
  using rejection_handler = std::function<void(const rejection&)>;

  bulk_writer(table target, rejection_handler on_rejection)
      : target_(std::move(target)), on_rejection_(std::move(on_rejection)) {}

  /// Takes a row, or the reason that there is none. Both calls throw if the store itself fails.
  void add(row_position where, result<entity> given);
  void finish();

  std::uint64_t stored() const { return stored_; }
  std::uint64_t rejected() const { return rejected_; }

 private:
  struct waiting_row {
    row_position where;
    property_map properties;
    std::size_t size = 0;
  };

  /// A transaction, and where each of its rows came from.
  struct batch {
    transaction inserts;
    std::vector<row_position> positions;
    std::size_t size = 0;
  };

  struct window {
    row_position start;
    std::size_t memory = 0;
    std::map<entity_key, waiting_row> rows;
    std::vector<std::pair<batch, pending<etag>>> in_flight;
    std::vector<rejection> rejections;
  };

  error enqueue(row_position where, entity given);
  void advance();
  void send_window();
  void settle_window();
  error settle(batch sent, error outcome);

  table target_;
  rejection_handler on_rejection_;
  window filling_;
  window sent_;
  std::uint64_t stored_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace tablecast::cli
