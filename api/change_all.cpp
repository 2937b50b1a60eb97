// Deleting and rewriting by filter. Both are made of ordinary writes, so indexes and the feed need
// nothing more.

#include <tablecast/limits.hpp>
#include <tablecast/table.hpp>

#include "filter_node.hpp"
#include "invoke.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tablecast {
namespace {

/// What to write for an entity that was read, on condition of its ETag. Empty leaves it as it is.
using operation_maker = std::function<std::optional<transaction::operation>(const entity&)>;

bool is_conflict(const error& failure) {
  return failure == errc::etag_mismatch || failure == errc::not_found;
}

transaction::operation on_keys_of(const entity& seen, write_kind kind) {
  transaction::operation made{kind, {seen.partition_key, seen.row_key}};
  made.target.etag = seen.etag;
  return made;
}

operation_maker replacing_by(std::function<result<void>(entity&)> edit) {
  return [edit = std::move(edit)](const entity& seen) -> std::optional<transaction::operation> {
    entity edited = seen;
    detail::apply_edit(edit, edited).value();
    if (edited == seen) return std::nullopt;
    return transaction::operation{write_kind::replace, std::move(edited)};
  };
}

// A write holds the whole entity that it replaces, and may log it, so that size counts too.
std::vector<transaction> in_transactions(const std::vector<entity>& matches,
                                         const operation_maker& make) {
  constexpr std::size_t group_bytes_max = 512 << 10;
  std::vector<transaction> groups;
  std::size_t bytes = 0;
  for (const entity& each : matches) {
    std::optional<transaction::operation> next = make(each);
    if (!next) continue;
    const auto* last = groups.empty() ? nullptr : &groups.back().operations();
    if (last == nullptr || last->size() == limits::transaction_operations_max ||
        bytes >= group_bytes_max || last->front().target.partition_key != each.partition_key) {
      groups.emplace_back();
      bytes = 0;
    }
    bytes += std::max(page_bytes_of(each), page_bytes_of(next->target)) + bytes_of(next->steps);
    groups.back().add(std::move(*next));
  }
  return groups;
}

/// Its coroutines throw their errors. With `result` as `Reply`, none of them ever suspends.
template <template <class> class Reply>
class bulk_change {
 public:
  bulk_change(const std::shared_ptr<detail::backend>& store, const std::string& table,
              const filter& where, operation_maker make, rewrite_options settings,
              const deadline& due)
      : store_(store),
        rows_(store, table),
        where_(limited_to_struct_kinds(where)),
        make_(std::move(make)),
        settings_(std::move(settings)),
        due_(due.started()) {}

  static pending<std::uint64_t> run(bulk_change work) {
    const result<void> outcome = co_await work.change_pages();
    if (outcome) co_return work.changed_;
    if (work.changed_ == 0) co_return outcome.error();
    co_return error(errc::outcome_unknown, fmt::format("stopped after changing {} entities: {}",
                                                       work.changed_, outcome.error().message()));
  }

 private:
  pending<void> change_pages() {
    constexpr std::uint64_t batches_a_second = 10;
    const std::uint64_t rate = settings_.rate;
    query_options next{.continuation = settings_.continuation};
    if (rate > 0)
      next.page_size = std::clamp<std::uint64_t>(rate / batches_a_second, 1, next.page_size);
    while (true) {
      const time_point began = steady_now();
      auto reading = detail::awaitable(rows_.query_page(where_, next, due_));
      const result<page<entity>> found = co_await std::move(reading);
      const result<void> written = co_await commit_all(in_transactions(found->entities, make_));
      if (!written) co_return written;
      next.continuation = found->continuation;
      if (settings_.on_progress) settings_.on_progress({changed_, next.continuation});
      if (next.continuation.empty()) co_return result<void>();
      if (rate == 0) continue;
      const std::chrono::microseconds share(found->entities.size() * 1'000'000 / rate);
      std::ignore = co_await pause_until(began + share);
    }
  }

