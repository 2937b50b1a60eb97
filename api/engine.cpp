#include "engine.hpp"

#include "partition/write_path.hpp"
#include "session_actor.hpp"
#include "transaction/one_phase_commit.hpp"

namespace tablecast::detail {
namespace {

constexpr std::size_t administrative_calls_max = 1024;
constexpr std::size_t check_threads_max = 8;

/// With the reads for other nodes and for unique keys, these leave a sixth of the thread pool to
/// the actors.
constexpr std::size_t read_threads_max = 256;

}  // namespace

engine::engine(const std::filesystem::path& directory, const options& settings,
               const environment& world, const std::optional<cluster_place>& place)
    : backend(settings.timeout, world.make_transport),
      waiting_(settings.memory_budget),
      node_(std::make_unique<node>(directory, settings, world, place)),
      checks_(node_->context().workers, check_threads_max),
      short_reads_(node_->context().workers, read_threads_max),
      long_reads_(node_->context().workers, read_threads_max) {}

void engine::close() {
  std::call_once(closed_, [&] {
    waiting_.close();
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

pending<etag> engine::write(std::string_view table, result<write_request> request,
                            const call_context& context) {
  const call_meter::timing timed(meter_, call_kind::write);
  auto caller = start_call<etag>(context.due, context.cancelled);
  const auto send = [&](const node& open) {
    write_origin origin{caller, timed, &open.closing()};
    // While any write waits in the session, later ones follow it there, so that none overtakes.
    if (!waiting_.has_line()) {
      if (open.writes().try_send(table, *request, origin)) return;
      const bool stays_here = context.may_block || !open.writes().would_wait(table, *request);
      if (stays_here)
        return open.writes().send(std::string(table), std::move(*request), origin).get();
    }
    origin.give_up = deadline(open.context().settings.busy_wait).resolve({});
    std::shared_ptr<void> place = waiting_.join_line(request->bytes());
    // The caller gets the outcome.
    std::ignore = own_session(open).ask(
        queue_write{std::string(table), std::move(*request), std::move(origin), std::move(place)});
  };
  if (const error refusal = request ? inspect<void>(send).error() : request.error()) {
    timed.end(refusal.code());
    caller->fail(refusal);
  }
  return pending<etag>(std::move(caller));
}

future<std::vector<etag>> engine::commit(result<transaction_request> request,
                                         const call_context& context) {
  const call_meter::timing timed(meter_, call_kind::write, context.began);
  // It gives up a little early, so that a clean refusal can arrive before the deadline.
  const time_point due = context.due - ((context.due - context.began) / 16);
  const auto refusal_to_commit = [due, stop = context.cancelled, fence = context.fence,
                                  connection = context.connection]() -> error {
    if (stop.stop_requested()) return cancelled_error();
    if (fence && connection < fence->latest)
      return {errc::cancelled, "the client has connected again"};
    if (steady_now() >= due) return {errc::timed_out, "its turn came too late"};
    return {};
  };
  const promise<std::vector<etag>> reply;
  transaction_completion done = [timed, reply](result<std::vector<etag>> outcome) {
    timed.end(outcome.error().code());
    reply.set(std::move(outcome));
  };
  const result<void> started = inspect<void>([&](const node& open) {
    run_transaction asked{std::move(request).value(), due, refusal_to_commit};
    if (try_one_phase_commit(open.context(), open.writes(), asked, done)) return;
    const std::shared_ptr<void> room = waiting_.reserve(asked.request.bytes());
    open.context()
        .nodes.ask_here<run_transaction>(std::move(asked))
        .then([room, done = std::move(done)](auto outcome) { done(std::move(outcome)); });
  });
  if (!started) done(started.error());
  return reply.get_future();
}

void engine::read_later(outgoing_call next, std::stop_token cancelled) {
  const auto sent = std::make_shared<outgoing_call>(std::move(next));
  const result<void> started = inspect<void>([&](const node& open) {
    const promise<std::string> reply;
    reply.get_future().then([sent, cancelled, room = waiting_.reserve(sent->request.size())](
                                result<std::string> bytes) {
      // The session may see the stop first, and takes any stop for its own closing.
      if (cancelled.stop_requested()) return sent->caller->cancel();
      bytes ? sent->finish(*bytes) : sent->caller->fail(bytes.error());
    });
    own_session(open).ask(
        serve_call{sent->name, std::move(sent->request), "", steady_now(), std::move(cancelled)},
        reply);
  });
  if (!started) sent->caller->fail(started.error());
}

const address<session_messages>& engine::own_session(const node& open) {
  // It stands for all the threads of this process, which would each have read for themselves.
  constexpr std::size_t short_reads_max = 32;
  std::call_once(has_own_session_, [&] {
    own_session_ = detail::spawn_session(*this, open, {}, {.short_reads_max = short_reads_max}, {});
  });
  return own_session_;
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
