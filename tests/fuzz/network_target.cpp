// An input is one frame. It is read as a server's greeting, as a request and as a reply.

#include "basp.hpp"
#include "fuzz/target.hpp"
#include "procedures.hpp"
#include "session.hpp"
#include "wire_calls.hpp"

#include <future>

namespace tablecast::fuzz {
namespace {

using namespace std::chrono_literals;

// Every request is decoded, but those that administer are then refused: they name directories.
bool is_answered_well(const basp::message& call) {
  const store& served = sample_store();
  static detail::service host(detail::store_internals::backend_of(served), {{privilege::write}});
  detail::session peer(host);
  const auto reply = std::make_shared<std::promise<std::string>>();
  auto answered = reply->get_future();
  peer.accept(call.name, std::string(call.body),
              [reply](std::string_view bytes) { reply->set_value(std::string(bytes)); });
  if (answered.wait_for(100ms) != std::future_status::ready) peer.abandon();
  const error outcome = decode_reply<void>(answered.get()).error();
  return !outcome || outcome == errc::forbidden || outcome == errc::already_exists;
}

bool is_reply(const basp::message& call) {
  const auto fits = [&]<class Procedure>(const Procedure& each) {
    return call.name == std::string(each.traits.name).append(basp::reply_suffix) && succeeds([&] {
             std::ignore = decode_reply<typename Procedure::result_type>(call.body);
           });
  };
  return std::apply([&](const auto&... each) { return (fits(each) || ...); },
                    detail::procedures::all);
}

bool accepts_frame(std::string_view bytes) {
  if (bytes.size() < basp::header_bytes) return false;
  basp::frame received;
  std::optional<basp::message> call;
  succeeds([&] {
    received = {basp::header::decode(bytes), bytes.substr(basp::header_bytes)};
    call = basp::message_in(received);
  });
  if (call) return is_reply(*call) || is_answered_well(*call);
  return succeeds([&] { basp::check_server_handshake(received); });
}

template <class... Arguments>
std::string request(std::string_view name, const Arguments&... arguments) {
  using tuple = std::tuple<std::string, Arguments...>;
  return basp::request(1, {name, encode(request_envelope<tuple>{1s, {"rows", arguments...}})});
}

template <class T>
std::string reply(const std::string& name, const result<T>& outcome) {
  return basp::request(1, {name + ".reply", encode_reply(outcome)});
}

std::vector<std::string> frame_seeds() {
  const table rows = sample_store().open_table("rows").value();
  const filter where = prop("n") > 1 && !prop("cast").has("a");
  const entity_key key{"p", "1"};
  return {
      basp::server_handshake(detail::api_call_names()),
      request("write", write_kind::insert_or_merge, sample_entity()),
      request("commit", transaction().insert_or_replace(sample_entity())),
      request("get", key, std::vector<std::string>{"n"}),
      request("get_many", std::vector{key}),
      request("query", query_request{where, {.select = {"n"}, .top = 3, .index = "by-n"}}),
      request("explain", query_request{where, {}}),
      request("count", where),
      request("view", std::string("totals"), view_query{{1}}),
      request("read_changes", feed_query{}),
      request("create_table", table_options{.split_points = {"m"}}),
      request("create_index", std::string("other"), index_options{.on = {"n"}, .where = where},
              false),
      reply("query", rows.query_page()),
      reply("view", rows.view_page("totals")),
      reply("read_changes", rows.read_changes({.page_size = 1})),
      reply("status", sample_store().admin().status()),
      reply("metrics", sample_store().admin().metrics()),
  };
}

}  // namespace

const target messages{"messages", accepts_frame, frame_seeds};

}  // namespace tablecast::fuzz
