#include "pool/write_receipts.hpp"

#include "pool/key_layout.hpp"
#include "wire.hpp"

#include <xxhash.h>
#include <cereal/types/tuple.hpp>

namespace tablecast {
namespace {

constexpr char receipt_tag = 'w';

/// Long enough for a repeat that was sent in time to have arrived.
constexpr auto receipt_lifetime = 4 * write_id::repeated_within;

std::string receipt_key(std::uint64_t client, std::uint32_t slot) {
  std::string key(1, receipt_tag);
  writer(key).operator()(client, slot);
  return key;
}

std::uint64_t hash_of(std::string_view partition_key) {
  return XXH3_64bits(partition_key.data(), partition_key.size());
}

}  // namespace

write_receipts::write_receipts(const database& data) : data_(data) {
  data.scan(column::system, {{receipt_tag}, {receipt_tag + 1}}, direction::ascending, {},
            [&](std::string_view key, std::string_view stored) {
              write_id id;
              reader(key.substr(1)).operator()(id.client, id.slot);
              reader in(stored);
              in.take_version(encoding_version<receipt>);
              in(clients_[id.client].slots[id.slot]);
              return true;
            });
}

std::optional<datetime> write_receipts::find(const write_request& request) const {
  const write_id& id = request.id.value();
  const std::lock_guard lock(mutex_);
  const auto known = clients_.find(id.client);
  if (known == clients_.end()) return std::nullopt;

  const auto& slots = known->second.slots;
  const auto last = slots.find(id.slot);
  if (last != slots.end() && last->second.number == id.number) return last->second.timestamp;

  const auto is_later = [&, partition = hash_of(request.partition_key)](const auto& each) {
    return each.second.number > id.number && each.second.partition_hash == partition;
  };
  if ((last != slots.end() && last->second.number > id.number) ||
      (id.is_repeat && std::ranges::any_of(slots, is_later)))
    throw exception(errc::unavailable, "a later write of the same client has been made");
  return std::nullopt;
}

void write_receipts::restore_returned(const write_id& id, returned_rows& returned) const {
  std::tuple<receipt, decltype(returned.records)> kept;
  const auto stored = data_.get(column::system, receipt_key(id.client, id.slot));
  if (stored) decode_into(*stored, kept);
  if (std::get<receipt>(kept).number != id.number)
    throw exception(errc::outcome_unknown, "the write was made, but what it left is not known");
  returned.records = std::move(std::get<1>(kept));
}

void write_receipts::add(const write_request& request, datetime timestamp, effects& changes) {
  const write_id& id = request.id.value();
  const receipt added{id.number, hash_of(request.partition_key), timestamp};
  changes.changes.push_back(
      {column::system, receipt_key(id.client, id.slot),
       request.returned ? encode(std::tie(added, request.returned->records)) : encode(added)});
  const time_point now = steady_now();
  const std::lock_guard lock(mutex_);
  client& sender = clients_[id.client];
  sender.slots[id.slot] = added;
  sender.used_at = now;

  if (now < swept_at_ + write_id::repeated_within) return;
  swept_at_ = now;
  std::erase_if(clients_, [&](const auto& each) {
    if (now < each.second.used_at + receipt_lifetime) return false;
    for (const auto& [slot, gone] : each.second.slots)
      changes.changes.push_back({column::system, receipt_key(each.first, slot), std::nullopt});
    return true;
  });
}

void write_receipts::forget(const write_id& id) {
  const std::lock_guard lock(mutex_);
  auto& slots = clients_[id.client].slots;
  if (const auto last = slots.find(id.slot);
      last != slots.end() && last->second.number == id.number)
    slots.erase(last);
}

}  // namespace tablecast
