#include "model/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

namespace tablecast::testing {
namespace {

entity_key key_of(const entity& row) { return {row.partition_key, row.row_key}; }

std::string show(const std::optional<entity>& row) {
  if (!row) return "nothing";
  std::ostringstream text;
  text << *row << ' ' << row->etag;
  return text.str();
}

void require_same(const std::optional<entity>& found, const std::optional<entity>& expected) {
  if (found != expected) require(false, fmt::format("got {}, not {}", show(found), show(expected)));
}

bool comes_before(const entity_key& a, const entity_key& b, const query_options& options) {
  return options.descending ? b < a : a < b;
}

entity projected(entity row, const std::vector<std::string>& select) {
  std::erase_if(row.properties, [&](const auto& property) {
    return !select.empty() && std::ranges::count(select, property.first) == 0;
  });
  return row;
}

result<etag> send(const table& rows, const transaction::operation& write) {
  switch (write.kind) {
    case write_kind::insert: return rows.insert(write.target);
    case write_kind::replace: return rows.replace(write.target);
    case write_kind::merge: return rows.merge(write.target);
    case write_kind::insert_or_replace: return rows.insert_or_replace(write.target);
    case write_kind::insert_or_merge: return rows.insert_or_merge(write.target);
    case write_kind::erase: break;
  }
  if (const auto erased = rows.erase(write.target); !erased) return erased.error();
  return etag::any();
}

}  // namespace

history::history(const std::filesystem::path& directory, scenario setup, std::uint64_t seed)
    : directory_(directory),
      setup_(std::move(setup)),
      seeds_(seed),
      random_(seed),
      store_(opener_.open(directory, setup_.settings)),
      table_(store_.create_table(scenario_table, setup_.layout).value()) {}

history::tally history::run(std::size_t steps) {
  std::size_t done = 0;
  try {
    for (; done < steps; ++done) {
      random_.seed(seeds_());
      step();
      doing_ = "the disturbance";
      if (setup_.disturb) setup_.disturb(store_, random_);
    }
    reopen();
    read_to_end({{filter(), [](const entity& /*row*/) { return true; }}, {}});
  } catch (const std::exception& failure) {
    throw std::runtime_error(fmt::format("step {}: {}; in {}", done, failure.what(), doing_));
  }
  return tally_;
}

void history::step() {
  const std::size_t roll = below(random_, 300);
  if (roll < 90) return write_one();
  if (roll < 130) return write_many_in_flight();
  if (roll < 150) return get_one();
  if (roll < 160) return get_several();
  if (roll < 190) return count();
  if (roll < 230) return read_to_end(random_query());
  if (roll < 299) return resume_a_query();
  reopen();
}

void history::reopen() {
  doing_ = "a reopening";
  store_.close();
  store_ = opener_.open(directory_, setup_.settings);
  table_ = store_.open_table(scenario_table).value();
  ++tally_.reopenings;
}

entity_key history::random_key() { return {setup_.partition_key(random_), awkward_key(random_)}; }

transaction::operation history::random_operation(entity_key key) {
  const std::vector<etag>& versions = versions_[key];
  entity target(std::move(key.partition_key), std::move(key.row_key), random_properties(random_));
  if (!versions.empty() && !one_in(random_, 3)) {
    target.etag = one_in(random_, 3) ? pick(random_, versions) : versions.back();
  }
  return {static_cast<write_kind>(below(random_, 6)), std::move(target)};
}

transaction history::random_transaction(const std::string& partition) {
  transaction group;
  std::set<std::string> used;
  for (std::size_t left = 1 + below(random_, 6); left > 0; --left) {
    const std::string row = awkward_key(random_);
    if (!used.insert(row).second) continue;
    auto write = random_operation({partition, row});
    // Left to chance, few long transactions would succeed.
    while (expected_outcome(write) != errc::ok && !one_in(random_, 5)) {
      write = random_operation({partition, row});
    }
    group.add(write.kind, std::move(write.target));
  }
  return group;
}

condition history::random_filter() {
  const std::optional<entity> some_row = expected_row(random_key());
  return random_condition(random_, setup_.partition_key,
                          some_row ? some_row->timestamp() : datetime());
}

history::open_query history::random_query() {
  static constexpr std::array<std::size_t, 6> page_sizes = {1, 2, 3, 7, 20, 1000};
  open_query query{random_filter(), {}};
  query.options.descending = one_in(random_, 2);
  query.options.page_size = pick(random_, page_sizes);
  if (one_in(random_, 4)) query.options.top = below(random_, 20);
  while (one_in(random_, 3)) query.options.select.push_back(random_property_name(random_));
  ++tally_.plans[table_.explain(query.asked.where)->access];
  return query;
}

void history::write_one() {
  const auto write = random_operation(random_key());
  doing_ = fmt::format("write {} of {}", static_cast<int>(write.kind), show(write.target));
  settle(transaction().add(write.kind, write.target), false, send(table_, write));
}

// One thread's writes to a partition take effect in order, so each must see those still in flight.
void history::write_many_in_flight() {
  const std::string partition = setup_.partition_key(random_);
  doing_ = fmt::format("transactions in partition '{}'", partition);
  std::vector<std::pair<transaction, pending<etag>>> in_flight;
  for (std::size_t left = 1 + below(random_, 3); left > 0; --left) {
    const transaction group = random_transaction(partition);
    in_flight.emplace_back(group, table_.async().commit(group));
  }
  for (auto& [group, started] : in_flight) settle(group, true, started.wait());
}

errc history::expected_outcome(const transaction::operation& write) const {
  const auto& [kind, target] = write;
  const std::optional<entity> current = expected_row(key_of(target));
  if (kind == write_kind::insert_or_replace || kind == write_kind::insert_or_merge) return errc::ok;
  if (kind == write_kind::insert) return current ? errc::already_exists : errc::ok;
  if (!current) return errc::not_found;
  return target.etag.is_any() || target.etag == current->etag ? errc::ok : errc::etag_mismatch;
}

void history::settle(const transaction& group, bool is_transaction, const result<etag>& outcome) {
  const error& failure = outcome.error();
  ++tally_.writes[failure.code()];
  const auto& writes = group.operations();
  for (std::size_t i = 0; i < writes.size(); ++i) {
    const errc expected = expected_outcome(writes[i]);
    if (expected == errc::ok) continue;
    const auto blamed = is_transaction ? std::optional(i) : std::nullopt;
    require(failure == expected && failure.operation() == blamed,
            fmt::format("got {}, not {} at {}", to_string(failure), to_string(expected), i));
    if (i > 0) ++tally_.transactions_undone;
    return;
  }
  for (const auto& write : writes) apply(write, outcome.value());
}

void history::apply(const transaction::operation& write, etag version) {
  const auto& [kind, target] = write;
  const entity_key key = key_of(target);
  if (kind == write_kind::erase) {
    rows_.erase(key);
    return;
  }
  std::vector<etag>& versions = versions_[key];
  require(versions.empty() || versions.back().timestamp() < version.timestamp(),
          "an entity's Timestamp rises with every write");
  versions.push_back(version);

  entity& row = rows_.try_emplace(key, key.partition_key, key.row_key).first->second;
  if (kind != write_kind::merge && kind != write_kind::insert_or_merge) row.properties.clear();
  for (const auto& [name, given] : target.properties) {
    if (!given.is_null()) row[name] = given;
  }
  row.etag = version;
}

std::optional<entity> history::expected_row(const entity_key& key) const {
  const auto found = rows_.find(key);
  return found == rows_.end() ? std::nullopt : std::optional(found->second);
}

void history::get_one() {
  doing_ = "get";
  const entity_key key = random_key();
  const auto found = table_.get(key.partition_key, key.row_key);
  require_same(found.error() == errc::not_found ? std::nullopt : std::optional(found.value()),
               expected_row(key));
}

void history::get_several() {
  doing_ = "get_many";
  std::vector<entity_key> keys(below(random_, 30));
  std::ranges::generate(keys, [&] { return random_key(); });
  const auto found = table_.get_many(keys).value();
  require(found.size() == keys.size(), "there is an answer for each key");
  for (std::size_t i = 0; i < keys.size(); ++i) require_same(found[i], expected_row(keys[i]));
}

void history::count() {
  const open_query query{random_filter(), {}};
  doing_ = "the count of " + to_string(query.asked.where);
  const std::uint64_t found = table_.count(query.asked.where).value();
  const std::size_t expected = rows_after_last(query).size();
  require(found == expected, fmt::format("got {}, not {}", found, expected));
}

void history::resume_a_query() {
  std::optional<open_query>& query = open_queries_.at(below(random_, open_queries_.size()));
  if (query) {
    ++tally_.pages_resumed;
  } else {
    query = random_query();
  }
  if (!read_page(*query)) query.reset();
}

void history::read_to_end(open_query query) {
  std::set<std::string> tokens;
  while (read_page(query)) {
    require(tokens.insert(query.options.continuation).second, "every page makes progress");
  }
}

std::vector<entity> history::rows_after_last(const open_query& query) const {
  std::vector<entity> rest;
  for (const auto& [key, row] : rows_) {
    if (query.last && !comes_before(*query.last, key, query.options)) continue;
    if (query.asked.holds(row)) rest.push_back(row);
  }
  if (query.options.descending) std::ranges::reverse(rest);
  return rest;
}

bool history::read_page(open_query& query) {
  query_options& options = query.options;
  doing_ = fmt::format("a page of {}, descending: {}, after {} entities, of {}", options.page_size,
                       options.descending, query.returned, to_string(query.asked.where));
  const page<entity> found = table_.query_page(query.asked.where, options).value();
  const std::vector<entity> rest = rows_after_last(query);

  const bool is_first_page = options.continuation.empty();
  auto next = std::ranges::find_if(rest, [&](const entity& row) {
    const bool is_owed = query.owed && !comes_before(key_of(row), *query.owed, options);
    const bool came_first = !found.entities.empty() && key_of(row) == key_of(found.entities[0]);
    return is_first_page || is_owed || came_first;
  });
  for (const entity& row : found.entities) {
    if (next == rest.end()) require_same(row, std::nullopt);
    require_same(row, projected(*next++, options.select));
    query.last = key_of(row);
    ++query.returned;
  }
  query.owed = next == rest.end() ? std::nullopt : std::optional(key_of(*next));
  options.continuation = found.continuation;

  require(found.entities.size() <= options.page_size, "a page keeps to its size");
  require(!options.top || query.returned <= *options.top, "a query keeps to its top");
  if (query.returned == options.top) {
    require(found.continuation.empty(), "a query ends at its top");
  } else if (found.continuation.empty() && next != rest.end()) {
    require_same(std::nullopt, *next);
  }
  return !found.continuation.empty();
}

}  // namespace tablecast::testing
