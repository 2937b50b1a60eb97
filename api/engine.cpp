#include "engine.hpp"

#include "partition/write_path.hpp"

namespace tablecast::detail {
namespace {

constexpr std::size_t administrative_calls_max = 1024;
constexpr std::size_t check_threads_max = 8;

/// With the reads of other nodes, these leave a quarter of the thread pool to the actors.
constexpr std::size_t read_threads_max = 256;

}  // namespace

engine::engine(const std::filesystem::path& directory, const options& settings,
               const environment& world, const std::optional<cluster_place>& place)
    : backend(settings.timeout, world.make_transport),
      node_(std::make_unique<node>(directory, settings, world, place)),
      checks_(node_->context().workers, check_threads_max),
      short_reads_(node_->context().workers, read_threads_max),
      long_reads_(node_->context().workers, read_threads_max) {}

void engine::close() {
  std::call_once(closed_, [&] {
    gate_.close();
    node_->begin_closing();
    gate_.wait_until_empty();

    std::vector<future<void>> stopped;
    for (const std::weak_ptr<mailbox>& each : sessions_) {
      if (const auto session = each.lock()) stopped.push_back(session->stop());
    }
    when_all(stopped).get();
    node_.reset();
  });
  run_remaining_callbacks();
}

pending<etag> engine::write(std::string_view table, result<write_request> request, time_point due) {
  const call_meter::timing timed(meter_, call_kind::write);
  auto caller = start_call<etag>(due);
  const auto send = [&](const node& open) {
    open.writes()
        .send(std::string(table), std::move(*request), {caller, timed, &open.closing()})
        .get();
  };
  if (const error refusal = request ? inspect<void>(send).error() : request.error()) {
    timed.end(refusal.code());
    caller->fail(refusal);
  }
  return pending<etag>(std::move(caller));
}

void engine::check_may_administer(const call_context& context) const {
  check_may_start(context.due);
  if (administrative_calls_ > administrative_calls_max)
    throw exception(errc::busy, "too many administrative calls are waiting");
}

std::shared_ptr<mailbox> engine::spawn_session(std::unique_ptr<actor> state) {
  std::shared_ptr<mailbox> spawned = node_->context().actors.spawn(std::move(state));
  const std::lock_guard lock(sessions_mutex_);
  std::erase_if(sessions_, [](const auto& each) { return each.expired(); });
  sessions_.push_back(spawned);
  return spawned;
}

}  // namespace tablecast::detail
