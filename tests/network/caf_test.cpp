// Stock CAF, as an application would use it.

#include <tablecast/caf.hpp>

#include "network/caf_application.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/binary_deserializer.hpp>
#include <caf/binary_serializer.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/publish.hpp>
#include <caf/io/remote_actor.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/remote_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <latch>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

template <class Request>
messages::reply<Request> ask(const caf::scoped_actor& self, const store_actor& db,
                             Request request) {
  messages::reply<Request> answer;
  self->request(db, 30s, std::move(request))
      .receive([&](messages::reply<Request>& given) { answer = std::move(given); },
               [&](const caf::error& lost) { BOOST_ERROR(self->system().render(lost)); });
  return answer;
}

void check_table_messages(const caf::scoped_actor& self, const store_actor& db) {
  BOOST_TEST(*ask(self, db, messages::ensure_table{"Stock"}) == "Stock");
  BOOST_TEST(*ask(self, db, messages::ensure_table{"stock"}) == "Stock");
  BOOST_TEST(*ask(self, db, messages::open_table{"STOCK"}) == "Stock");
  BOOST_TEST(std::ranges::count(*ask(self, db, messages::list_tables{}), "Stock") == 1);
  ask(self, db, messages::drop_table{"stock"}).value();
  BOOST_TEST(fails_with(ask(self, db, messages::open_table{"stock"}), errc::table_not_found));
}

void check_write_messages(const caf::scoped_actor& self, const store_actor& db) {
  const entity ran{"Drama", "Ran", {{"year", 1984}}};
  const etag version = *ask(self, db, messages::write{"films", write_kind::insert, ran});
  BOOST_TEST(ask(self, db, messages::get_view{"films", {"Drama", "Ran"}})->etag() == version);
  const messages::update later{"films", {"Drama", "Ran"}, patch().increment("year")};
  BOOST_TEST((*ask(self, db, later))["year"] == value(1985));
  const messages::commit_returning seen{
      "films", transaction().update("Drama", "Ran", patch().set("seen", true))};
  BOOST_TEST(ask(self, db, seen)->at(0).value()["seen"] == value(true));
  const messages::store_commit again{store_transaction().add("films", seen.group)};
  const etag last = ask(self, db, again)->at(0);
  const messages::store_get_many both{{{"films", "Drama", "Ran"}, {"films", "Drama", "None"}}};
  BOOST_TEST(ask(self, db, both)->at(0).value().etag == last);
  BOOST_TEST(*ask(self, db, messages::rewrite{"films", {}, patch().set("shelf", 4)}) == 2U);
  BOOST_TEST(*ask(self, db, messages::erase_all{"films", prop("year") < 1990}) == 1U);
  BOOST_TEST(*ask(self, db, messages::count{"films", prop("shelf") == 4}) == 1U);
}

void check_index_messages(const caf::scoped_actor& self, const store_actor& db) {
  ask(self, db, messages::create_index{"films", "years", {{"shelf"}}}).value();
  ask(self, db, messages::replace_index{"films", "years", {{"year"}}}).value();
  ask(self, db, messages::ensure_index{"films", "years", {{"year"}}}).value();
  ask(self, db, messages::rebuild_index{"films", "years"}).value();
  ask(self, db, messages::wait_for_index{"films", "years"}).value();
  BOOST_TEST(ask(self, db, messages::verify_index{"films", "years"})->rows == 1U);
  const messages::explain by_year{"films", prop("year") == 1995, {.index = "years"}};
  BOOST_TEST(ask(self, db, by_year)->index == "years");

  ask(self, db, messages::create_view{"films", "shelves"}).value();
  ask(self, db, messages::replace_view{"films", "shelves", {{"shelf"}}}).value();
  ask(self, db, messages::ensure_view{"films", "shelves", {{"shelf"}}}).value();
  const view_row shelf = ask(self, db, messages::view{"films", "shelves"})->entities.at(0);
  BOOST_TEST(shelf.group.at(0) == value(4));

  ask(self, db, messages::drop_index{"films", "all"}).value();
  const auto listed = *ask(self, db, messages::list_indexes{"films"});
  BOOST_TEST(listed.size() == 2U);
  for (const index_info& each : listed) BOOST_TEST(each.is_view == (each.name == "shelves"));
}