  pending<void> commit_all(std::vector<transaction> groups) {
    const async_table writes(store_, rows_.name());
    std::vector<pending<etag>> replies;
    replies.reserve(groups.size());
    for (const transaction& each : groups) replies.push_back(writes.commit(each, due_));

    std::vector<const transaction*> opposed;
    error first_failure;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      auto reply = detail::awaitable(store_->deliver<Reply>(std::move(replies[i])));
      const result<etag> outcome = co_await std::move(reply);
      const error& failure = outcome.error();
      if (!failure) changed_ += groups[i].operations().size();
      if (is_conflict(failure)) opposed.push_back(&groups[i]);
      if (failure && !is_conflict(failure) && first_failure != errc::outcome_unknown)
        first_failure = {failure.code(), failure.message()};
    }
    result<void>(first_failure).value();
    for (const transaction* group : opposed) {
      for (const auto& each : group->operations()) {
        const result<void> outcome = co_await change_while_it_matches(&each);
        if (!outcome) co_return outcome;
      }
    }
    co_return result<void>();
  }

  pending<void> change_while_it_matches(const transaction::operation* first_try) {
    const entity& keys = first_try->target;
    for (std::optional next = *first_try; next;) {
      // Only a replacement rests on what was read. For the others the partition tests the filter,
      // so that an entity which is written all the time cannot keep them waiting.
      if (next->kind != write_kind::replace) {
        next->target.etag = etag::any();
        next->condition = where_;
      }
      auto writing = detail::awaitable(rows_.commit(transaction().add(*next), due_));
      const result<etag> outcome = co_await std::move(writing);
      if (outcome) ++changed_;
      if (outcome || outcome.error() == errc::not_found ||
          outcome.error() == errc::condition_failed)
        break;
      if (outcome.error() != errc::etag_mismatch)
        co_return error(outcome.error().code(), outcome.error().message());
      auto reading = detail::awaitable(rows_.get(keys.partition_key, keys.row_key, due_));
      const result<entity> now = co_await std::move(reading);
      if (now.error() == errc::not_found || !where_.matches(*now)) break;
      next = make_(*now);
    }
    co_return result<void>();
  }

  /// If the deadline, a stop or closing cuts it short, the next call says so.
  pending<void> pause_until(time_point until) {
    const linked_stop stop(store_->closing(), due_.stop());
    const auto timer =
        store_->start_call<void>(std::min(until, due_.resolve(deadline::never())), stop.token());
    auto pause = detail::awaitable(store_->deliver<Reply>(pending<void>(timer)));
    std::ignore = co_await std::move(pause);
    co_return result<void>();
  }

  std::shared_ptr<detail::backend> store_;
  basic_table<Reply> rows_;
  filter where_;
  operation_maker make_;
  rewrite_options settings_;
  deadline due_;
  std::uint64_t changed_ = 0;
};

}  // namespace

template <template <class> class Reply>
Reply<std::uint64_t> basic_table<Reply>::change_matches(const filter& where, editor edit,
                                                        const rewrite_options& settings,
                                                        deadline due) const {
  operation_maker make = [](const entity& seen) { return on_keys_of(seen, write_kind::erase); };
  if (edit) make = replacing_by(std::move(edit));
  return backend()->template deliver<Reply>(
      bulk_change<Reply>::run({backend(), name(), where, std::move(make), settings, due}));
}

template <template <class> class Reply>
Reply<std::uint64_t> basic_table<Reply>::rewrite(const filter& where, const patch& changes,
                                                 const rewrite_options& settings,
                                                 deadline due) const {
  const auto make = [steps = changes.steps()](const entity& seen) {
    transaction::operation made = on_keys_of(seen, write_kind::update);
    made.steps = steps;
    return made;
  };
  return backend()->template deliver<Reply>(bulk_change<Reply>::run(
      {backend(), name(), where && changes.condition(), make, settings, due}));
}

// table.cpp instantiates the other members.
template result<std::uint64_t> basic_table<result>::change_matches(const filter&, editor,
                                                                   const rewrite_options&,
                                                                   deadline) const;
template pending<std::uint64_t> basic_table<pending>::change_matches(const filter&, editor,
                                                                     const rewrite_options&,
                                                                     deadline) const;
template result<std::uint64_t> basic_table<result>::rewrite(const filter&, const patch&,
                                                            const rewrite_options&, deadline) const;
template pending<std::uint64_t> basic_table<pending>::rewrite(const filter&, const patch&,
                                                              const rewrite_options&,
                                                              deadline) const;

}  // namespace tablecast
