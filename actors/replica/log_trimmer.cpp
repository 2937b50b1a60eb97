#include "replica/log_trimmer.hpp"

namespace tablecast {

log_offset first_needed(const log_offset& leader, const log_offset& recent,
                        const std::vector<log_offset>& standbys, std::uint64_t lag_max) {
  log_offset first = leader;
  for (const log_offset& each : standbys) {
    const bool is_given_up = each.records < recent.records && leader.bytes - each.bytes > lag_max;
    first = std::ranges::min(first, is_given_up ? recent : each, {}, &log_offset::records);
  }
  return first;
}

future<void> log_trimmer::trim(replica_set set) {
  if (stored_->state().applied == begin_) co_return;

  std::vector<future<describe_replicas::reply>> replies;
  for (const std::string& node : std::span(set.nodes).subspan(1))
    replies.push_back(context_.nodes.ask<describe_replicas>(node));
  co_await context_.workers.run([&] { stored_->sync(); });

  // One that does not answer, or has yet to start, may need all that is left.
  std::vector<log_offset> standbys;
  for (const auto& reply : replies) {
    result<describe_replicas::reply> told = co_await reply.outcome();
    const replica_report report = told ? told->replicas[stored_->id()] : replica_report();
    const bool is_known = report.log == set.log.id && report.durable.records > begin_.records;
    standbys.push_back(is_known ? report.durable : begin_);
  }

  // However small a pool's share is, a burst of writes must not cost it a standby that keeps up.
  history_.emplace_back(steady_now(), stored_->durable());
  while (history_.size() > 1 && history_[1].first + std::chrono::seconds(5) < steady_now())
    history_.pop_front();

  const std::uint64_t lag_max =
      context_.settings.upkeep.shared_log_max / context_.map.catalog()->pool_records().size();
  const log_offset first =
      first_needed(stored_->durable(), history_.front().second, standbys, lag_max);
  if (first.records <= begin_.records) co_return;
  co_await context_.workers.run([&] { log_->trim(first); });
  begin_ = first;
}

}  // namespace tablecast
