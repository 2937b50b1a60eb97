#pragma once

// gRPC's messages: five bytes that give the length, and then a protocol buffer.

#include <tablecast/result.hpp>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::cluster {

inline constexpr std::size_t grpc_header_bytes = 5;

inline error not_etcd() {
  return {errc::unavailable, "what answers at etcd's URL is not etcd 3.4 or later"};
}

/// The message whose fields `write` adds to a `protozero::pbf_writer`.
std::string grpc_message(const auto& write, std::size_t expected_bytes = 0) {
  std::string bytes(grpc_header_bytes, '\0');
  bytes.reserve(expected_bytes);
  protozero::pbf_writer fields(bytes);
  write(fields);
  const std::size_t length = bytes.size() - grpc_header_bytes;
  for (std::size_t i = 1; i < grpc_header_bytes; ++i)
    bytes[i] = static_cast<char>(length >> (8 * (grpc_header_bytes - 1 - i)));
  return bytes;
}

inline std::string empty_grpc_message() {
  return grpc_message([](protozero::pbf_writer& /*fields*/) {});
}

/// The size of the message that starts with these bytes, which must hold its header.
inline std::size_t grpc_message_size(std::string_view start) {
  std::size_t length = 0;
  for (const char each : start.substr(1, grpc_header_bytes - 1))
    length = (length << 8U) | static_cast<unsigned char>(each);
  return grpc_header_bytes + length;
}

/// Reads the fields of a protocol buffer that it does not own. One that is absent is zero or empty.
/// Throws `not_etcd()` if the bytes are malformed.
class protobuf_view {
 public:
  using field = protozero::pbf_tag_type;

  explicit protobuf_view(std::string_view encoded) : encoded_(encoded) {}

  std::int64_t number(field wanted) const {
    std::int64_t last = 0;
    visit(wanted, protozero::pbf_wire_type::varint, [&](auto& at) { last = at.get_int64(); });
    return last;
  }

  std::string_view bytes(field wanted) const { return part(wanted).encoded_; }

  protobuf_view part(field wanted) const {
    const std::vector<protobuf_view> all = parts(wanted);
    return all.empty() ? protobuf_view("") : all.back();
  }

  std::vector<protobuf_view> parts(field wanted) const {
    std::vector<protobuf_view> all;
    visit(wanted, protozero::pbf_wire_type::length_delimited, [&](auto& at) {
      const protozero::data_view found = at.get_view();
      all.emplace_back(std::string_view(found.data(), found.size()));
    });
    return all;
  }

 private:
  void visit(field wanted, protozero::pbf_wire_type type, const auto& take) const {
    try {
      for (protozero::pbf_reader at(encoded_.data(), encoded_.size()); at.next(wanted, type);)
        take(at);
    } catch (const protozero::exception&) {
      throw exception(not_etcd());
    }
  }

  std::string_view encoded_;
};

}  // namespace tablecast::cluster
