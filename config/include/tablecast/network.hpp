#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tablecast {

/// Mutual TLS, from PEM files. Give all three or none. Any address but loopback needs them.
struct tls_options {
  /// This side's certificate, then any intermediate ones. A server's names the host or address
  /// that clients connect to.
  std::filesystem::path certificate{};

  /// Its private key, with no passphrase.
  std::filesystem::path key{};

  /// The authorities that sign both sides' certificates. No others are trusted.
  std::filesystem::path authority{};

  bool is_set() const { return !certificate.empty() || !key.empty() || !authority.empty(); }
};

/// Each includes those before it.
enum class privilege : std::uint8_t {
  read,        ///< Entities, views, the change feed, and what tables and indexes there are.
  write,       ///< Entities and transactions.
  administer,  ///< Tables, indexes, ranges, pools, lookup maps and the status.
};

/// What peers may do. Anything else ends as `errc::forbidden`.
struct access_rules {
  privilege allowed = privilege::administer;

  /// If any are named, peers see only these, and can make no call about the store as a whole.
  std::vector<std::string> tables{};
};

struct listen_options {
  /// HOST:PORT, with an IPv6 address in brackets. Port 0 takes any that is free.
  std::string address = "127.0.0.1:4242";

  tls_options tls{};
  access_rules access{};

  /// A peer is dropped if it takes this long to greet or to read, or if its heartbeats stop for
  /// this long. CAF's own client need not send any. At least 100 ms.
  std::chrono::milliseconds patience = std::chrono::seconds(10);

  /// Without TLS, only root, this process's user and the users with these ids are admitted.
  std::vector<std::uint32_t> allowed_users{};

  /// A backup that a peer asks for must lie under one of these. So must a pool that it adds, unless
  /// that lies under the store's own directory.
  std::vector<std::filesystem::path> allowed_directories{};

  /// With TLS, a TOML file that gives each certificate its rights, within `access`, and denies
  /// others; see docs/security.md. Without one, every certificate has all of `access`.
  std::filesystem::path access_file{};

  /// A CAF client that sets `middleman.app-identifiers` connects only if one of them is listed
  /// here.
  std::vector<std::string> app_identifiers{};
};

struct connect_options {
  tls_options tls{};

  /// The deadline of a call that is given none.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  /// How long a call waits, within its deadline, while too many are in flight. Then it is `busy`.
  std::chrono::milliseconds busy_wait = std::chrono::seconds(30);

  /// The server counts as lost if it is silent for this long, or takes this long to connect to. At
  /// least 100 ms. A server sends a heartbeat every quarter of its own patience, or every 500 ms if
  /// that is sooner.
  ///
  /// A node of a cluster gets at most 2 s, since another then takes its place.
  std::chrono::milliseconds patience = std::chrono::seconds(5);
};

}  // namespace tablecast
