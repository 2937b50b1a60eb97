#pragma once

#include <tablecast/entity.hpp>

#include "message.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast::rest {

enum class resource : std::uint8_t {
  service,   ///< /
  tables,    ///< /Tables
  table,     ///< /Tables('T')
  entities,  ///< /T or /T()
  entity,    ///< /T(PartitionKey='p',RowKey='r')
  batch,     ///< /$batch
};

/// What a request's URL names.
struct address {
  resource is = resource::service;
  std::string table{};
  entity_key key{};
  field_list parameters{};  ///< Decoded.

  std::string path{};  ///< As it was sent, which is how it is signed.
  std::string base{};  ///< The account's URL, as the client knows it.
  bool is_secondary = false;

  /// `host` is the Host header. Throws a fault.
  static address parse(std::string_view target, std::string_view host, std::string_view account,
                       bool is_secure);
};

/// T(PartitionKey='p',RowKey='r'), ready for a URL.
std::string entity_path(std::string_view table, const entity& named);

}  // namespace tablecast::rest
