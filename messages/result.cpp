#include <tablecast/result.hpp>

#include <fmt/format.h>

#include <ostream>

namespace tablecast {

std::string_view to_string(errc code) {
  switch (code) {
    case errc::ok: return "ok";
    case errc::not_found: return "not_found";
    case errc::already_exists: return "already_exists";
    case errc::etag_mismatch: return "etag_mismatch";
    case errc::table_not_found: return "table_not_found";
    case errc::table_exists: return "table_exists";
    case errc::type_mismatch: return "type_mismatch";
    case errc::limit_reached: return "limit_reached";
    case errc::in_use: return "in_use";
    case errc::conflict: return "conflict";
    case errc::unique_violation: return "unique_violation";
    case errc::index_not_found: return "index_not_found";
    case errc::changes_expired: return "changes_expired";
    case errc::snapshot_expired: return "snapshot_expired";
    case errc::condition_failed: return "condition_failed";
    case errc::overflow: return "overflow";
    case errc::index_required: return "index_required";
    case errc::invalid_argument: return "invalid_argument";
    case errc::invalid_table_name: return "invalid_table_name";
    case errc::invalid_key: return "invalid_key";
    case errc::key_too_long: return "key_too_long";
    case errc::invalid_property_name: return "invalid_property_name";
    case errc::property_name_too_long: return "property_name_too_long";
    case errc::invalid_value: return "invalid_value";
    case errc::value_too_large: return "value_too_large";
    case errc::too_many_properties: return "too_many_properties";
    case errc::entity_too_large: return "entity_too_large";
    case errc::too_many_operations: return "too_many_operations";
    case errc::transaction_too_large: return "transaction_too_large";
    case errc::duplicate_entity: return "duplicate_entity";
    case errc::mixed_partitions: return "mixed_partitions";
    case errc::invalid_filter: return "invalid_filter";
    case errc::invalid_continuation: return "invalid_continuation";
    case errc::forbidden: return "forbidden";
    case errc::busy: return "busy";
    case errc::timed_out: return "timed_out";
    case errc::unavailable: return "unavailable";
    case errc::moved: return "moved";
    case errc::disk_full: return "disk_full";
    case errc::cancelled: return "cancelled";
    case errc::outcome_unknown: return "outcome_unknown";
    case errc::closed: return "closed";
    case errc::store_not_found: return "store_not_found";
    case errc::locked: return "locked";
    case errc::incompatible_format: return "incompatible_format";
    case errc::corruption: return "corruption";
    case errc::io_error: return "io_error";
  }
  return "unknown";
}

std::string to_string(const error& failure) {
  const auto code = to_string(failure.code());
  if (!failure) return std::string(code);
  if (const auto operation = failure.operation()) {
    return fmt::format("{}: operation {}: {}", code, *operation, failure.message());
  }
  return fmt::format("{}: {}", code, failure.message());
}

std::ostream& operator<<(std::ostream& out, errc code) { return out << to_string(code); }
std::ostream& operator<<(std::ostream& out, const error& failure) {
  return out << to_string(failure);
}

}  // namespace tablecast
