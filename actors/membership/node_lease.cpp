#include "membership/node_lease.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace tablecast {

future<void> node_lease::use_notes(std::function<void(node_notes&)> work) {
  const range_locks::handle turn = co_await using_notes_.acquire();
  co_await context_.workers.run([&] { work(notes_); });
}

future<void> node_lease::begin_run() {
  update([&](membership_status& status) {
    status.refusal = {
        errc::unavailable,
        fmt::format("node {} has yet to reach etcd, or all of the other nodes, and so "
                    "cannot tell whether what it has is current",
                    context_.nodes.name())};
  });
  if (context_.nodes.is_in_cluster())
    co_await use_notes([&](node_notes& notes) { own_ = notes.begin_run(); });
}

void node_lease::update(const std::function<void(membership_status&)>& change) {
  change(status_);
  context_.nodes.publish(status_);
}

future<void> node_lease::advance() {
  if (!context_.nodes.is_in_cluster() || is_refused_) co_return;
  // Nobody is told of it before it is stored, or a crash would make this directory an old copy.
  const range_locks::handle turn = co_await using_notes_.acquire();
  const incarnation before = own_;
  own_ = co_await context_.workers.run([&] { return notes_.advance(before); });
}

future<void> node_lease::confirm() {
  if (!status_.refusal || is_refused_) co_return;
  co_await advance();
  if (!is_refused_) update([](membership_status& status) { status.refusal = {}; });
}

void node_lease::refuse(error reason) {
  if (std::exchange(is_refused_, true)) return;
  update([&](membership_status& status) { status.refusal = std::move(reason); });
}

future<void> node_lease::catch_up(std::string source, catalog_version latest) {
  const auto has_definitions = [&] {
    return context_.map.catalog()->version().sequence >= latest.definitions;
  };
  if (context_.map.catalog()->version().sequence >= latest.sequence) co_return;

  // A stalled disk must not make the requests pile up, nor a frozen source hold up the next.
  const bool has_to_wait = !has_definitions();
  if (!fetching_from_.contains(source))
    context_.log.watch("fetch the catalog", fetch(source, latest.sequence));

  // The progress of indexes can follow later. A table that is slow to follow is refused by itself.
  if (!has_to_wait) co_return;
  const time_point give_up = steady_now() + std::chrono::milliseconds(500);
  const auto has_ended = [&] { return !fetching_from_.contains(source); };
  co_await fetched_.wait_until(give_up, std::stop_token(), has_ended);
  if (!has_definitions()) throw exception(errc::unavailable, "the catalog has yet to arrive");
}

future<void> node_lease::fetch(std::string source, std::uint64_t sequence) {
  fetching_from_.insert(source);
  const result<datetime> adopted = co_await context_.nodes.ask_here<adopt_catalog>(source, sequence)
                                       .cancelled_by(stopping_)
                                       .outcome();
  fetching_from_.erase(source);
  fetched_.notify_all();
  adopted.value();
}

void node_lease::extend(time_point end) {
  if (end > status_.lease_end) update([&](membership_status& status) { status.lease_end = end; });
}

}  // namespace tablecast
