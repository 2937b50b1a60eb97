#include "catalog/lineage.hpp"

#include "catalog/encoding.hpp"
#include "platform.hpp"

#include <map>

namespace tablecast {
namespace {

/// The marks of older terms are overwritten.
constexpr std::uint64_t marks_max = 64;

struct term_mark {
  std::uint64_t after = 0;
  std::uint64_t nonce = 0;

  bool operator==(const term_mark&) const = default;
  void serialize(auto& archive) { archive(after, nonce); }
};

std::map<std::string, term_mark> marks_in(const catalog_update& whole) {
  std::map<std::string, term_mark> marks;
  for (const effects::change& each : whole.changes) {
    if (each.key[0] == catalog_keys::term_mark)
      marks[each.key] = decode<term_mark>(each.value.value());
  }
  return marks;
}

}  // namespace

effects::change mark_of_term(std::uint64_t term, std::uint64_t after) {
  return {column::system,
          catalog_keys::of(catalog_keys::term_mark, static_cast<std::uint32_t>(term % marks_max)),
          encode(term_mark{after, random_number()})};
}

// Each term that began before our sequence has left the same mark in both, unless a later term has
// taken its place.
void check_lineage(const catalog_update& own, const catalog_update& later) {
  auto ours = marks_in(own);
  auto theirs = marks_in(later);
  std::erase_if(theirs, [&](const auto& each) {
    if (each.second.after < own.reaches.sequence) return false;
    ours.erase(each.first);
    return true;
  });
  if (ours != theirs) {
    throw exception(errc::corruption,
                    "etcd was restored and then changed without this node, which has definitions "
                    "that the other nodes lack; it keeps its data, and follows no further change; "
                    "restore a backup into a new cluster");
  }
}

}  // namespace tablecast
