#include <tablecast/loop_cursor.hpp>

#include "failures.hpp"
#include "invoke.hpp"
#include "projection.hpp"

#include <chrono>
#include <tuple>
#include <utility>

namespace tablecast::detail {

/// Whatever fails in renewing or closing the store's cursor, its timeout makes up for, and the next
/// page reports.
class loop_cursor::state : public std::enable_shared_from_this<state> {
 public:
  state(std::shared_ptr<backend> store, std::string table)
      : store_(std::move(store)), table_(std::move(table)) {}
  ~state() { tell(procedures::close_cursor); }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  const std::string& table() const { return table_; }

  template <template <class> class Reply, class T>
  Reply<page<T>> fetch(const auto& procedure, const deadline& due, const auto&... arguments) {
    may_block_ = is_blocking<Reply>;
    return transform<page<T>>(invoke<Reply>(*store_, procedure, due, table_, arguments..., id_),
                              [self = shared_from_this()](loop_page<T> reply) -> result<page<T>> {
                                self->follow(reply.cursor, reply.timeout,
                                             reply.found.continuation.empty());
                                return std::move(reply.found);
                              });
  }

  void renew_if_due() {
    if (id_.number == 0 || steady_now() - renewed_at_ < timeout_ / 8) return;
    renewed_at_ = steady_now();
    tell(procedures::renew_cursor);
  }

 private:
  void follow(const cursor_id& id, std::chrono::milliseconds timeout, bool is_end) {
    if (is_end) tell(procedures::close_cursor);
    id_ = is_end ? cursor_id() : id;
    timeout_ = timeout;
    renewed_at_ = steady_now();
  }

  void tell(const auto& procedure) const {
    if (id_.number == 0) return;
    std::ignore = capture_all<void>([&] {
      auto told = invoke<pending>(*store_, procedure, std::chrono::seconds(2), table_, id_);
      return may_block_ ? told.wait() : result<void>();
    });
  }

  const std::shared_ptr<backend> store_;
  const std::string table_;
  cursor_id id_;
  std::chrono::milliseconds timeout_{};
  time_point renewed_at_;
  bool may_block_ = true;
};

loop_cursor::loop_cursor(std::shared_ptr<backend> store, std::string table)
    : state_(std::make_shared<state>(std::move(store), std::move(table))) {}

template <template <class> class Reply>
Reply<page<entity>> loop_cursor::next_page(const filter& where, const query_options& options,
                                           const deadline& due) const {
  return with_projection(
      state_->fetch<Reply, entity>(procedures::query_loop, due, query_request{where, options}),
      projection_of(state_->table(), options.select));
}

template <template <class> class Reply>
Reply<page<view_row>> loop_cursor::next_page(std::string_view view, const view_query& asked,
                                             const deadline& due) const {
  return state_->fetch<Reply, view_row>(procedures::view_loop, due, view, asked);
}

void loop_cursor::keep_alive() const { state_->renew_if_due(); }

template result<page<entity>> loop_cursor::next_page<result>(const filter&, const query_options&,
                                                             const deadline&) const;
template pending<page<entity>> loop_cursor::next_page<pending>(const filter&, const query_options&,
                                                               const deadline&) const;
template result<page<view_row>> loop_cursor::next_page<result>(std::string_view, const view_query&,
                                                               const deadline&) const;
template pending<page<view_row>> loop_cursor::next_page<pending>(std::string_view,
                                                                 const view_query&,
                                                                 const deadline&) const;

}  // namespace tablecast::detail