void check_feed_messages(const caf::scoped_actor& self, const store_actor& db) {
  ask(self, db, messages::ensure_consumer{"films", "mailer", {.lag_max = 1h}}).value();
  BOOST_TEST((ask(self, db, messages::list_consumers{"films"})->at(0).lag_max == 1h));
  const messages::read_changes next{"films", {.consumer = "mailer"}};
  ask(self, db, messages::commit{"films", transaction().advance(ask(self, db, next)->token)})
      .value();
  BOOST_TEST(ask(self, db, next)->groups.empty());
  ask(self, db, messages::drop_consumer{"films", "mailer"}).value();
  BOOST_TEST(ask(self, db, messages::list_consumers{"films"})->empty());
  ask(self, db, messages::disable_feed{"films"}).value();
  BOOST_TEST(fails_with(ask(self, db, messages::read_changes{"films"}), errc::invalid_argument));

  ask(self, db, messages::set_expiry{"films", {.property = "until"}}).value();
  const entity expired{"Drama", "Old", {{"until", datetime()}}};
  ask(self, db, messages::write{"films", write_kind::insert, expired}).value();
  BOOST_TEST(fails_with(ask(self, db, messages::get{"films", {"Drama", "Old"}}), errc::not_found));
}

void check_every_message(caf::actor_system& system, const store_actor& db) {
  const caf::scoped_actor self(system);
  BOOST_TEST(*ask(self, db, messages::create_table{"films", {sharding::hash}}) == "films");
  ask(self, db, messages::enable_feed{"films"}).value();
  ask(self, db, messages::create_view{"films", "all"}).value();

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

  check_table_messages(self, db);
  check_write_messages(self, db);
  check_index_messages(self, db);
  check_feed_messages(self, db);
}

const messages::get the_row{"rows", {"p", "r"}};
using row_reply = messages::reply<messages::get>;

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
  check_every_message(system, spawn_store_actor(system, db).value());

  const caf::scoped_actor self(system);
  const store_actor reader = spawn_store_actor(system, db, {privilege::read}).value();
  BOOST_TEST(fails_with(ask(self, reader, messages::create_table{"more"}), errc::forbidden));
  BOOST_TEST(fails_with(ask(self, reader, messages::count{"rows", prop("a b") == 1}),
                        errc::invalid_filter));
  audit_trail::fields refusal;
  BOOST_TEST(eventually([&] {
    refusal = audit.await(1).back();
    return refusal.contains("error");
  }));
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

// Such a request starts on the callback thread, which this test keeps busy.
BOOST_AUTO_TEST_CASE(a_request_that_is_made_of_other_calls_ends_by_its_deadline_or_with_the_store) {
  const store hasty = store::open_in_memory({.timeout = 100ms}).value();
  const table feed = hasty.create_table("feed", {}, 30s).value();
  feed.enable_feed(1h, 30s).value();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store_actor hosted = spawn_store_actor(system, hasty).value();
  const caf::scoped_actor self(system);
  const auto outcome_after = [&](const std::function<void()>& in_callback) {
    const auto is_asked = std::make_shared<std::latch>(1);
    auto counting = feed.async().count({}, 30s);
    BOOST_REQUIRE(eventually([&] { return counting.ready(); }));
    counting.then([=](const result<std::uint64_t>& /*any*/) {
      is_asked->wait();
      in_callback();
    });
    auto waiting = self->request(hosted, 30s, messages::ensure_table{"films"});
    ask(self, hosted, messages::list_tables{});  // So the session has started the request.
    is_asked->count_down();
    errc code = errc::ok;
    waiting.receive(
        [&](const messages::reply<messages::ensure_table>& given) { code = given.error().code(); },
        [&](const caf::error& lost) { BOOST_ERROR(system.render(lost)); });
    return code;
  };
  BOOST_TEST(outcome_after([&] { feed.read_changes({.wait = 200ms}, 30s).value(); }) ==
             errc::timed_out);
  BOOST_TEST(outcome_after([&] { hasty.close(); }) == errc::outcome_unknown);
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
  check_every_message(system, *remote);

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
  check_every_message(system, *remote);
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
    check_every_message(client, *remote);
  }
  BOOST_TEST(fails_with(store::connect("127.0.0.1:" + std::to_string(*port)),
                        errc::incompatible_format, "not a tablecast listener"));
  caf::anon_send_exit(hosted, caf::exit_reason::user_shutdown);
}

BOOST_AUTO_TEST_CASE(hosted_on_a_connected_store) {
  const listener served = listen();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store connected = store::connect(served.address()).value();
  const store_actor hosted = spawn_store_actor(system, connected).value();
  check_every_message(system, hosted);

  const caf::scoped_actor self(system);
  BOOST_TEST(fails_with(ask(self, hosted, messages::count{"rows", prop("a b") == 1}),
                        errc::invalid_filter));
  served.close();
  BOOST_TEST(fails_with(ask(self, hosted, the_row), errc::unavailable));
  connected.close();
  BOOST_TEST(fails_with(ask(self, hosted, the_row), errc::closed));
}

