#include "tls.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <optional>

namespace tablecast {
namespace {

[[noreturn]] void refuse_file(std::string_view what, const std::filesystem::path& file,
                              std::string_view reason) {
  ERR_clear_error();
  throw exception(errc::invalid_argument,
                  fmt::format("cannot use the TLS {} {}: {}", what, file.string(), reason));
}

void check(int status, std::string_view what, const std::filesystem::path& file) {
  if (status == 1) return;
  const unsigned long first = ERR_get_error();
  if (ERR_SYSTEM_ERROR(first))
    refuse_file(what, file, std::generic_category().message(ERR_GET_REASON(first)));
  const char* reason = ERR_reason_error_string(first);
  refuse_file(what, file, reason != nullptr ? reason : "it is not in PEM form");
}

/// Why the context's authority does not vouch for the certificate, or nothing if it does.
std::optional<std::string> distrust_of(const SSL_CTX& context, X509* certificate,
                                       STACK_OF(X509) * intermediates, bool is_servers) {
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> trial(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  if (!trial || X509_STORE_CTX_init(trial.get(), SSL_CTX_get_cert_store(&context), certificate,
                                    intermediates) != 1) {
    return "OpenSSL is out of memory";
  }
  X509_STORE_CTX_set_purpose(trial.get(),
                             is_servers ? X509_PURPOSE_SSL_SERVER : X509_PURPOSE_SSL_CLIENT);
  if (X509_verify_cert(trial.get()) == 1) return std::nullopt;
  ERR_clear_error();
  return X509_verify_cert_error_string(X509_STORE_CTX_get_error(trial.get()));
}

void check_own_certificate(SSL_CTX& context, const tls_options& files, tls_role role) {
  STACK_OF(X509)* intermediates = nullptr;
  SSL_CTX_get0_chain_certs(&context, static_cast<void*>(&intermediates));
  const auto reason = distrust_of(context, SSL_CTX_get0_certificate(&context), intermediates,
                                  role != tls_role::client);
  if (!reason) return;
  refuse_file("certificate", files.certificate,
              fmt::format("{}, when checked against {}", *reason, files.authority.string()));
}

/// Of several, the last is the most specific.
std::string common_name_of(const X509& certificate) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  int last = -1;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, NID_commonName, at)) >= 0;) last = at;
  if (last < 0) return "";
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, last)));
  if (size < 0) return "";
  std::string name(text, text + size);
  OPENSSL_free(text);
  return name;
}

result<peer_rights> rights_in(const access_list& clients, const X509& certificate) {
  const ASN1_INTEGER* serial = X509_get0_serialNumber(&certificate);
  const unsigned char* bytes = ASN1_STRING_get0_data(serial);
  return clients.rights_of(common_name_of(certificate),
                           to_hex(std::string(bytes, bytes + ASN1_STRING_length(serial))));
}

}  // namespace

void configure_tls(SSL_CTX& context, const tls_options& files, tls_role role) {
  const bool is_mutual = role != tls_role::https && role != tls_role::https_client;
  const bool is_anonymous =
      role == tls_role::https_client && files.certificate.empty() && files.key.empty();
  if ((!is_anonymous && (files.certificate.empty() || files.key.empty())) ||
      (is_mutual && files.authority.empty())) {
    throw exception(errc::invalid_argument,
                    is_mutual ? "TLS needs a certificate, its key, and an authority"
                              : "HTTPS needs a certificate and its key");
  }
  ERR_clear_error();
  // Or OpenSSL would ask for a passphrase on the host's terminal.
  SSL_CTX_set_default_passwd_cb(&context, [](char*, int, int, void*) { return 0; });
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  SSL_CTX_set_options(&context, SSL_OP_NO_RENEGOTIATION);
  if (!files.authority.empty()) {
    SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(&context, 0);
    SSL_CTX_set_verify(
        &context, SSL_VERIFY_PEER | (is_mutual ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0), nullptr);
    check(SSL_CTX_load_verify_file(&context, files.authority.c_str()), "authority",
          files.authority);
  }
  if (is_anonymous) return;
  check(SSL_CTX_use_certificate_chain_file(&context, files.certificate.c_str()), "certificate",
        files.certificate);
  check(SSL_CTX_use_PrivateKey_file(&context, files.key.c_str(), SSL_FILETYPE_PEM), "key",
        files.key);
  check(SSL_CTX_check_private_key(&context), "key", files.key);
  if (is_mutual) check_own_certificate(context, files, role);
}

struct tls_context::contents {
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_method()),
                                                            SSL_CTX_free};
  access_list clients;
};

std::shared_ptr<tls_context> tls_context::load(tls_role role, const tls_options& files,
                                               const std::filesystem::path& access_file) {
  if (!access_file.empty() && files.authority.empty()) {
    throw exception(errc::invalid_argument,
                    "an access file is about certificates, so it needs TLS with an authority");
  }
  return files.is_set() ? std::make_shared<tls_context>(role, files, access_file) : nullptr;
}

tls_context::tls_context(tls_role role, tls_options files, std::filesystem::path access_file)
    : role_(role), files_(std::move(files)), access_file_(std::move(access_file)) {}

std::shared_ptr<const tls_context::contents> tls_context::read_files() const {
  auto fresh = std::make_shared<contents>();
  if (!fresh->context) throw std::bad_alloc();
  configure_tls(*fresh->context, files_, role_);
  if (!access_file_.empty()) fresh->clients = access_list(access_file_);
  if (role_ != tls_role::node) return fresh;

  const X509& own = *SSL_CTX_get0_certificate(fresh->context.get());
  if (const auto rights = rights_in(fresh->clients, own); rights && rights->is_node) return fresh;
  throw exception(errc::invalid_argument,
                  fmt::format(R"({} must give allow = "node" to this node's certificate, {})",
                              access_file_.string(), excerpt(common_name_of(own))));
}

std::shared_ptr<const tls_context::contents> tls_context::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void tls_context::reload(const std::function<void()>& before_switch) {
  const std::lock_guard one_at_a_time(reloading_);
  auto fresh = read_files();
  before_switch();
  const std::lock_guard lock(mutex_);
  current_ = std::move(fresh);
  ++generation_;
}

SSL* tls_context::new_connection() const {
  SSL* made = SSL_new(current()->context.get());
  if (made == nullptr) throw std::bad_alloc();
  return made;
}

result<peer_rights> tls_context::rights_of_peer(const SSL& connection) const {
  X509* shown = SSL_get0_peer_certificate(&connection);
  if (shown == nullptr) return error(errc::forbidden, "the peer has shown no certificate");
  const auto now = current();
  const auto reason = distrust_of(*now->context, shown, SSL_get_peer_cert_chain(&connection),
                                  SSL_is_server(&connection) == 0);
  if (reason) return error(errc::forbidden, "the certificate is not trusted: " + *reason);
  return rights_in(now->clients, *shown);
}

std::string name_of_peer(const SSL& connection) {
  const X509* shown = SSL_get0_peer_certificate(&connection);
  return shown == nullptr ? "" : common_name_of(*shown);
}

}  // namespace tablecast
