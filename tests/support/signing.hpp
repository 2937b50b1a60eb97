#pragma once

#include <tablecast/odata.hpp>

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <boost/algorithm/string/replace.hpp>

#include <string>

namespace tablecast::testing {

/// Signs with Azure's published development key. The result is ready for a URL.
inline std::string signature_of(std::string_view text) {
  const binary key =
      odata::from_text(value_type::binary,
                       "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/"
                       "K1SZFPTOtr/KBHBeksoGMGw==")
          ->as<binary>();
  binary digest(SHA256_DIGEST_LENGTH);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return boost::replace_all_copy(odata::to_text(digest), "+", "%2B");
}

/// The query string of a SAS that allows everything on the development account.
inline std::string account_signature() {
  return "sp=rwdlacu&ss=t&srt=sco&se=2999-01-01&sv=2019-02-02&sig=" +
         signature_of("devstoreaccount1\nrwdlacu\nt\nsco\n\n2999-01-01\n\n\n2019-02-02\n");
}

}  // namespace tablecast::testing
