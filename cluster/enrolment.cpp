#include "enrolment.hpp"

#include "catalog/catalog.hpp"
#include "catalog/edit.hpp"
#include "catalog/store_directory.hpp"
#include "etcd_keys.hpp"
#include "membership/node_notes.hpp"
#include "node.hpp"
#include "platform.hpp"

#include <fmt/format.h>

namespace tablecast::cluster {
namespace {

/// A store's catalog, without the rest of the store.
struct bare_catalog {
  bare_catalog(const std::filesystem::path& path, const options& settings, const environment& world)
      : directory(path, settings),
        resources(settings.memory_budget, {world.file_system}),
        records(directory.path() / "catalog", resources, directory.mode()) {}

  store_directory directory;
  database_resources resources;
  catalog records;
};

std::string token_of(catalog& records) {
  constexpr std::string_view note = "token";
  if (auto stored = records.note(note)) return std::move(*stored);
  std::string token = encode(random_number());
  records.put_note(note, token);
  return token;
}

/// Returns the value that the key has afterwards.
std::string put_if_absent(etcd& client, const std::string& key, const std::string& value) {
  const auto put = client.transact({{{key}}, {etcd::put(key, value)}, {etcd::get(key)}});
  return put.succeeded ? value : put.found.at(0).at(0).value;
}

/// What a new cluster's catalog starts with. An embedded store's pools go to its node.
std::vector<effects::change> founding_changes(const catalog& records, const std::string& node) {
  constexpr std::uint32_t default_copies = 2;
  catalog_edit edit(std::make_shared<const catalog_snapshot>(records.load()));
  edit.set_copies(default_copies);
  std::vector<pool_record> pools = edit.base().pools();
  for (pool_record& each : pools) {
    each.settings.node = node;
    if (pools.size() == 1 && each.settings.name == "default") {
      if (each.settings.directory.empty()) each.settings.directory = "pools/default";
      each.settings.name = node;
    }
    edit.put(each);
  }
  return edit.changes();
}

void claim_name(etcd& client, const std::string& name, const std::string& token) {
  if (put_if_absent(client, keys::member(name), token) == token) return;
  throw exception(errc::already_exists,
                  fmt::format("the cluster already has a node {0}, in another directory; if that "
                              "is gone for good, run 'node remove {0}'",
                              name));
}

/// The nodes that are restored from one backup agree on their cluster's identity.
void introduce_restored(node_identity& restored, catalog& records, etcd& client) {
  const std::string identity = encode(restored.cluster);
  if (put_if_absent(client, keys::identity, identity) != identity) {
    throw exception(errc::invalid_argument,
                    "restored nodes make a new cluster, and etcd already has another; give them a "
                    "new prefix, and restore all from the same backup");
  }
  claim_name(client, restored.name, token_of(records));
  restored.is_known_to_etcd = true;
  records.put_note(node_identity::note, encode(restored));
}

}  // namespace

node_identity enrol(const std::filesystem::path& directory, const node_options& place,
                    const options& settings, etcd& client, const environment& world) {
  if (settings.read_only)
    throw exception(errc::invalid_argument, "a node of a cluster cannot be opened read-only");
  std::optional<bare_catalog> opened(std::in_place, directory, settings, world);
  if (const auto stored = opened->records.note(node_identity::note)) {
    auto known = decode<node_identity>(*stored);
    if (known.name != place.name) {
      throw exception(errc::invalid_argument,
                      fmt::format("the store in {} is node {}, not {}", directory.string(),
                                  known.name, place.name));
    }
    if (!known.is_known_to_etcd) introduce_restored(known, opened->records, client);
    known.token = token_of(opened->records);
    return known;
  }

  const bool has_data = !opened->records.load().pools().empty();
  if (has_data) {
    // A node leaves to the supervisor what an embedded store mends as it opens.
    opened.reset();
    std::make_unique<node>(directory, settings, world, std::nullopt).reset();
    opened.emplace(directory, settings, world);
  }

  catalog& records = opened->records;
  const std::string token = token_of(records);
  const std::string identity = put_if_absent(client, keys::identity, token);
  if (has_data && identity != token) {
    throw exception(errc::invalid_argument,
                    fmt::format("etcd already has a cluster, and the store in {} cannot be merged "
                                "into it; a node that joins needs an empty directory",
                                directory.string()));
  }
  claim_name(client, place.name, token);

  // A node that had the name before has been removed, and this one must not pass for its old copy.
  const auto before = client.transact({{}, {etcd::get(keys::incarnations + place.name)}});
  if (const auto stored = value_in(before.found[0]))
    node_notes(records).advance(decode<incarnation>(*stored));

  node_identity enrolled{place.name, decode<std::uint64_t>(identity), identity == token, true,
                         token};
  records.rewrite(
      enrolled.is_founder ? founding_changes(records, place.name) : std::vector<effects::change>(),
      enrolled);
  opened->directory.mark_created();
  return enrolled;
}

}  // namespace tablecast::cluster
