// A move commits when the source syncs its `handed` record. docs/architecture.md has the steps, and
// storage/recovery.cpp finishes or undoes a move that a crash interrupts.

#include "admin/ranges.hpp"
#include "range_copy.hpp"

#include <fmt/core.h>

namespace tablecast {
namespace {

class range_move {
 public:
  range_move(node& store, const claim& held, hosted_range source, pool_ptr target)
      : store_(store),
        held_(held),
        source_(std::move(source)),
        target_(std::move(target)),
        keys_(source_.span().extent()),
        incoming_{store.context.clock.next(), move_record::side::incoming, source_.descriptor} {}

  void run() {
    // An earlier move of these keys may still owe the source its undoing, and until then the
    // target's copy may be the one that counts.
    source_.home->apply({});
    try {
      copy_and_fence();
      hand_over();
    } catch (const std::exception&) {
      roll_back();
      throw;
    }
    take_over();
  }

 private:
  effects erasure_of_copy() const {
    effects changes{{{column::rows, keys_.keys()}}, {}};
    erase_move(changes, incoming_);
    return changes;
  }

  hosted_range served_by(const pool_ptr& home) const {
    return {source_.descriptor, home, source_.rules};
  }

  void copy_and_fence() {
    effects announcement = erasure_of_copy();
    put_move(announcement, incoming_);
    target_->apply(std::move(announcement));

    range_copy copy(source_.span(), source_.home, target_, held_.table->log,
                    [&] { held_.reserved->check_wanted(); });
    hosted_range logged = served_by(source_.home);
    logged.rules.log = held_.table->log;
    store_.supervisor.replace(keys_, {logged});
    source_.home->apply({});
    copy.copy_snapshot();
    copy.catch_up();

    store_.supervisor.hold(keys_, {source_.span()});
    is_fenced_ = true;
    source_.home->apply({});
    copy.finish();
  }

  void hand_over() {
    effects handed;
    erase_descriptor(handed, source_.descriptor);
    put_move(handed, {incoming_.epoch, move_record::side::handed, source_.descriptor});
    effects undo;
    put_descriptor(undo, source_.descriptor);
    erase_move(undo, incoming_);
    may_be_handed_ = true;
    source_.home->apply_or_undo(std::move(handed), std::move(undo));
  }

  void roll_back() {
    if (!is_fenced_) store_.supervisor.hold(keys_, {source_.span()});
    store_.supervisor.serve(keys_, {served_by(source_.home)});
    const bool source_is_in_doubt = may_be_handed_ && source_.home->insist({});
    if (!source_is_in_doubt) erase_copy_from(target_);
  }

  void take_over() {
    effects adoption;
    put_descriptor(adoption, source_.descriptor);
    erase_move(adoption, incoming_);
    const error failure = target_->insist(std::move(adoption));
    store_.supervisor.serve(keys_, {served_by(target_)});
    // Until the adoption is on disk, the source's record is the proof of who owns the range.
    if (!failure) erase_copy_from(source_.home);
  }

  void erase_copy_from(const pool_ptr& home) {
    const auto bytes = detail::capture<std::uint64_t>(
        [&] { return home->data().stored_bytes(column::rows, keys_.keys()); });
    if (!home->insist(erasure_of_copy()) && bytes) store_.reclaim(home, keys_, *bytes);
    std::ignore = detail::capture<void>([&] { held_.table->log->trim(store_.pools.all()); });
  }

  node& store_;
  const claim& held_;
  const hosted_range source_;
  const pool_ptr target_;
  const region keys_;
  const move_record incoming_;
  bool is_fenced_ = false;
  bool may_be_handed_ = false;
};

}  // namespace

void move_range(node& store, const claim& held, hosted_range& moved, const pool_ptr& target,
                std::string reason) {
  if (moved.home == target) return;
  range_move(store, held, moved, target).run();
  const pool_ptr source = std::exchange(moved.home, target);
  store.events.add({0,
                    {},
                    event_kind::move,
                    held.table->name,
                    fmt::format("moved {} from {} to {}", describe(*held.table, moved.span()),
                                source->name(), target->name()),
                    std::move(reason)});
}

}  // namespace tablecast
