#include "sealed_record.hpp"

#include "wire.hpp"

#include <openssl/evp.h>
#include <zstd.h>

#include <cassert>
#include <memory>

namespace tablecast::cluster {
namespace {

constexpr int tag_bytes = 16;

error damaged() {
  return {errc::corruption, "a record of the pool's log in etcd is damaged, or has been changed"};
}

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(),
                                  bytes.size(), /*compressionLevel=*/1));
  return packed;
}

std::string decompress(std::string_view packed, std::size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, packed.data(), packed.size()) != size)
    throw exception(damaged());
  return bytes;
}

enum class cipher_mode : std::uint8_t { decrypt, encrypt };

const unsigned char* octets(const auto& items) {
  return reinterpret_cast<const unsigned char*>(items.data());
}

/// AES-256-GCM, in place. The text ends with the tag, which is written or checked.
bool apply_cipher(cipher_mode mode, const log_key& key, const record_place& place,
                  std::string& text) {
  // A record's number comes again only after a failure, and then from another writer.
  const std::array nonce = {place.end.records, place.end.writer};
  const std::string associated = encode(place);
  auto* const body = reinterpret_cast<unsigned char*>(text.data());
  const int size = static_cast<int>(text.size()) - tag_bytes;

  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owned(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const cipher = owned.get();
  const auto pass_tag = [&](int request) {
    return EVP_CIPHER_CTX_ctrl(cipher, request, tag_bytes, body + size) == 1;
  };
  const int encrypts = mode == cipher_mode::encrypt ? 1 : 0;
  int written = 0;
  return cipher != nullptr && size > 0 &&
         EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, nullptr, nullptr, encrypts) == 1 &&
         EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_IVLEN, sizeof nonce, nullptr) == 1 &&
         EVP_CipherInit_ex(cipher, nullptr, nullptr, octets(key), octets(nonce), encrypts) == 1 &&
         EVP_CipherUpdate(cipher, nullptr, &written, octets(associated),
                          static_cast<int>(associated.size())) == 1 &&
         EVP_CipherUpdate(cipher, body, &written, body, size) == 1 &&
         (mode == cipher_mode::encrypt || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
         EVP_CipherFinal_ex(cipher, body + size, &written) == 1 &&
         (mode == cipher_mode::decrypt || pass_tag(EVP_CTRL_AEAD_GET_TAG));
}

}  // namespace

std::string seal_record(const log_key& key, const record_place& place, std::string_view bytes) {
  assert(key != log_key());
  std::string sealed = compress(bytes);
  sealed.append(tag_bytes, '\0');
  if (!apply_cipher(cipher_mode::encrypt, key, place, sealed))
    throw exception(errc::unavailable, "OpenSSL cannot encrypt with AES-256-GCM");
  return sealed;
}

std::string unseal_record(const log_key& key, const record_place& place, std::string sealed) {
  if (!apply_cipher(cipher_mode::decrypt, key, place, sealed)) throw exception(damaged());
  sealed.resize(sealed.size() - tag_bytes);
  return decompress(sealed, place.end.bytes - place.begin.bytes);
}

}  // namespace tablecast::cluster
