#include "network/tls.hpp"

#include <tablecast/result.hpp>

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>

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

void check_own_certificate(SSL_CTX& context, const tls_options& files, tls_role role) {
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> trial(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  STACK_OF(X509)* intermediates = nullptr;
  SSL_CTX_get0_chain_certs(&context, static_cast<void*>(&intermediates));
  X509_STORE_CTX_init(trial.get(), SSL_CTX_get_cert_store(&context),
                      SSL_CTX_get0_certificate(&context), intermediates);
  X509_STORE_CTX_set_purpose(
      trial.get(), role == tls_role::server ? X509_PURPOSE_SSL_SERVER : X509_PURPOSE_SSL_CLIENT);
  if (X509_verify_cert(trial.get()) == 1) return;
  refuse_file("certificate", files.certificate,
              fmt::format("{}, when checked against {}",
                          X509_verify_cert_error_string(X509_STORE_CTX_get_error(trial.get())),
                          files.authority.string()));
}

}  // namespace

void configure_mutual_tls(SSL_CTX& context, const tls_options& files, tls_role role) {
  if (files.certificate.empty() || files.key.empty() || files.authority.empty()) {
    throw exception(errc::invalid_argument, "TLS needs a certificate, its key, and an authority");
  }
  ERR_clear_error();
  // Or OpenSSL would ask for a passphrase on the host's terminal.
  SSL_CTX_set_default_passwd_cb(&context, [](char*, int, int, void*) { return 0; });
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  SSL_CTX_set_options(&context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(&context, 0);
  SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  check(SSL_CTX_load_verify_file(&context, files.authority.c_str()), "authority", files.authority);
  check(SSL_CTX_use_certificate_chain_file(&context, files.certificate.c_str()), "certificate",
        files.certificate);
  check(SSL_CTX_use_PrivateKey_file(&context, files.key.c_str(), SSL_FILETYPE_PEM), "key",
        files.key);
  check(SSL_CTX_check_private_key(&context), "key", files.key);
  check_own_certificate(context, files, role);
}

}  // namespace tablecast
