#pragma once

#include <tablecast/entity.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace tablecast {

/// One version of an entity, as it is stored. Nothing is copied or built until a property is asked
/// for. It never changes, whatever is written later, and it may outlive its store.
///
/// It is cheap to copy, and any thread may use it. Its memory is outside the store's budget once
/// the cache has let go of it, so do not hoard views.
class entity_view {
 public:
  /// It has no properties.
  entity_view();

  /// For the store. `record` lies in `owner`.
  entity_view(std::shared_ptr<const char[]> owner, std::string_view record)
      : owner_(std::move(owner)), record_(record) {}

  tablecast::etag etag() const;
  datetime timestamp() const { return etag().timestamp(); }

  /// These lend a String or a Binary for as long as this view, or a copy of it, lives. Each is
  /// empty if the property is absent, or has another type.
  std::optional<std::string_view> text(std::string_view name) const;
  std::optional<std::span<const std::byte>> bytes(std::string_view name) const;

  /// A copy of the property. Null if it is absent.
  value operator[](std::string_view name) const;

  /// The encoded record, which docs/format.md describes.
  std::string_view stored() const { return record_; }

 private:
  std::shared_ptr<const char[]> owner_;
  std::string_view record_;
};

}  // namespace tablecast
