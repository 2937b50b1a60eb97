#include "import/bulk_writer.hpp"

#include "formats/terminal_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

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

}  // namespace

void bulk_writer::add(row_position where, result<entity> given) {
  if (filling_.memory == 0) filling_.start = where;
  filling_.memory += row_overhead;
  if (error reason = given ? enqueue(where, std::move(*given)) : given.error()) {
    filling_.memory += reason.message().size();
    filling_.rejections.push_back({where, std::move(reason)});
  }
  if (filling_.memory >= window_memory_max) advance();
}

void bulk_writer::finish() {
  advance();
  settle_window();
}

error bulk_writer::enqueue(row_position where, entity given) {
  // Checking here keeps a bad row from failing the transaction of 99 good ones.
  const auto size = size_of(given);
  if (!size) return size.error();
  const auto [slot, is_new] =
      filling_.rows.try_emplace({std::move(given.partition_key), std::move(given.row_key)});
  if (!is_new) return duplicate(slot->first);
  filling_.memory += *size + (property_overhead * given.properties.size());
  slot->second = {where, std::move(given.properties), *size};
  return {};
}

void bulk_writer::advance() {
  settle_window();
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
           group.positions.size() < limits::transaction_operations_max &&
           group.size + next->second.size <= limits::transaction_bytes_max) {
      auto& [key, waiting] = *next++;
      group.inserts.insert({key.partition_key, key.row_key, std::move(waiting.properties)});
      group.positions.push_back(waiting.where);
      group.size += waiting.size;
    }
    pending<etag> reply = target.commit(group.inserts);
    sent_.in_flight.emplace_back(std::move(group), std::move(reply));
  }
  sent_.rows.clear();
}

void bulk_writer::settle_window() {
  error failure;
  for (auto& [group, reply] : sent_.in_flight) {
    failure = settle(std::move(group), reply.wait().error());
    if (failure) break;
  }
  std::ranges::sort(sent_.rejections, {}, [](const rejection& each) { return each.where.number; });
  for (const rejection& each : sent_.rejections) on_rejection_(each);
  rejected_ += sent_.rejections.size();
  if (failure) {
    throw std::runtime_error(
        fmt::format("{}; the import stopped, and rows from row {} (line {}) on may be missing",
                    failure.message(), sent_.start.number, sent_.start.line));
  }
  sent_ = {};
}

// A refusal names only the first row that exists. One read finds them all, so that importing a
// file again does not cost a transaction for each row.
error bulk_writer::settle(batch sent, error outcome) {
  while (outcome == errc::already_exists) {
    std::vector<entity_key> keys;
    keys.reserve(sent.positions.size());
    for (const auto& each : sent.inserts.operations()) {
      keys.push_back({each.target.partition_key, each.target.row_key});
    }
    const auto existing = target_.get_many(keys);
    if (!existing) return existing.error();

    batch rest;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if ((*existing)[i]) {
        sent_.rejections.push_back({sent.positions[i], duplicate(keys[i])});
      } else {
        rest.inserts.insert(sent.inserts.operations()[i].target);
        rest.positions.push_back(sent.positions[i]);
      }
    }
    sent = std::move(rest);
    outcome = sent.positions.empty() ? error() : target_.commit(sent.inserts).error();
  }
  if (!outcome) stored_ += sent.positions.size();
  return outcome;
}

}  // namespace tablecast::cli
