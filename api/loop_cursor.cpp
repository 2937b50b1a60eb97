#include <tablecast/loop_cursor.hpp>

#include "failures.hpp"
#include "invoke.hpp"
#include "projection.hpp"

namespace tablecast::detail {

/// A cursor that the store keeps. Whatever of this fails, the store's timeout makes up for, and the
/// next page reports.
class loop_cursor::open_cursor {
 public:
  open_cursor(const loop_cursor& loop, cursor_id id, std::chrono::milliseconds timeout)
      : store_(loop.store_), table_(loop.table_), id_(std::move(id)), interval_(timeout / 8) {}

  ~open_cursor() { tell(procedures::close_cursor); }

  open_cursor(const open_cursor&) = delete;
  open_cursor& operator=(const open_cursor&) = delete;

  const cursor_id& id() const { return id_; }

  void renew_if_due() {
    const auto now = steady_now();
    if (now - renewed_at_ < interval_) return;
    renewed_at_ = now;
    tell(procedures::renew_cursor);
  }

 private:
  void tell(const auto& procedure) const {
    std::ignore = capture_all<void>(
        [&] { return invoke<result>(*store_, procedure, std::chrono::seconds(2), table_, id_); });
  }

  const std::shared_ptr<backend> store_;
  const std::string table_;
  const cursor_id id_;
  const std::chrono::milliseconds interval_;
  deadline::clock::time_point renewed_at_ = steady_now();
};

loop_cursor::loop_cursor(std::shared_ptr<backend> store, std::string table)
    : store_(std::move(store)), table_(std::move(table)) {}

loop_cursor::loop_cursor(loop_cursor&& other) noexcept = default;
loop_cursor& loop_cursor::operator=(loop_cursor&& other) noexcept = default;
loop_cursor::~loop_cursor() = default;

template <class T>
result<page<T>> loop_cursor::fetch(const auto& procedure, deadline due, const auto&... arguments) {
  result<loop_page<T>> reply = invoke<result>(*store_, procedure, due, table_, arguments...,
                                              open_ ? open_->id() : cursor_id());
  if (!reply) return reply.error();
  if (reply->found.continuation.empty()) {
    open_.reset();
  } else if (!open_) {
    open_ = std::make_unique<open_cursor>(*this, reply->cursor, reply->timeout);
  }
  return std::move(reply->found);
}

result<page<entity>> loop_cursor::next_page(const filter& where, const query_options& options,
                                            deadline due) {
  auto found = fetch<entity>(procedures::query_loop, due, query_request{where, options});
  if (found) mark_projected(found->entities, projection_of(table_, options.select));
  return found;
}

result<page<view_row>> loop_cursor::next_page(std::string_view view, const view_query& asked,
                                              deadline due) {
  return fetch<view_row>(procedures::view_loop, due, view, asked);
}

void loop_cursor::keep_alive() {
  if (open_) open_->renew_if_due();
}

}  // namespace tablecast::detail
