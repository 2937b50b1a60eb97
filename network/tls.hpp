#pragma once

#include <tablecast/network.hpp>
#include <tablecast/result.hpp>

#include "access_list.hpp"

#include <openssl/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace tablecast {

enum class tls_role : std::uint8_t {
  client,
  server,
  node,          ///< Both of those. The access file must list its own certificate as a node's.
  https,         ///< The authority is optional. With one, clients may show a certificate.
  https_client,  ///< The authority is optional, and so is the certificate with its key.
};

/// Sets up a context that another library owns. Throws as `tls_context::load` does.
void configure_tls(SSL_CTX& context, const tls_options& files, tls_role role);

/// A certificate, its key, the authority and the access file, as they were last read. Thread-safe.
class tls_context {
 public:
  /// Null if no file is given. Throws `errc::invalid_argument`, naming the file at fault.
  static std::shared_ptr<tls_context> load(tls_role role, const tls_options& files,
                                           const std::filesystem::path& access_file = {});

  tls_context(tls_role role, tls_options files, std::filesystem::path access_file);

  /// Reads the files again. `before_switch` is called if they are good. If they are not, or if that
  /// throws, this throws and keeps what it had.
  void reload(const std::function<void()>& before_switch = [] {});

  /// Rises with each reload.
  std::uint64_t generation() const { return generation_; }

  /// The caller owns it.
  SSL* new_connection() const;

  /// Judges the peer's certificate by the files as they are now, whichever the handshake used.
  /// Fails with `errc::forbidden`.
  result<peer_rights> rights_of_peer(const SSL& connection) const;

 private:
  struct contents;

  std::shared_ptr<const contents> read_files() const;
  std::shared_ptr<const contents> current() const;

  const tls_role role_;
  const tls_options files_;
  const std::filesystem::path access_file_;

  std::mutex reloading_;
  mutable std::mutex mutex_;
  std::shared_ptr<const contents> current_ = read_files();
  std::atomic<std::uint64_t> generation_ = 0;
};

/// The common name in the peer's certificate. Empty if it has none.
std::string name_of_peer(const SSL& connection);

}  // namespace tablecast
