#pragma once

#include <tablecast/loop_cursor.hpp>
#include <tablecast/query.hpp>
#include <tablecast/result.hpp>

#include <cstddef>
#include <functional>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// A query's entities as an input range, for one pass on one thread, so it can be moved but not
/// copied. It reads a page whenever it needs one, so it holds one page at a time. Until its last
/// page, the store keeps a snapshot for it.
///
/// `begin` and `++` throw `tablecast::exception` if a page fails, so that an error cannot pass for
/// the end. `collect` returns the error instead.
template <class T>
class [[nodiscard]] query_range {
 public:
  using page_source =
      std::function<result<page<T>>(const detail::loop_cursor&, const std::string& continuation)>;

  class iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(query_range& range) : range_(&range) {}

    T& operator*() const { return range_->current_.entities[range_->position_]; }
    T* operator->() const { return &**this; }

    iterator& operator++() {
      ++range_->position_;
      range_->cursor_.keep_alive();
      range_->refill();
      return *this;
    }
    void operator++(int) { ++*this; }

    bool operator==(std::default_sentinel_t /*end*/) const { return range_->page_is_used_up(); }

   private:
    query_range* range_ = nullptr;
  };

  query_range(detail::loop_cursor cursor, page_source source, std::string continuation)
      : cursor_(std::move(cursor)),
        source_(std::move(source)),
        current_{{}, std::move(continuation)} {}

  iterator begin() {
    refill();
    return iterator(*this);
  }
  std::default_sentinel_t end() const { return {}; }

  /// All the remaining entities.
  result<std::vector<T>> collect() {
    return detail::capture<std::vector<T>>([&] {
      std::vector<T> all;
      for (T& each : *this) all.push_back(std::move(each));
      return all;
    });
  }

 private:
  bool page_is_used_up() const { return position_ == current_.entities.size(); }

  void refill() {
    while (page_is_used_up() && has_more_pages_) {
      current_ = source_(cursor_, current_.continuation).value();
      position_ = 0;
      has_more_pages_ = !current_.continuation.empty();
    }
  }

  detail::loop_cursor cursor_;
  page_source source_;
  page<T> current_;
  std::size_t position_ = 0;
  bool has_more_pages_ = true;
};

}  // namespace tablecast
