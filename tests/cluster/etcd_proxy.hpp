#pragma once

#include "support/etcd_process.hpp"
#include "support/loopback_socket.hpp"

#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace tablecast::testing {

using examples::loopback_socket;

/// Stands in front of etcd, and calls `lets_reply` with the start of each request's message before
/// it passes that on. If it returns false, etcd still gets the request, but the connection ends in
/// place of the reply.
class etcd_proxy {
 public:
  etcd_proxy(const examples::etcd_process& behind,
             std::function<bool(const std::string&)> lets_reply)
      : target_(behind.port()), lets_reply_(std::move(lets_reply)) {
    front_.listen();
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::vector<std::jthread> relays;
      while (!stop.stop_requested()) {
        if (!front_.is_readable()) continue;
        relays.emplace_back([this, stop, accepted = front_.accept()] { relay(*accepted, stop); });
      }
    });
  }

  std::string url() const { return front_.url(); }

 private:
  static constexpr std::size_t preface_bytes = 24;
  static constexpr std::size_t frame_header_bytes = 9;
  static constexpr char data_frame = 0;
  static constexpr char headers_frame = 1;

  static char type_of(const std::string& frame) { return frame[3]; }

  /// Removes the first of HTTP/2's frames from the bytes. Empty if they do not yet hold all of it.
  static std::string take_frame(std::string& bytes) {
    if (bytes.size() < frame_header_bytes) return "";
    std::size_t size = 0;
    for (const char each : bytes.substr(0, 3))
      size = (size << 8U) | static_cast<unsigned char>(each);
    size += frame_header_bytes;
    if (bytes.size() < size) return "";
    std::string frame = bytes.substr(0, size);
    bytes.erase(0, size);
    return frame;
  }

  struct connection {
    const loopback_socket& client;
    loopback_socket server{};
    std::string from_client{};
    std::string from_server{};
    bool has_greeted = false;
    bool awaits_message = false;
    bool replies = true;
  };

  void relay(const loopback_socket& client, const std::stop_token& stop) const {
    connection line{client};
    line.server.connect(target_);
    while (!stop.stop_requested()) {
      if (client.is_readable() && !pass_requests(line)) return;
      if (line.server.is_readable() && !pass_replies(line)) return;
    }
  }

  bool pass_requests(connection& line) const {
    const std::string received = line.client.receive();
    line.from_client += received;
    if (!line.has_greeted && line.from_client.size() >= preface_bytes) {
      line.server.send(line.from_client.substr(0, preface_bytes));
      line.from_client.erase(0, preface_bytes);
      line.has_greeted = true;
    }
    for (std::string frame; line.has_greeted && !(frame = take_frame(line.from_client)).empty();) {
      if (type_of(frame) == headers_frame) line.awaits_message = true;
      if (type_of(frame) == data_frame && std::exchange(line.awaits_message, false))
        line.replies = lets_reply_(frame.substr(frame_header_bytes)) && line.replies;
      line.server.send(frame);
    }
    return !received.empty();
  }

  // etcd sends other frames before it has carried out the request.
  static bool pass_replies(connection& line) {
    const std::string received = line.server.receive();
    line.from_server += received;
    for (std::string frame; !(frame = take_frame(line.from_server)).empty();) {
      if ((type_of(frame) == headers_frame && !line.replies) || !line.client.send(frame))
        return false;
    }
    return !received.empty();
  }

  const std::uint16_t target_;
  const std::function<bool(const std::string&)> lets_reply_;
  loopback_socket front_;
  std::jthread acceptor_;
};

}  // namespace tablecast::testing
