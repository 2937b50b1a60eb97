#include "import/bulk_writer.hpp"

#include "formats/terminal_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tablecast::cli {
namespace {

constexpr std::size_t window_memory_max = std::size_t{16} << 20;

/// Roughly what holding a row and a property costs, beyond their text.
constexpr std::size_t row_overhead = 1024;
constexpr std::size_t property_overhead = 128;

error duplicate(const entity_key& key) {
  return {errc::already_exists,
          fmt::format("duplicate key: PartitionKey {} and RowKey {} are already in the table",
                      excerpt(key.partition_key), excerpt(key.row_key))};
}

write_kind kind_of(import_mode mode) {
  if (mode == import_mode::insert) return write_kind::insert;
  return mode == import_mode::merge ? write_kind::insert_or_merge : write_kind::insert_or_replace;
}

}  // namespace

bulk_writer::bulk_writer(table target, import_mode mode, rejection_handler on_rejection)
    : target_(std::move(target)), kind_(kind_of(mode)), on_rejection_(std::move(on_rejection)) {}

void bulk_writer::add(row_origin origin, result<entity> given) {
  if (filling_.memory == 0) filling_.start = origin.where;
  filling_.memory += row_overhead + origin.text.size();
  if (error reason = given ? enqueue(origin, std::move(*given)) : given.error()) {
    filling_.memory += reason.message().size();
    filling_.rejections.push_back({std::move(origin), std::move(reason)});
  }
  if (filling_.memory >= window_memory_max) advance();
}

void bulk_writer::finish() {
  advance();
  await_window();
}

error bulk_writer::enqueue(row_origin& origin, entity given) {
  const entity_key key{given.partition_key, given.row_key};
  const auto earlier = filling_.rows.lower_bound(key);
  if (earlier != filling_.rows.end() && earlier->first == key) {
    if (kind_ == write_kind::insert) return duplicate(key);
    const property_map& kept = earlier->second.properties;
    if (kind_ == write_kind::insert_or_merge) given.properties.insert(kept.begin(), kept.end());
  }
  // Checking here keeps a bad row from failing the transaction of 99 good ones.
  const auto size = size_of(given);
  if (!size) return size.error();

  filling_.memory += *size + (property_overhead * given.properties.size());
  waiting_row& waiting = filling_.rows.try_emplace(earlier, key)->second;
  waiting.origins.push_back(std::move(origin));
  waiting.properties = std::move(given.properties);
  waiting.size = *size;
  return {};
}

void bulk_writer::advance() {
  await_window();
  sent_ = std::exchange(filling_, {});
  send_window();
}

void bulk_writer::send_window() {
  const async_table target = target_.async();
  auto next = sent_.rows.begin();
  while (next != sent_.rows.end()) {
    const std::string& partition_key = next->first.partition_key;
    batch group;
    while (next != sent_.rows.end() && next->first.partition_key == partition_key &&
           group.origins.size() < limits::transaction_operations_max &&
           group.size + next->second.size <= limits::transaction_bytes_max) {
      auto& [key, waiting] = *next++;
      group.writes.add(kind_, {key.partition_key, key.row_key, std::move(waiting.properties)});
      group.origins.push_back(std::move(waiting.origins));
      group.size += waiting.size;
    }
    pending<etag> reply = target.commit(group.writes);
    sent_.in_flight.emplace_back(std::move(group), std::move(reply));
  }
  sent_.rows.clear();
}

void bulk_writer::await_window() {
  error failure;
  for (auto& [group, reply] : sent_.in_flight) {
    failure = retry_without_rejects(std::move(group), reply.wait().error());
    if (failure) break;
  }
  std::ranges::sort(sent_.rejections, {},
                    [](const rejection& each) { return each.origin.where.number; });
  for (const rejection& each : sent_.rejections) on_rejection_(each);
  rejected_ += sent_.rejections.size();
  if (failure) {
    throw std::runtime_error(
        fmt::format("{}; the import stopped, and rows from row {} (line {}) on may be missing",
                    failure.message(), sent_.start.number, sent_.start.line));
  }
  sent_ = {};
}

// A refusal names only the first row at fault. One read finds all that exist, so that importing a
// file again does not cost a transaction for each row.
result<std::vector<error>> bulk_writer::faults_in(const transaction& writes,
                                                  const error& outcome) const {
  std::vector<entity_key> keys;
  for (const auto& each : writes.operations())
    keys.push_back({each.target.partition_key, each.target.row_key});
  std::vector<error> faults(keys.size());
  faults.at(outcome.operation().value()) = outcome;
  if (outcome != errc::already_exists) return faults;

  faults.at(*outcome.operation()) = duplicate(keys[*outcome.operation()]);
  const auto existing = target_.get_many(keys);
  if (!existing) return existing.error();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if ((*existing)[i]) faults[i] = duplicate(keys[i]);
  }
  return faults;
}

error bulk_writer::retry_in_halves(batch sent) {
  const std::size_t rows = sent.origins.size();
  std::array<batch, 2> halves;
  for (std::size_t i = 0; i < rows; ++i) {
    halves[2 * i / rows].writes.add(sent.writes.operations()[i]);
    halves[2 * i / rows].origins.push_back(std::move(sent.origins[i]));
  }
  for (batch& each : halves) {
    const error outcome = target_.commit(each.writes).error();
    if (error failure = retry_without_rejects(std::move(each), outcome)) return failure;
  }
  return {};
}

error bulk_writer::retry_without_rejects(batch sent, error outcome) {
  // Its rows have more unique keys than one transaction can take.
  if (outcome == errc::too_many_operations) {
    if (sent.origins.size() > 1) return retry_in_halves(std::move(sent));
    outcome = {outcome.code(), outcome.message(), 0};
  }
  while (outcome && outcome.operation()) {
    const auto faults = faults_in(sent.writes, outcome);
    if (!faults) return faults.error();
    batch rest;
    for (std::size_t i = 0; i < faults->size(); ++i) {
      if (const error& fault = (*faults)[i]) {
        for (row_origin& each : sent.origins[i])
          sent_.rejections.push_back({std::move(each), fault});
      } else {
        rest.writes.add(kind_, sent.writes.operations()[i].target);
        rest.origins.push_back(std::move(sent.origins[i]));
      }
    }
    sent = std::move(rest);
    outcome = sent.origins.empty() ? error() : target_.commit(sent.writes).error();
  }
  if (outcome) return outcome;
  for (const auto& each : sent.origins) stored_ += each.size();
  return {};
}

}  // namespace tablecast::cli
