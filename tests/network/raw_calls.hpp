#pragma once

#include "basp.hpp"
#include "network/peers.hpp"
#include "wire_calls.hpp"

namespace tablecast::testing {

inline raw_socket greeted(const listener& served) {
  raw_socket line = raw_socket::connect_to(served.port());
  line.send(basp::client_handshake());
  return line;
}

/// The body of the next message, or nothing if the connection ends first.
inline std::optional<std::string> next_message(const raw_socket& line) {
  while (true) {
    const std::string start = line.receive(basp::header_bytes);
    if (start.size() < basp::header_bytes) return std::nullopt;
    const auto head = basp::header::decode(start);
    const std::string payload = line.receive(head.payload_bytes);
    if (const auto found = basp::message_in({head, payload})) return std::string(found->body);
  }
}

template <class... Arguments>
std::string request_of(const Arguments&... arguments) {
  return encode(request_envelope<std::tuple<Arguments...>>{{}, {arguments...}});
}

inline result<void> raw_call(const raw_socket& line, std::string_view name,
                             std::string_view request) {
  line.send(basp::request(1, {name, request}));
  return decode_reply<void>(next_message(line).value());
}

}  // namespace tablecast::testing