BOOST_AUTO_TEST_CASE(the_access_rules_hold_on_a_connected_store) {
  const table other = db.create_table("other").value();
  other.enable_feed().value();
  other.ensure_consumer("mailer").value();
  const listener served = listen();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store connected = store::connect(served.address()).value();
  const store_actor limited =
      spawn_store_actor(system, connected, {privilege::write, {"ROWS"}}).value();
  const caf::scoped_actor self(system);

  BOOST_TEST(*ask(self, limited, messages::list_tables{}) == std::vector<std::string>{"rows"});
  ask(self, limited, messages::commit{"rows", transaction().insert({"p", "s"})}).value();
  BOOST_TEST(fails_with(ask(self, limited, messages::count{"other"}), errc::forbidden));
  BOOST_TEST(fails_with(ask(self, limited, messages::drop_table{"rows"}), errc::forbidden));
  const std::string token = other.read_changes({.consumer = "mailer"})->token;
  BOOST_TEST(fails_with(ask(self, limited, messages::commit{"rows", transaction().advance(token)}),
                        errc::forbidden));
  BOOST_TEST(fails_with(spawn_store_actor(system, connected, {.tables = {"no name"}}),
                        errc::invalid_table_name));
}

BOOST_AUTO_TEST_CASE(a_wait_on_a_connected_store_holds_up_nothing_and_ends_by_its_timeout) {
  rows.enable_feed().value();
  const listener served = listen();
  caf::actor_system_config config;
  caf::actor_system system(config);
  const store connected = store::connect(served.address(), {.timeout = 3s}).value();
  const store_actor hosted = spawn_store_actor(system, connected).value();
  const caf::scoped_actor self(system);
  auto waiting = self->request(hosted, 20s, messages::read_changes{"rows", {.wait = 1h}});
  BOOST_TEST(ask(self, hosted, the_row)->row_key == "r");
  waiting.receive(
      [](const messages::reply<messages::read_changes>& given) {
        BOOST_TEST(given->groups.empty());
      },
      [&](const caf::error& lost) { BOOST_ERROR(system.render(lost)); });
}

BOOST_AUTO_TEST_CASE(an_applications_own_message_carries_our_types_between_nodes) {
  rows.enable_feed().value();
  rows.ensure_consumer("mailer").value();
  const etag version = rows.merge({"p", "r", {{"title", "Heat"}}}).value();
  const change_page page = rows.read_changes({.consumer = "mailer"}).value();
  const entity part = rows.get("p", "r", {"title"}).value();
  const parcel sent{part, 2.5, version, {"p", "r"}, prop("n") > 0, page.groups.at(0), {page}};

  network_config host_config;
  network_config client_config;
  caf::actor_system host(host_config);
  caf::actor_system client(client_config);
  const caf::actor echo = spawn_with(
      host, {[](const parcel& given, const entity& row) { return std::tuple(given, row); }});
  const std::uint16_t port = caf::io::publish(echo, 0, "127.0.0.1").value();
  const caf::scoped_actor self(client);
  self->request(caf::io::remote_actor(client, "127.0.0.1", port).value(), 10s, sent, part)
      .receive(
          [&](const parcel& back, const entity& row) {
            BOOST_TEST((back.row.properties == part.properties && row.etag == version));
            BOOST_TEST(fails_with(rows.replace(back.row), errc::invalid_argument, "select"));
            BOOST_TEST((back.amount == 2.5 && back.version == version && back.key == sent.key));
            BOOST_TEST(to_string(back.where) == to_string(sent.where));
            BOOST_TEST((!back.group.token.empty() && back.group.token == sent.group.token));
            BOOST_TEST(back.group.changes.at(0).after.value()["title"] == value("Heat"));
            BOOST_TEST(back.pages.at(0).token == page.token);
            BOOST_TEST(back.pages.at(0).groups.at(0).token == sent.group.token);
          },
          [&](const caf::error& lost) { BOOST_ERROR(client.render(lost)); });
  caf::anon_send_exit(echo, caf::exit_reason::kill);
}

BOOST_AUTO_TEST_CASE(a_malformed_entity_is_an_error_of_cafs) {
  caf::actor_system_config config;
  caf::actor_system system(config);
  const auto load = [&](std::string bytes) {
    std::vector<char> buffer;
    BOOST_TEST(!caf::binary_serializer(system, buffer)(bytes));
    entity received;
    return caf::binary_deserializer(system, buffer)(received);
  };
  const std::string whole = messages::member_codec<entity>::encode(rows.get("p", "r").value());
  BOOST_TEST(!load(whole));
  BOOST_TEST((load(whole + "x") == caf::sec::invalid_argument));
  for (std::size_t size = 0; size < whole.size(); ++size)
    BOOST_TEST((load(whole.substr(0, size)) == caf::sec::invalid_argument));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
