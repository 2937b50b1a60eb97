#include "etcd_catalog.hpp"

#include "etcd_keys.hpp"
#include "platform.hpp"
#include "pool/key_layout.hpp"

#include <cstddef>
#include <map>
#include <utility>

namespace tablecast::cluster {
namespace {

std::size_t bytes_of(const effects::change& change) {
  return change.key.size() + (change.value ? change.value->size() : 0);
}

std::vector<etcd::operation> operations_for(const std::vector<effects::change>& changes) {
  std::vector<etcd::operation> steps;
  steps.reserve(changes.size());
  for (const auto& [in, key, value] : changes)
    steps.push_back(value ? etcd::put(keys::catalog + key, *value)
                          : etcd::erase(keys::catalog + key));
  return steps;
}

}  // namespace

std::vector<std::vector<effects::change>> etcd_catalog::split(
    std::vector<effects::change> changes) {
  // Each transaction has two operations of its own, such as putting the version.
  constexpr std::size_t part_changes_max = etcd::operations_max - 2;
  constexpr std::size_t part_bytes_max = 256 << 10;

  std::vector<std::vector<effects::change>> parts(1);
  std::map<std::string, std::size_t> places;  // etcd refuses a transaction that has a key twice.
  std::size_t bytes = 0;
  for (effects::change& each : changes) {
    if (places.size() == part_changes_max ||
        (bytes > 0 && bytes + bytes_of(each) > part_bytes_max)) {
      parts.emplace_back();
      places.clear();
      bytes = 0;
    }
    bytes += bytes_of(each);
    const auto [place, is_new] = places.try_emplace(each.key, places.size());
    if (is_new) parts.back().emplace_back();
    parts.back()[place->second] = std::move(each);
  }
  return parts;
}

etcd::outcome etcd_catalog::write_in_term(std::uint64_t term, etcd::condition expected,
                                          std::vector<etcd::operation> steps) {
  etcd::outcome made = etcd_.transact({{is_cluster_of(node_),
                                        {keys::term, encode(term)},
                                        {keys::supervisor, node_.name},
                                        std::move(expected)},
                                       std::move(steps),
                                       {etcd::get(keys::identity), etcd::get(keys::term),
                                        etcd::get(keys::supervisor), etcd::get(keys::version)}});
  if (made.succeeded) return made;
  check_cluster(made.found[0], node_);
  if (value_in(made.found[1]) != encode(term) || value_in(made.found[2]) != node_.name)
    throw exception(errc::moved, "this node is no longer the supervisor");
  return made;
}

std::optional<std::set<std::string>> etcd_catalog::commit(std::uint64_t term,
                                                          const catalog_version& before,
                                                          const catalog_update& update) {
  std::vector<etcd::operation> steps = operations_for(update.changes);
  steps.push_back(etcd::put(keys::version, encode(update.reaches)));
  steps.push_back(etcd::get_under(keys::live_nodes));
  const etcd::outcome made = write_in_term(term, {keys::version, encode(before)}, std::move(steps));
  if (!made.succeeded) return std::nullopt;

  std::set<std::string> live;
  for (const etcd::entry& each : made.found.back())
    live.insert(each.key.substr(keys::live_nodes.size()));
  return live;
}

std::optional<catalog_version> etcd_catalog::stored_version() {
  const etcd::outcome read =
      etcd_.transact({{}, {etcd::get(keys::identity), etcd::get(keys::version)}});
  check_cluster(read.found[0], node_);
  const auto stored = value_in(read.found[1]);
  return stored ? std::optional(decode<catalog_version>(*stored)) : std::nullopt;
}

catalog_update etcd_catalog::load() {
  etcd::operation page = etcd::get_under(keys::catalog);
  page.limit = 2000;
  etcd::outcome read =
      etcd_.transact({{}, {etcd::get(keys::identity), etcd::get(keys::version), page}});
  check_cluster(read.found[0], node_);
  const auto version = value_in(read.found[1]);
  if (!version) throw exception(errc::unavailable, "etcd does not have the cluster's catalog");

  catalog_update whole{std::nullopt, decode<catalog_version>(*version), {}};
  for (page.as_of = read.at;; read = etcd_.transact({{}, {page}})) {
    for (etcd::entry& each : read.found.back())
      whole.changes.push_back(
          {column::system, each.key.substr(keys::catalog.size()), std::move(each.value)});
    if (std::ssize(read.found.back()) < page.limit) return whole;
    page.key = successor(read.found.back().back().key);
  }
}

// etcd has no version meanwhile, so that nobody loads half a catalog. Each attempt has a mark of
// its own, so that a request of an earlier one which arrives late cannot spoil it unnoticed.
void etcd_catalog::replace(std::uint64_t term, const catalog_update& whole) {
  const auto changed = [] {
    return exception(errc::unavailable, "the catalog in etcd has just changed");
  };
  const std::string mark = encode(random_number());
  const std::vector<etcd::operation> clearing{etcd::erase(keys::version),
                                              etcd::erase_under(keys::catalog),
                                              etcd::put(keys::replacement, mark)};
  if (const etcd::outcome made = write_in_term(term, {keys::version}, clearing); !made.succeeded) {
    const auto stored = value_in(made.found.back());
    if (stored && decode<catalog_version>(*stored).sequence >= whole.reaches.sequence)
      throw changed();
    if (!write_in_term(term, has_value(keys::version, stored), clearing).succeeded) throw changed();
  }

  const auto parts = split(whole.changes);
  for (const std::vector<effects::change>& part : parts) {
    std::vector<etcd::operation> steps = operations_for(part);
    if (&part == &parts.back()) {
      steps.push_back(etcd::put(keys::version, encode(whole.reaches)));
      steps.push_back(etcd::erase(keys::replacement));
    }
    if (!write_in_term(term, {keys::replacement, mark}, std::move(steps)).succeeded)
      throw changed();
  }
}

}  // namespace tablecast::cluster
