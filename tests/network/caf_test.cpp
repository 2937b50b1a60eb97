// Stock CAF, as an application would use it.

#include <tablecast/caf.hpp>

#include "network/peers.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/publish.hpp>
#include <caf/io/remote_actor.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/remote_actor.hpp>
#include <caf/scoped_actor.hpp>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct network_config : caf::actor_system_config {
  explicit network_config(const tls_options& tls = {}) {
    load<caf::io::middleman>();
    tablecast::add_message_types(*this);
    if (!tls.is_set()) return;
    load<caf::openssl::manager>();
    openssl_certificate = tls.certificate;
    openssl_key = tls.key;
    openssl_cafile = tls.authority;
  }
};

template <class Request>
messages::reply<Request> ask(const caf::scoped_actor& self, const store_actor& db,
                             Request request) {
  messages::reply<Request> answer;
  self->request(db, 30s, std::move(request))
      .receive([&](messages::reply<Request>& given) { answer = std::move(given); },
               [&](const caf::error& lost) { BOOST_ERROR(self->system().render(lost)); });
  return answer;
}

void check_every_message(caf::actor_system& system, const store_actor& db, const store& behind) {
  const caf::scoped_actor self(system);
  BOOST_TEST(*ask(self, db, messages::create_table{"films", {sharding::hash}}) == "films");
  const table films = behind.open_table("films").value();
  films.enable_feed().value();
  films.create_view("all", {}).value();

  const messages::commit add{"films", transaction().insert({"Drama", "Heat", {{"year", 1995}}})};
  const etag version = ask(self, db, add).value();
  BOOST_TEST(fails_with(ask(self, db, add), errc::already_exists));
  BOOST_TEST(ask(self, db, messages::get{"films", {"Drama", "Heat"}})->etag == version);
  BOOST_TEST(!ask(self, db, messages::get_many{"films", {{"Drama", "Ran"}}})->at(0));
  BOOST_TEST(
      ask(self, db, messages::query{"films", prop("year") > 1990, {.top = 1}})->entities.size() ==
      1U);
  BOOST_TEST(*ask(self, db, messages::count{"films", prop("year") > 2000}) == 0U);
  BOOST_TEST(fails_with(ask(self, db, messages::count{"absent"}), errc::table_not_found));
  BOOST_TEST(ask(self, db, messages::view{"films", "all"})->entities.at(0).count == 1U);
  BOOST_TEST(ask(self, db, messages::read_changes{"films"})->groups.size() == 1U);
}

const messages::get the_row{"rows", {"p", "r"}};
using row_reply = messages::reply<messages::get>;

caf::actor untyped_actor_at(caf::actor_system& system, const listener& served) {
  const auto remote = caf::io::remote_actor<store_actor>(system, "127.0.0.1", served.port());
  BOOST_REQUIRE(remote);
  return caf::actor_cast<caf::actor>(*remote);
}

/// Asks for the row, and returns the answer of the last stage.
template <class Answer>
Answer answer_of(caf::actor_system& system, const caf::actor& asked) {
  const caf::scoped_actor self(system);
  Answer answer;
  self->request(asked, 10s, the_row)
      .receive([&](Answer& given) { answer = std::move(given); },
               [&](const caf::error& lost) { BOOST_ERROR(system.render(lost)); });
  return answer;
}

/// CAF 0.17 dereferences a null pointer when it spawns a function that has no arguments.
caf::actor spawn_with(caf::actor_system& system, const caf::behavior& handlers) {
  return system.spawn([](const caf::behavior& given) { return given; }, handlers);
}

caf::actor row_key_stage(caf::actor_system& system) {
  return spawn_with(system, {[](const row_reply& found) { return found->row_key; }});
}

