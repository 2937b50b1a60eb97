#pragma once

#include "supervisor/catalog_writer.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace tablecast {

/// The latest changes of layout, also from earlier terms.
class event_log {
 public:
  event_log(const node_context& context, const catalog& records, catalog_writer& catalog)
      : context_(context), records_(records), catalog_(catalog) {}

  /// Takes up what the catalog has. Until then, the other calls throw `errc::moved`.
  future<void> load();

  /// Gives it its number and time. It is stored soon, if it can be.
  void add(event happened);

  /// Oldest first.
  std::vector<event> after(std::uint64_t number) const;

 private:
  future<void> store();
  void check_loaded() const;

  const node_context context_;
  const catalog& records_;
  catalog_writer& catalog_;
  std::optional<std::deque<event>> events_;
  std::uint64_t stored_through_ = 0;
};

}  // namespace tablecast
