#pragma once

// The caller's side of a loop over a query or a view. Not part of the API.

#include <tablecast/deadline.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/index.hpp>
#include <tablecast/query.hpp>

#include <memory>
#include <string>

namespace tablecast::detail {

class backend;

/// Fetches a loop's pages, and has the store keep their snapshot for as long as it lives or until
/// the last page. Not thread-safe.
class loop_cursor {
 public:
  loop_cursor(std::shared_ptr<backend> store, std::string table);
  loop_cursor(loop_cursor&& other) noexcept;
  loop_cursor& operator=(loop_cursor&& other) noexcept;
  ~loop_cursor();

  result<page<entity>> next_page(const filter& where, const query_options& options, deadline due);
  result<page<view_row>> next_page(std::string_view view, const view_query& asked, deadline due);

  /// Call at each step of the loop. Now and then it tells the store that the loop is going on.
  void keep_alive();

 private:
  class open_cursor;

  template <class T>
  result<page<T>> fetch(const auto& procedure, deadline due, const auto&... arguments);

  std::shared_ptr<backend> store_;
  std::string table_;
  std::unique_ptr<open_cursor> open_;
};

}  // namespace tablecast::detail