caf::behavior delegating(caf::event_based_actor* self, const caf::actor& next) {
  return {[self, next](const messages::get& asked) { return self->delegate(next, asked); }};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(typed_actors, served_store)

BOOST_AUTO_TEST_CASE(hosted_in_the_applications_own_system) {
  caf::actor_system_config config;
  caf::actor_system system(config);
  check_every_message(system, spawn_store_actor(system, db).value(), db);

  const caf::scoped_actor self(system);
  const store_actor reader = spawn_store_actor(system, db, {privilege::read}).value();
  BOOST_TEST(fails_with(ask(self, reader, messages::create_table{"more"}), errc::forbidden));
  BOOST_TEST(fails_with(ask(self, reader, messages::count{"rows", prop("a b") == 1}),
                        errc::invalid_filter));
  auto refusal = audit.await(2).back();
  BOOST_TEST(refusal["table"] + " " + refusal["error"] == "more forbidden");
  BOOST_TEST(refusal["peer"] == "actor " + to_string(self->address()));
}

BOOST_AUTO_TEST_CASE(an_actor_keeps_the_store_open_until_it_ends_even_in_mid_call) {
  const scratch_directory elsewhere;
  caf::actor_system_config config;
  caf::actor_system system(config);
  {
    const store_actor hosted =
        spawn_store_actor(system, store::open(elsewhere.path()).value()).value();
    const caf::scoped_actor self(system);
    ask(self, hosted, messages::create_table{"films"}).value();
    std::ignore = self->request(hosted, caf::infinite,
                                messages::commit{"films", transaction().insert({"p", "r"})});
  }
  BOOST_TEST(eventually([&] {
    const auto reopened = store::open(elsewhere.path());
    return reopened && reopened->open_table("films")->get("p", "r");
  }));
}

BOOST_AUTO_TEST_CASE(an_actor_that_is_told_to_exit_answers_its_open_calls) {
  rows.enable_feed().value();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store_actor hosted = spawn_store_actor(system, db).value();
  const caf::scoped_actor self(system);
  auto waiting = self->request(hosted, 20s, messages::read_changes{"rows", {.wait = 1h}});
  ask(self, hosted, messages::count{"rows"}).value();  // So the wait has left the mailbox.
  self->send_exit(hosted, caf::exit_reason::user_shutdown);
  waiting.receive(
      [](const messages::reply<messages::read_changes>& given) {
        BOOST_TEST(fails_with(given, errc::unavailable, "has ended"));
      },
      [&](const caf::error& lost) { BOOST_ERROR(system.render(lost)); });
}

BOOST_AUTO_TEST_CASE(an_exception_in_the_actor_ends_its_open_calls_and_harms_nothing_else) {
  rows.enable_feed().value();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store_actor hosted = spawn_store_actor(system, db).value();
  const caf::scoped_actor self(system);
  auto waiting = self->request(hosted, 20s, messages::read_changes{"rows", {.wait = 1h}});
  ask(self, hosted, messages::count{"rows"}).value();
  // As if the store had answered the first call with bytes that cannot be decoded.
  caf::anon_send(caf::actor_cast<caf::actor>(hosted), caf::atom("answer"), std::uint64_t{1},
                 std::string());
  waiting.receive(
      [](const messages::reply<messages::read_changes>& given) {
        BOOST_TEST(fails_with(given, errc::unavailable, "has ended"));
      },
      [&](const caf::error& lost) { BOOST_ERROR(system.render(lost)); });
  BOOST_TEST(db.admin().check()->faults.empty());
}

BOOST_AUTO_TEST_CASE(reached_at_a_listener_which_no_peer_can_kill) {
  const listener served = listen();
  network_config config;
  caf::actor_system system(config);
  const auto remote = caf::io::remote_actor<store_actor>(system, "127.0.0.1", served.port());
  BOOST_REQUIRE_MESSAGE(remote, system.render(remote ? caf::error() : remote.error()));
  caf::anon_send_exit(*remote, caf::exit_reason::kill);
  check_every_message(system, *remote, db);

  const caf::scoped_actor self(system);
  self->monitor(*remote);
  served.close();
  self->receive([&](const caf::down_msg& down) { BOOST_TEST((down.source == remote->address())); });
}

BOOST_AUTO_TEST_CASE(reached_at_a_listener_over_cafs_own_tls) {
  const certificates signed_by_us;
  const listener served = listen({.tls = signed_by_us.of("127.0.0.1")});
  network_config config(signed_by_us.of("client"));
  caf::actor_system system(config);
  const auto remote = caf::openssl::remote_actor<store_actor>(system, "127.0.0.1", served.port());
  BOOST_REQUIRE(remote);
  check_every_message(system, *remote, db);
}

BOOST_AUTO_TEST_CASE(a_listeners_reply_passes_through_the_forwarding_stack) {
  const listener served = listen();
  network_config config;
  caf::actor_system system(config);
  const caf::actor remote = untyped_actor_at(system, served);
  const caf::actor keys = row_key_stage(system);
  const caf::actor loud = spawn_with(system, {[](const std::string& text) { return text + "!"; }});
  BOOST_TEST(answer_of<std::string>(system, keys * remote) == "r");
  BOOST_TEST(answer_of<std::string>(system, loud * (keys * remote)) == "r!");

  const caf::scoped_actor self(system);
  caf::anon_send(caf::actor_cast<caf::actor>(self) * remote, the_row);
  self->receive([](const row_reply& found) { BOOST_TEST(found->row_key == "r"); },
                caf::after(10s) >> [] { BOOST_ERROR("a call with no sender reached no stage"); });
  for (const caf::actor& each : {keys, loud}) caf::anon_send_exit(each, caf::exit_reason::kill);
}

BOOST_AUTO_TEST_CASE(a_listener_answers_a_node_that_reaches_it_through_another) {
  const listener served = listen();
  network_config relay_config;
  network_config far_config;
  caf::actor_system relay(relay_config);
  caf::actor_system far(far_config);
  const caf::actor remote = untyped_actor_at(relay, served);
  const caf::actor front = relay.spawn(delegating, remote);
  const caf::actor directory =
      spawn_with(relay, {[remote](const messages::get&) { return caf::actor(remote); }});
  const auto from_afar = [&](const caf::actor& published) {
    const std::uint16_t port = caf::io::publish(published, 0, "127.0.0.1").value();
    return caf::io::remote_actor(far, "127.0.0.1", port).value();
  };
  BOOST_TEST(answer_of<row_reply>(far, from_afar(front))->row_key == "r");

  const auto passed_on = answer_of<caf::actor>(far, from_afar(directory));
  BOOST_TEST(answer_of<row_reply>(far, passed_on)->row_key == "r");
  const caf::actor keys = row_key_stage(far);
  BOOST_TEST(answer_of<std::string>(far, keys * passed_on) == "r");
  BOOST_TEST(served.connections() == 1U);
  for (const caf::actor& each : {front, directory, keys})
    caf::anon_send_exit(each, caf::exit_reason::kill);
}

BOOST_AUTO_TEST_CASE(a_listener_keeps_a_client_whose_heartbeat_is_slower_than_its_patience) {
  rows.enable_feed().value();
  const listener served = listen({.patience = 1s});
  network_config config;
  config.set("middleman.heartbeat-interval", caf::timespan(2s));
  config.set("middleman.connection-timeout", caf::timespan(1min));
  caf::actor_system system(config);
  const auto remote = caf::actor_cast<store_actor>(untyped_actor_at(system, served));
  const caf::scoped_actor self(system);
  // The wait spans the whole gap between two heartbeats.
  const messages::read_changes waiting{"rows", {.from_now = true, .wait = 4500ms}};
  BOOST_TEST(ask(self, remote, waiting)->groups.empty());
  BOOST_TEST(served.connections() == 1U);
}

BOOST_AUTO_TEST_CASE(a_listener_announces_the_app_identifiers_that_it_is_given) {
  network_config config;
  config.set("middleman.app-identifiers", std::vector<std::string>{"shop"});
  caf::actor_system system(config);
  const listener plain = listen();
  BOOST_TEST(!caf::io::remote_actor<store_actor>(system, "127.0.0.1", plain.port()));

  const listener served = listen({.app_identifiers = {"billing", "shop"}});
  BOOST_TEST(answer_of<row_reply>(system, untyped_actor_at(system, served))->row_key == "r");
  BOOST_TEST(store::connect(served.address())->open_table("rows")->count().value() == 1U);
  const listen_options huge{.address = "127.0.0.1:0", .app_identifiers = {repeated("x", 16 << 10)}};
  BOOST_TEST(fails_with(db.listen(huge), errc::invalid_argument, "identifiers"));
}

BOOST_AUTO_TEST_CASE(published_by_the_application_itself) {
  network_config host_config;
  network_config client_config;
  caf::actor_system host(host_config);
  const store_actor hosted = spawn_store_actor(host, db).value();
  const auto port = caf::io::publish(hosted, 0, "127.0.0.1");
  BOOST_REQUIRE(port);
  {
    caf::actor_system client(client_config);
    const auto remote = caf::io::remote_actor<store_actor>(client, "127.0.0.1", *port);
    BOOST_REQUIRE(remote);
    check_every_message(client, *remote, db);
  }
  BOOST_TEST(fails_with(store::connect("127.0.0.1:" + std::to_string(*port)),
                        errc::incompatible_format, "not a tablecast listener"));
  caf::anon_send_exit(hosted, caf::exit_reason::user_shutdown);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
