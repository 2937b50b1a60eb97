#pragma once

// The form in which etcd gets a record of a shared log. It is compressed, because each byte costs
// etcd's members far more than that does. It is then encrypted, because etcd admits everybody
// unless it is told otherwise.

#include "pool/shared_log.hpp"

#include <string>
#include <string_view>

namespace tablecast::cluster {

/// Where a record lies in its log. No two records of one key may have the same number and writer.
struct record_place {
  log_offset begin;
  log_offset end;

  void serialize(auto& archive) { archive(begin, end); }
};

std::string seal_record(const log_key& key, const record_place& place, std::string_view bytes);

/// Throws `errc::corruption` unless it was sealed with that key, and for that place.
std::string unseal_record(const log_key& key, const record_place& place, std::string sealed);

}  // namespace tablecast::cluster
