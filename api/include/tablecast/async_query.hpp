#pragma once

#include <tablecast/loop_cursor.hpp>
#include <tablecast/pending.hpp>
#include <tablecast/query.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// A loop over a query or a view that never blocks. It has the snapshot that a `query_range` has.
///
///     auto loop = films.async().query(where);
///     while (!loop.done()) {
///       for (const entity& film : (co_await loop.next_page()).value()) { ... }
///     }
///
/// Take each page's result before you ask for the next. A page may be empty. After an error, the
/// same page can be asked for again.
template <class T>
class [[nodiscard]] async_query {
 public:
  using page_source =
      std::function<pending<page<T>>(const detail::loop_cursor&, const std::string& continuation)>;

  async_query(detail::loop_cursor cursor, page_source source, std::string continuation)
      : cursor_(std::move(cursor)),
        source_(std::move(source)),
        reached_(std::make_shared<position>(position{std::move(continuation)})) {}

  bool done() const { return reached_->is_end; }

  pending<std::vector<T>> next_page() {
    if (done()) throw std::logic_error("the loop has no further page");
    return source_(cursor_, reached_->continuation)
        .template transform<std::vector<T>>(
            [reached = reached_](page<T> found) -> result<std::vector<T>> {
              *reached = {found.continuation, found.continuation.empty()};
              return std::move(found.entities);
            });
  }

 private:
  struct position {
    std::string continuation;
    bool is_end = false;
  };

  detail::loop_cursor cursor_;
  page_source source_;
  std::shared_ptr<position> reached_;
};

}  // namespace tablecast
