// Two processes. One hosts a store and listens; see support/server_process.cpp. The other is a CAF
// application, whose teller pays into accounts. When a reply is lost, the teller cannot know
// whether its write happened. A row for the request, in the same transaction, makes a retry safe.
// An auditor then follows the table's changes through a subscription, stops, and resumes.

#include <tablecast/caf.hpp>

#include "support/example.hpp"
#include "support/server_process.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/remote_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <functional>
#include <future>

namespace {

using namespace tablecast;
using namespace tablecast::examples;
using messages::reply;

constexpr std::chrono::seconds patience{30};
constexpr const char* accounts = "accounts";
constexpr int opening_balance = 100;
constexpr int amount = 10;

/// What befalls a payment's first attempt. The example stages it, so that every run is the same.
enum class mishap : std::uint8_t { none, request_lost, reply_lost };

struct payment {
  std::string account;

  /// Chosen once, and the same in every attempt. Empty shows what happens without one.
  std::string request_id;
  mishap trouble = mishap::none;
};

/// Opens an account, pays into it, and reports the balance. It never blocks.
class teller : public caf::event_based_actor {
 public:
  teller(caf::actor_config& config, store_actor db, payment wanted,
         std::shared_ptr<std::promise<result<int>>> balance)
      : event_based_actor(config),
        db_(std::move(db)),
        wanted_(std::move(wanted)),
        balance_(std::move(balance)) {}

  caf::behavior make_behavior() override {
    open_account();
    return {};
  }

 private:
  template <class Request>
  void ask(Request asked, std::function<void(const result<typename Request::result_type>&)> next) {
    request(db_, patience, std::move(asked))
        .then([next](const reply<Request>& answer) { next(answer); },
              [this](const caf::error& lost) {
                finish(tablecast::error(errc::outcome_unknown, system().render(lost)));
              });
  }

  void open_account() {
    const entity account{wanted_.account, "account", {{"balance", opening_balance}}};
    ask(messages::commit{accounts, transaction().insert(account)},
        [this](const result<etag>& opened) { opened ? pay() : finish(opened.error()); });
  }

  void with_account(const std::function<void(entity)>& next) {
    ask(messages::get{accounts, {wanted_.account, "account"}},
        [this, next](const result<entity>& read) { read ? next(*read) : finish(read.error()); });
  }

  void pay() {
    with_account([this](entity account) {
      transaction group;
      if (!wanted_.request_id.empty()) {
        group.insert({wanted_.account, "request-" + wanted_.request_id, {{"amount", amount}}});
      }
      account["balance"] = account["balance"].as<int>() + amount;
      group.replace(std::move(account));

      const mishap trouble = std::exchange(wanted_.trouble, mishap::none);
      if (trouble == mishap::request_lost) return retry();
      ask(messages::commit{accounts, std::move(group)}, [this, trouble](const result<etag>& paid) {
        trouble == mishap::reply_lost ? retry() : settle(paid.error());
      });
    });
  }

  void retry() {
    fmt::print("  no reply: trying again\n");
    pay();
  }

  void settle(const tablecast::error& refusal) {
    if (refusal == errc::etag_mismatch) return pay();
    // The request's row is there only if the whole of an earlier attempt was applied.
    const bool was_paid = refusal == errc::already_exists && refusal.operation() == 0;
    if (refusal && !was_paid) return finish(refusal);
    fmt::print("  {}\n", was_paid ? "the request's row exists: already paid" : "committed");
    with_account([this](entity account) { finish(account["balance"].as<int>()); });
  }

  void finish(result<int> balance) {
    balance_->set_value(std::move(balance));
    quit();
  }

  store_actor db_;
  payment wanted_;
  std::shared_ptr<std::promise<result<int>>> balance_;
};

/// For the main thread, which may block.
template <class Request>
void call(caf::actor_system& system, const store_actor& db, Request asked) {
  const caf::scoped_actor self(system);
  self->request(db, patience, std::move(asked))
      .receive([](const reply<Request>& answer) { answer.value(); },
               [&](const caf::error& lost) { throw std::runtime_error(system.render(lost)); });
}

struct audit {
  int paid_in = 0;
  std::string token{};
};

/// Prints what a write did to a balance, and returns by how much that grew.
int report(const change_group& group) {
  for (const auto& [before, after] : group.changes) {
    if (!after || after->row_key != "account") continue;
    const int balance = (*after)["balance"].as<int>();
    fmt::print("  {} has {}\n", group.partition_key, balance);
    if (before) return balance - (*before)["balance"].as<int>();
  }
  return 0;
}

/// Goes on with an audit for so many writes. Its subscription ends when it does.
audit follow_accounts(caf::actor_system& system, const store_actor& db, audit so_far, int writes) {
  const caf::scoped_actor self(system);
  const subscription_actor feed =
      subscribe(system, db, accounts, {.token = so_far.token, .page_size = 1}, self);
  while (writes > 0) {
    self->send(feed, messages::credit{1});  // No page comes before the auditor is ready for it.
    self->receive(
        [&](const messages::changes& next) {
          for (const change_group& group : next.page.groups) so_far.paid_in += report(group);
          so_far.token = next.page.token;
          writes -= static_cast<int>(next.page.groups.size());
        },
        [](const messages::subscription_ended& last) { throw exception(last.reason); });
  }
  return so_far;
}

void run_bank(const invocation& given) {
  const server_process server(given.directory);
  fmt::print("Process {} hosts the store at 127.0.0.1:{}. Process {} is the CAF application.\n",
             server.id(), server.port(), ::getpid());

  caf::actor_system_config config;
  config.load<caf::io::middleman>();
  add_message_types(config);
  caf::actor_system system(config);
  const auto db = caf::io::remote_actor<store_actor>(system, "127.0.0.1", server.port());
  if (!db) throw std::runtime_error("cannot reach the store: " + system.render(db.error()));
  call(system, *db, messages::ensure_table{accounts});
  call(system, *db, messages::enable_feed{accounts});

  const auto gain_from = [&](std::string_view title, const payment& wanted) {
    print_heading(title);
    auto outcome = std::make_shared<std::promise<result<int>>>();
    auto reported = outcome->get_future();
    system.spawn<teller>(*db, wanted, std::move(outcome));
    const int balance = reported.get().value();
    fmt::print("  {} paid {} into {}, and has {}\n", wanted.account, amount, opening_balance,
               balance);
    return balance - opening_balance;
  };
  expect(gain_from("No request id, and the reply is lost", {"Ann", "", mishap::reply_lost}) ==
             2 * amount,
         "a blind retry pays twice");
  expect(
      gain_from("A request id, and the reply is lost", {"Bob", "7", mishap::reply_lost}) == amount,
      "a retry with a request id does not pay again");
  expect(gain_from("A request id, and the request is lost", {"Cy", "8", mishap::request_lost}) ==
             amount,
         "the same retry pays if the first attempt did not");

  print_heading("An auditor subscribes to the changes, and stops after Ann's three writes");
  const audit begun = follow_accounts(system, *db, {}, 3);
  expect(begun.paid_in == 2 * amount, "the feed shows both of Ann's payments");
  print_heading("A new subscription resumes from the last page's token");
  expect(follow_accounts(system, *db, begun, 4).paid_in == 4 * amount,
         "no payment is missed, and none is seen twice");
}

}  // namespace

int main(int argc, char** argv) {
  if (const auto status = serve_if_asked(argc, argv)) return *status;
  return run_example(argc, argv, "example-remote", run_bank, 0);
}
