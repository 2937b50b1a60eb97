#pragma once

#include <tablecast/cluster.hpp>

#include "etcd_transfer.hpp"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tablecast::cluster {

/// The URL of one of etcd's members.
struct member_url {
  std::string address;      ///< Without the user name and the password.
  std::string credentials;  ///< USER:PASSWORD, or empty.
};

/// Takes requests to etcd: it picks a member, and logs in. Thread-safe.
class etcd_channel {
 public:
  /// Throws `errc::invalid_argument` if a URL or a file cannot be used.
  explicit etcd_channel(const node_options& settings);

  /// Logs in if etcd asks for that. What it has refused for want of a token is safe to repeat.
  etcd_reply send(const etcd_request& asked);

  /// Asks at every URL at once, and returns the successful replies that come in time, by position.
  std::map<std::size_t, etcd_reply> send_to_all(const etcd_request& asked,
                                                std::chrono::milliseconds limit);

  /// Has that member asked first, for as long as it answers.
  void prefer(std::size_t member) { preferred_ = member; }

  /// Makes the requests that are under way, and all later ones, fail at once.
  void close();

 private:
  using clock = etcd_transfer::clock;

  /// A multi handle of libcurl runs one call's transfers, and keeps their sockets for the next.
  using driver_ptr = std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)>;

  /// What the requests of one call share.
  struct call {
    std::string token;
    clock::time_point deadline = clock::time_point::max();
    bool may_have_written = false;

    void note(const error& failure) {
      if (failure && failure.code() == errc::outcome_unknown) may_have_written = true;
    }
  };

  /// Which members are asked, and how long one may be silent before the next is asked as well.
  struct turns {
    std::size_t first = 0;
    std::size_t count = 0;
    std::chrono::milliseconds delay{};
  };

  /// Takes a member's position and its reply, and returns whether that is enough.
  using reply_handler = std::function<bool(std::size_t, etcd_reply)>;

  std::string credentials() const;
  std::string token();
  void keep_token(std::string token);
  etcd_reply send_as_user(const etcd_request& asked, call& state);
  etcd_reply route(const etcd_request& asked, call& state);
  etcd_reply race(const etcd_request& asked, call& state, std::size_t& member, std::size_t count);
  void run(const etcd_request& asked, call& state, turns order, const reply_handler& take);
  std::shared_ptr<CURLM> borrow_driver();

  const std::string prefix_;
  const std::filesystem::path credentials_file_;
  tls_options tls_;
  std::vector<member_url> members_;
  std::atomic<std::size_t> preferred_ = 0;  // The member that answered last.
  std::atomic<bool> is_closed_ = false;

  std::mutex mutex_;
  std::string token_;
  std::vector<driver_ptr> drivers_;
  std::vector<CURLM*> idle_;
};

}  // namespace tablecast::cluster
