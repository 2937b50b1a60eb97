#include "network/raw_calls.hpp"
#include "text.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <future>

namespace tablecast::testing {
namespace {

using namespace std::string_literals;

result<store> connect_to_one_that_says(const std::string& greeting) {
  const raw_socket server = raw_socket::listen();
  auto connecting = std::async([&] { return store::connect(server.address()); });
  const raw_socket line = server.accept();
  line.send(greeting);
  return connecting.get();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(protocol, served_store)

BOOST_AUTO_TEST_CASE(a_server_of_another_version_or_kind_is_named_as_such) {
  const std::string ours = basp::server_handshake({});
  const auto check = [&](const char* part, const char* instead, std::string_view words) {
    const std::string greeting = boost::replace_first_copy(ours, part, instead);
    BOOST_TEST(fails_with(connect_to_one_that_says(greeting), errc::incompatible_format, words));
  };
  check("protocol-1", "protocol-7", "version '7' of tablecast's protocol, and this build speaks 1");
  check("tablecast", "something", "not a tablecast listener");
  check("\x03", "\x08", "version 8 of CAF's protocol");
  BOOST_TEST(
      fails_with(connect_to_one_that_says("HTTP/1.1 400 Bad Request\r\nServer: other\r\n\r\n"),
                 errc::incompatible_format, "does not speak"));
}

BOOST_AUTO_TEST_CASE(a_newer_clients_calls_are_refused_by_name_or_version) {
  const listener served = listen();
  const raw_socket line = greeted(served);
  BOOST_TEST(
      fails_with(raw_call(line, "teleport", request_of()), errc::incompatible_format, "teleport"));
  BOOST_TEST(fails_with(raw_call(line, "list_tables", "\x03\x01"), errc::incompatible_format,
                        "version 3"));
}

BOOST_AUTO_TEST_CASE(a_request_of_version_1_has_none_of_the_later_fields) {
  const listener served = listen();
  const raw_socket line = greeted(served);
  const auto in_version_1 = [](const auto&... fields) {
    return encode(std::tuple(std::optional<std::chrono::microseconds>(), "older"s, fields...));
  };
  BOOST_TEST(raw_call(line, "create_table", in_version_1(table_options())).error() == errc::ok);
  const std::uint8_t one_operation = 1;
  BOOST_TEST(
      raw_call(line, "commit", in_version_1(one_operation, write_kind::insert, entity("p", "r")))
          .error() == errc::ok);
  const auto query =
      in_version_1(filter(), std::vector<std::string>(), std::optional<std::uint64_t>(), false,
                   std::size_t{10}, ""s, ""s, false);
  BOOST_TEST(raw_call(line, "query", query).error() == errc::ok);
}

// Peers of other releases hold these bytes.
BOOST_AUTO_TEST_CASE(the_bytes_are_frozen) {
  BOOST_TEST(to_hex(basp::request(5, {"get", request_of("t"s, entity_key{"p", "r"})})) ==
             "020000000000001e100000000000000500000000000000010000000000000001"
             "00000011403c3e2b7461626c65636173742e676574080201017401700172");
  BOOST_TEST(to_hex(encode_reply<std::string>("t"s)) == "010000010174");
  BOOST_TEST(to_hex(request_of(table_options{}, feed_query{}, view_query{})) ==
             "0201"
             "000000000000002000000000000000"
             "00000000000000000000e80300000000000000"
             "000100e80300000000000000");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
