#include <tablecast/caf.hpp>

#include "system/caf.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

namespace tablecast {
namespace {

using std::chrono::milliseconds;
using retry_atom = caf::atom_constant<caf::atom("retry")>;

/// Short, because a poll that is in progress keeps the store's actor, and so its system, alive.
constexpr milliseconds default_poll{2000};
constexpr milliseconds retry_pause_min{20};
constexpr milliseconds retry_pause_max{2000};

bool is_transient(const error& failure) {
  return failure == errc::busy || failure == errc::timed_out || failure == errc::unavailable;
}

/// It always has one of these: a read in flight, a pause before the next try, or a page that waits
/// for credit.
class feed_subscription : public caf::event_based_actor {
 public:
  feed_subscription(caf::actor_config& config, store_actor source, messages::read_changes first,
                    caf::actor subscriber)
      : event_based_actor(config),
        source_(std::move(source)),
        next_(std::move(first)),
        subscriber_(std::move(subscriber)) {
    if (next_.asked.wait <= milliseconds(0)) next_.asked.wait = default_poll;
  }

  caf::behavior make_behavior() override {
    keep_quiet(*this);
    set_down_handler([this](const caf::down_msg& down) {
      down.source == subscriber_.address() ? quit() : end_without_source(down.reason);
    });
    monitor(subscriber_);
    monitor(source_);
    read();
    return {[this](const messages::credit& granted) {
              credit_ += std::min(granted.pages, UINT64_MAX - credit_);
              send_held_page();
            },
            [this](retry_atom) { read(); }};
  }

  /// The subscriber may hold this actor's handle, which would make a cycle.
  void on_exit() override {
    source_ = nullptr;
    subscriber_ = nullptr;
  }

 private:
  // The request needs no timeout: a store answers by its deadline, and its loss is monitored.
  void read() {
    messages::read_changes asked = next_;
    // The first read only fixes the position, or a retry would take a later moment for "now".
    if (asked.asked.token.empty()) asked.asked.wait = {};
    request(source_, caf::infinite, std::move(asked))
        .then([this](messages::reply<messages::read_changes>& found) { take(std::move(found)); },
              [this](const caf::error& lost) { end_without_source(lost); });
  }

  void take(result<change_page> found) {
    if (!found) return is_transient(found.error()) ? retry_later() : end(found.error());
    retry_pause_ = retry_pause_min;
    if (found->groups.empty()) {
      next_.asked.token = std::move(found->token);
      return read();
    }
    held_ = std::move(*found);
    send_held_page();
  }

  void send_held_page() {
    if (!held_ || credit_ == 0) return;
    --credit_;
    next_.asked.token = held_->token;
    send(subscriber_, messages::changes{next_.table, std::move(*held_)});
    held_.reset();
    read();
  }

  void retry_later() {
    delayed_send(this, retry_pause_, retry_atom::value);
    retry_pause_ = std::min(2 * retry_pause_, retry_pause_max);
  }

  void end_without_source(const caf::error& cause) {
    end({errc::unavailable, "the store's actor has gone: " + system().render(cause)});
  }

  void end(tablecast::error reason) {
    send(subscriber_,
         messages::subscription_ended{next_.table, std::move(reason), next_.asked.token});
    quit();
  }

  store_actor source_;
  messages::read_changes next_;  // Its token follows the last page that was sent.
  caf::actor subscriber_;
  std::optional<change_page> held_;
  std::uint64_t credit_ = 0;
  milliseconds retry_pause_ = retry_pause_min;
};

}  // namespace

subscription_actor subscribe(caf::actor_system& system, const store_actor& source,
                             std::string table, feed_query start, const caf::actor& subscriber) {
  if (!source || !subscriber)
    throw exception(errc::invalid_argument, "a subscription needs a source and a subscriber");
  return caf::actor_cast<subscription_actor>(system.spawn<feed_subscription>(
      source, messages::read_changes{std::move(table), std::move(start)}, subscriber));
}

subscription_actor subscribe(caf::actor_system& system, const store_actor& source,
                             std::string table, feed_query start,
                             const subscriber_actor& subscriber) {
  return subscribe(system, source, std::move(table), std::move(start),
                   caf::actor_cast<caf::actor>(subscriber));
}

}  // namespace tablecast
