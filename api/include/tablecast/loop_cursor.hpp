#pragma once

// The caller's side of a loop over a query or a view. Not part of the API.

#include <tablecast/deadline.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/index.hpp>
#include <tablecast/pending.hpp>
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
  loop_cursor(loop_cursor&& other) noexcept = default;
  loop_cursor& operator=(loop_cursor&& other) noexcept = default;

  /// `Reply` is `result` or `pending`.
  template <template <class> class Reply>
  Reply<page<entity>> next_page(const filter& where, const query_options& options,
                                const deadline& due) const;
  template <template <class> class Reply>
  Reply<page<view_row>> next_page(std::string_view view, const view_query& asked,
                                  const deadline& due) const;

  /// Call at each step of the loop. Now and then it tells the store that the loop is going on.
  void keep_alive() const;

 private:
  /// A page that is on its way shares it.
  class state;
  std::shared_ptr<state> state_;
};

}  // namespace tablecast::detail
