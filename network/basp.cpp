#include "basp.hpp"

#include "archive.hpp"
#include "platform.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/endian/conversion.hpp>
#include <caf/atom.hpp>

#include <algorithm>
#include <vector>

namespace tablecast::basp {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t basp_version = 3;

/// The published actor, and also the one from which our own client sends.
constexpr std::uint64_t only_actor = 1;

// The parts of a message's id.
constexpr std::uint64_t response_flag = std::uint64_t{1} << 63;
constexpr std::uint64_t normal_priority = std::uint64_t{1} << 60;
constexpr std::uint64_t request_mask = normal_priority - 1;

constexpr std::string_view empty_stack = "\0"sv;

/// A call keeps its forwarding stack in memory until it is answered.
constexpr std::size_t stages_max = 256;

/// The mark of a message whose type has a name.
constexpr std::string_view named_type = "\0\0"sv;
constexpr std::string_view tuple_of = "@<>+";

/// An atom, a process id and a hash of the host.
constexpr std::size_t node_id_bytes = 32;

/// A CAF client wants this among the server's identifiers, unless it is told otherwise.
constexpr std::string_view any_application = "generic-caf-app";
constexpr std::string_view protocol_identifier = "tablecast-protocol-";

/// `write_payload(writer&)` adds about `expected_bytes`.
std::string make_frame(const header& head, std::size_t expected_bytes, auto write_payload) {
  constexpr std::size_t length_offset = 4;
  std::string bytes;
  bytes.reserve(header_bytes + expected_bytes);
  bytes += static_cast<char>(head.is);
  bytes.append(2 * length_offset - 1, '\0');
  for (const std::uint64_t field : {head.data, head.source, head.destination})
    append_big_endian(bytes, field);
  writer out(bytes);
  write_payload(out);
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&bytes[length_offset]),
                               static_cast<std::uint32_t>(bytes.size() - header_bytes));
  return bytes;
}

std::string message_frame(const header& head, std::string_view route, const message& sent,
                          std::string_view suffix) {
  constexpr std::size_t framing_bytes = 64;
  return make_frame(head, sent.body.size() + framing_bytes, [&](writer& out) {
    out.put(route);
    out.put(named_type);
    out.put_length(tuple_of.size() + type_prefix.size() + sent.name.size() + suffix.size());
    for (const std::string_view part : {tuple_of, type_prefix, sent.name, suffix}) out.put(part);
    out(sent.body);
  });
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// An actor on some node. The id 0 stands for none.
struct actor_address {
  std::uint64_t id = 0;
  std::string_view node{};
};

void load(reader& in, actor_address& actor) {
  in(actor.id);
  boost::endian::big_to_native_inplace(actor.id);
  actor.node = in.take(node_id_bytes);
}

void save(writer& out, const actor_address& actor) {
  out(boost::endian::native_to_big(actor.id));
  out.put(actor.node);
}

/// Follows CAF's `response_promise`. The last stage gets the reply as if the sender had asked it,
/// and only with no stage left does the reply go back to the sender.
reply_path path_of_reply(std::uint64_t id, actor_address sender, std::vector<actor_address> stages,
                         std::string_view own_node, std::string_view peer_node) {
  actor_address from{only_actor, own_node};
  actor_address to = sender;
  if (!stages.empty()) {
    from = sender.id != 0 ? sender : actor_address{0, own_node};
    to = stages.back();
    stages.pop_back();
  } else if ((id & request_mask) != 0) {
    id |= response_flag;
  }
  reply_path path{{operation::direct_message, 0, 0, id, from.id, to.id}};
  if (from.node != own_node || to.node != peer_node) {
    path.head.is = operation::routed_message;
    path.route.append(from.node).append(to.node);
  }
  stages.empty() ? void(path.route += empty_stack) : void(writer(path.route)(stages));
  return path;
}

}  // namespace

header header::decode(std::string_view bytes) {
  const auto at = [&](std::size_t offset) {
    return reinterpret_cast<const unsigned char*>(&bytes[offset]);
  };
  const header head{static_cast<operation>(*at(0)),      *at(3),
                    boost::endian::load_big_u32(at(4)),  boost::endian::load_big_u64(at(8)),
                    boost::endian::load_big_u64(at(16)), boost::endian::load_big_u64(at(24))};
  if (head.is <= operation::heartbeat) return head;
  throw exception(errc::incompatible_format, "the peer does not speak CAF's protocol");
}

