#include "write_queues.hpp"

#include "wire_calls.hpp"

namespace tablecast::detail {

future<std::string> write_queues::send(std::string table, result<write_request> request,
                                       routing sent, time_point due, write_encoder encode_written) {
  write_origin origin = origin_;
  origin.timed = call_meter::timing(store_.meter(), call_kind::write);
  if (!request) {
    origin.timed.end(request.error().code());
    return future<std::string>(request.error());
  }
  origin.caller = std::make_shared<call_returning<etag>>(due, nullptr);
  std::string key = stream_key_of(table, request->partition_key);

  // The reply leaves from the commit thread, and does not pass through the actor.
  const promise<std::string> reply;
  pending<etag>(origin.caller)
      .then([reply, key = std::move(key), refused = refused_, returned = request->returned,
             encode_written](const result<etag>& outcome) {
        if (outcome.error() == errc::moved) refused->add(key);
        reply.set(encode_written(outcome, returned.get()));
      });

  enqueue({std::move(table), std::move(*request), sent, std::move(origin)});
  return reply.get_future();
}

void write_queues::enqueue(entry next) {
  std::string key = stream_key_of(next.table, next.request.partition_key);
  std::list<entry>& queue = queues_[key];
  queue.push_back(std::move(next));
  // The outcomes go to the callers.
  if (queue.size() == 1) std::ignore = drain(std::move(key));
}

future<void> write_queues::drain(std::string key) {
  for (std::list<entry>& queue = queues_.at(key); !queue.empty(); queue.pop_front()) {
    const semaphore::permit turn = co_await waiting_.acquire();
    entry& next = queue.front();
    if (const error refusal = refusal_of(key, next.sent)) {
      next.origin.timed.end(refusal.code());
      next.origin.caller->fail(refusal);
      continue;
    }
    const future<void> sent =
        node_.writes().send(std::move(next.table), std::move(next.request), std::move(next.origin));
    co_await sent;
  }
  queues_.erase(key);
}

error write_queues::refusal_of(const std::string& key, routing sent) const {
  if (origin_.stop->stop_requested()) return closed_error();
  if (sent == routing::plain) return {};
  if (sent == routing::direct) refused_->erase(key);
  if (refused_->contains(key)) return moved_error();
  return refusal_of_direct_call(node_);
}

}  // namespace tablecast::detail
