#include "pool/transaction_records.hpp"

#include "wire.hpp"

#include <cereal/types/utility.hpp>

namespace tablecast {

void serialize(auto& archive, intent& part) {
  archive(part.transaction, part.deciding_pool, part.partition, part.timestamp, part.rows,
          part.checked_rows, part.locks_partition);
}

void serialize(auto& archive, commit_record& record) {
  archive(record.transaction, record.intents);
}

void serialize(auto& archive, request_expiry& expiry) { archive(expiry.time, expiry.row); }

namespace {

constexpr char intent_tag = 't';
constexpr char commit_record_tag = 'd';
constexpr char request_expiry_tag = 'q';

std::string ending_with(std::string key, const transaction_id& transaction) {
  append_big_endian(key, transaction.origin);
  append_big_endian(key, transaction.number);
  return key;
}

std::string commit_record_key(const transaction_id& transaction) {
  return ending_with({commit_record_tag}, transaction);
}

std::string request_expiry_key(datetime time, std::string_view row) {
  std::string key(1, request_expiry_tag);
  append_time(key, time);
  return key.append(row);
}

template <class T>
std::vector<T> records_in(const database& data, const key_interval& keys,
                          std::size_t count_max = SIZE_MAX) {
  std::vector<T> found;
  data.scan(column::system, keys, direction::ascending, {},
            [&](std::string_view /*key*/, std::string_view stored) {
              decode_into(stored, found.emplace_back());
              return found.size() < count_max;
            });
  return found;
}

}  // namespace

std::string intent::key_of(const position& partition, const transaction_id& transaction) {
  return ending_with(intent_tag + row_key_of(partition.shard, partition.partition_key, ""),
                     transaction);
}

key_interval intent::keys_in(const region& partitions) {
  return {intent_tag + partitions.low.key(), intent_tag + partitions.high.key()};
}

effects::change intent::stored_form() const { return {column::system, key(), encode(*this)}; }

lock_keys intent::locks() const {
  lock_keys keys{
      lock_key::of(partition.key(), locks_partition ? lock_mode::write : lock_mode::intention)};
  for (const auto& [row, stored] : rows) keys.push_back(lock_key::of(row, lock_mode::write));
  for (const std::string& row : checked_rows) keys.push_back(lock_key::of(row, lock_mode::check));
  return keys;
}

std::vector<intent> stored_intents(const database& data, const region& partitions) {
  return records_in<intent>(data, intent::keys_in(partitions));
}

effects::change commit_record::stored_form() const {
  return {column::system, commit_record_key(transaction), encode(*this)};
}

effects::change commit_record::erasure() const {
  return {column::system, commit_record_key(transaction), std::nullopt};
}

std::vector<commit_record> stored_commit_records(const database& data) {
  return data.system_records<commit_record>(commit_record_tag);
}

bool has_commit_record(const database& data, const transaction_id& transaction) {
  return data.get(column::system, commit_record_key(transaction)).has_value();
}

effects::change request_expiry::stored_form() const {
  return {column::system, request_expiry_key(time, row), encode(*this)};
}

effects::change request_expiry::erasure() const {
  return {column::system, request_expiry_key(time, row), std::nullopt};
}

std::vector<request_expiry> stored_request_expiries(const database& data, datetime from,
                                                    datetime until) {
  constexpr std::size_t batch_max = 4000;
  if (until <= from) return {};
  return records_in<request_expiry>(
      data, {request_expiry_key(from, ""), request_expiry_key(until, "")}, batch_max);
}

}  // namespace tablecast