std::string random_node_id() {
  std::string id;
  append_big_endian(id, static_cast<std::uint64_t>(caf::atom("default")));
  while (id.size() < node_id_bytes)
    append_big_endian(id, static_cast<std::uint32_t>(random_number()) | 1U);
  return id;
}

std::string heartbeat() {
  return make_frame({operation::heartbeat}, 0, [](writer& /*out*/) {});
}

std::string client_handshake(std::string_view node_id, std::uint64_t connection) {
  return make_frame({.is = operation::client_handshake, .data = connection}, 0,
                    [&](writer& out) { out.put(node_id); });
}

std::string server_handshake(std::span<const std::string_view> calls,
                             std::span<const std::string> app_identifiers,
                             std::string_view node_id) {
  std::vector<std::string> identifiers = {
      std::string(any_application), fmt::format("{}{}", protocol_identifier, protocol_version)};
  identifiers.insert(identifiers.end(), app_identifiers.begin(), app_identifiers.end());
  std::vector<std::string> signatures;
  for (const std::string_view name : calls) {
    signatures.push_back(
        fmt::format("caf::replies_to<{0}{1}>::with<{0}{1}{2}>", type_prefix, name, reply_suffix));
  }
  std::string greeting =
      make_frame({.is = operation::server_handshake, .data = basp_version}, 0, [&](writer& out) {
        out.put(node_id);
        out(identifiers, boost::endian::native_to_big(only_actor), signatures);
      });
  if (greeting.size() <= greeting_bytes_max) return greeting;
  throw exception(errc::invalid_argument, "the application identifiers are too long");
}

void check_server_handshake(const frame& first) {
  const auto refuse = [](std::string problem) {
    return exception(errc::incompatible_format, std::move(problem));
  };
  if (first.head.is != operation::server_handshake) throw refuse("it is not a CAF server");
  if (first.head.data != basp_version) {
    throw refuse(fmt::format("it speaks version {} of CAF's protocol, not {}", first.head.data,
                             basp_version));
  }
  reader in(first.payload);
  in.take(node_id_bytes);
  std::vector<std::string_view> identifiers;
  in(identifiers);
  std::vector<std::string> versions;
  for (std::string_view each : identifiers) {
    if (!take_prefix(each, protocol_identifier)) continue;
    if (each == std::to_string(protocol_version)) return;
    versions.push_back(excerpt(each));
  }
  if (versions.empty()) throw refuse("it is a CAF node, but not a tablecast listener");
  throw refuse(
      fmt::format("it speaks version {} of tablecast's protocol, and this build speaks {}; "
                  "upgrade the older of the two",
                  fmt::join(versions, " or "), protocol_version));
}

std::string request(std::uint64_t id, const message& call) {
  return message_frame(
      {operation::direct_message, 0, 0, id | normal_priority, only_actor, only_actor}, empty_stack,
      call, "");
}

std::string reply_to(const reply_path& path, const message& call) {
  return message_frame(path.head, path.route, call, reply_suffix);
}

std::uint64_t id_of(const header& reply) { return reply.data & request_mask; }

std::optional<incoming_call> call_in(const frame& received, std::string_view own_node,
                                     std::string_view peer_node) {
  const header& head = received.head;
  const bool is_routed = head.is == operation::routed_message;
  if ((!is_routed && head.is != operation::direct_message) || head.flags != 0 ||
      head.destination != only_actor) {
    return std::nullopt;
  }
  reader in(received.payload, stages_max);
  const actor_address sender{head.source, is_routed ? in.take(node_id_bytes) : peer_node};
  if (is_routed && in.take(node_id_bytes) != own_node) return std::nullopt;
  std::vector<actor_address> stages;
  in(stages);
  if (in.take(named_type.size()) != named_type) return std::nullopt;
  message found;
  in(found.name);
  if (!take_prefix(found.name, tuple_of) || !take_prefix(found.name, type_prefix))
    return std::nullopt;
  in(found.body);
  return incoming_call{found,
                       path_of_reply(head.data, sender, std::move(stages), own_node, peer_node)};
}

std::optional<message> message_in(const frame& received) { return call_in(received, "", ""); }

}  // namespace tablecast::basp
