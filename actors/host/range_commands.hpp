#pragma once

#include "host/range_changes.hpp"

#include <functional>
#include <string_view>

namespace tablecast {

/// The changes of ranges that users and the supervisor ask for.
class range_commands final : public range_messages {
 public:
  range_commands(const node_context& context, range_changes& changes)
      : context_(context), changes_(changes) {}

  future<void> handle(split_range asked) override;
  future<void> handle(merge_ranges asked) override;
  future<void> handle(move_range asked) override;
  future<void> handle(apply_decision asked) override;

 private:
  future<void> try_split(split_range asked);
  future<void> try_merge(merge_ranges asked);
  future<void> try_move(move_range asked);
  future<void> try_decision(apply_decision asked);
  future<void> gather_across_nodes(position boundary);

  /// A change of the table's rules cancels a change that is under way, which then starts again.
  future<void> until_not_cancelled(std::function<future<void>()> attempt) const;

  /// Claims the span that `find` gives, which may change while the claim waits its turn.
  future<range_claim> claim_current(std::function<range_span()> find);
  future<range_claim> claim_range_at(const position& key);

  position position_meant(std::string_view name, const range_key& key) const;

  const node_context context_;
  range_changes& changes_;
};

}  // namespace tablecast
