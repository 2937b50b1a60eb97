#pragma once

#include "call_table.hpp"
#include "partition/write_path.hpp"
#include "refused_streams.hpp"
#include "semaphore.hpp"

#include <list>
#include <memory>
#include <string>
#include <unordered_map>

namespace tablecast::detail {

/// A session's writes that have yet to reach their partition actors. One that waits for room holds
/// up only the later ones to its partition. For the session actor alone.
class write_queues {
 public:
  /// `origin` has all but the caller and the timing.
  write_queues(engine& store, const node& open, write_origin origin)
      : store_(store), node_(open), origin_(std::move(origin)) {}

  struct entry {
    std::string table;
    write_request request;
    routing sent = routing::plain;
    write_origin origin;
    std::shared_ptr<void> held{};  ///< Until the write leaves the queue.
  };

  void enqueue(entry next);

  /// The same for a peer. Yields the encoded reply.
  future<std::string> send(std::string table, result<write_request> request, routing sent,
                           time_point due, write_encoder encode_written);

 private:
  future<void> drain(std::string key);
  error refusal_of(const std::string& key, routing sent) const;

  engine& store_;
  const node& node_;
  const write_origin origin_;
  std::unordered_map<std::string, std::list<entry>> queues_;

  // Writes that wait for one thing all wake at each change of it, so their cost grows with the
  // square of their number. This is as many as a peer may have in flight.
  semaphore waiting_{1024};
  const std::shared_ptr<refused_streams> refused_ = std::make_shared<refused_streams>();
};

}  // namespace tablecast::detail
