#include "model/history.hpp"

#include "model/patches.hpp"
#include "model/sort_order.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

bool applies_steps(write_kind kind) {
  return kind == write_kind::update || kind == write_kind::insert_or_update;
}

bool only_checks(write_kind kind) {
  return kind == write_kind::check || kind == write_kind::check_absent;
}

/// What the operation demands of the entity's existence and ETag.
errc check_presence(const transaction::operation& write, const std::optional<entity>& current) {
  switch (write.kind) {
    case write_kind::insert_or_replace:
    case write_kind::insert_or_merge:
    case write_kind::insert_or_update: return errc::ok;
    case write_kind::insert:
    case write_kind::check_absent: return current ? errc::already_exists : errc::ok;
    default: break;
  }
  if (!current) return errc::not_found;
  const etag expected = write.target.etag;
  return expected.is_any() || expected == current->etag ? errc::ok : errc::etag_mismatch;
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
    default: break;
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
  if (roll < 200) {
    open_query query = random_query();
    return void(read_page(query, /*as_loop=*/true));
  }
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

history::planned_write history::random_operation(entity_key key) {
  const std::vector<etag>& versions = versions_[key];
  // Patches have the most to go wrong, so they come twice as often as the other kinds.
  const std::size_t roll = below(random_, 12);
  const auto kind = static_cast<write_kind>(roll < 10 ? roll : roll - 4);
  planned_write write{{kind, {std::move(key.partition_key), std::move(key.row_key)}}};
  transaction::operation& sent = write.sent;
  if (kind <= write_kind::erase) sent.target.properties = random_properties(random_);
  if (applies_steps(kind)) sent.steps = random_steps(random_);
  if (!versions.empty() && !one_in(random_, 3)) {
    sent.target.etag = one_in(random_, 3) ? pick(random_, versions) : versions.back();
  }
  if (one_in(random_, 4)) {
    write.only_if = random_property_condition(
        random_, versions.empty() ? datetime() : versions.back().timestamp());
    if (one_in(random_, 4))
      write.only_if = both(*write.only_if, compare("RowKey", comparison::ge, awkward_key(random_)));
    sent.condition = write.only_if->where;
  }
  return write;
}

std::vector<history::planned_write> history::random_transaction(const std::string& partition) {
  std::vector<planned_write> writes;
  std::set<std::string> used;
  for (std::size_t left = 1 + below(random_, 6); left > 0; --left) {
    const std::string row = awkward_key(random_);
    if (!used.insert(row).second) continue;
    auto write = random_operation({partition, row});
    // Left to chance, few long transactions would succeed.
    while (expected_outcome(write) != errc::ok && !one_in(random_, 5)) {
      write = random_operation({partition, row});
    }
    writes.push_back(std::move(write));
  }
  return writes;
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
  if (one_in(random_, 2)) query.options.order_by = random_order(random_);
  ++tally_.plans[table_.explain(query.asked.where)->access];
  return query;
}

void history::write_one() {
  planned_write write = random_operation(random_key());
  transaction::operation& sent = write.sent;
  doing_ = fmt::format("write {} of {}", static_cast<int>(sent.kind), show(sent.target));
  if (applies_steps(sent.kind)) {
    sent.target.etag = etag::any();  // `update` takes none.
  } else if (only_checks(sent.kind) || sent.condition) {
    return settle({write}, true, start_commit({write}).wait());
  }
  settle({write}, false, send_alone(write));
}

// One thread's writes to a partition take effect in order, so each must see those still in flight.
void history::write_many_in_flight() {
  const std::string partition = setup_.partition_key(random_);
  doing_ = fmt::format("transactions in partition '{}'", partition);
  std::vector<std::pair<std::vector<planned_write>, pending<receipt>>> in_flight;
  for (std::size_t left = 1 + below(random_, 3); left > 0; --left) {
    const std::vector<planned_write> writes = random_transaction(partition);
    in_flight.emplace_back(writes, start_commit(writes));
  }
  for (auto& [writes, started] : in_flight) settle(writes, true, started.wait());
}

result<history::receipt> history::send_alone(const planned_write& write) const {
  const transaction::operation& sent = write.sent;
  if (!applies_steps(sent.kind)) {
    const result<etag> version = send(table_, sent);
    if (!version) return version.error();
    return receipt{*version};
  }
  patch changes;
  for (const patch::step& each : sent.steps) changes.add(each);
  if (sent.condition) changes.only_if(*sent.condition);
  if (sent.kind == write_kind::insert_or_update) changes.create_if_absent();
  const result<entity> written =
      table_.update(sent.target.partition_key, sent.target.row_key, changes);
  if (!written) return written.error();
  return receipt{written->etag, std::vector{std::optional(*written)}};
}

pending<history::receipt> history::start_commit(const std::vector<planned_write>& writes) {
  transaction group;
  for (const planned_write& each : writes) group.add(each.sent);
  if (one_in(random_, 2)) {
    return table_.async().commit(group).transform<receipt>(
        [](etag version) { return receipt{version}; });
  }
  return table_.async().commit<entity>(group).transform<receipt>(
      [group](std::vector<std::optional<entity>> left) {
        require(left.size() == group.operations().size(), "there is an answer for each operation");
        etag version;
        for (std::size_t i = 0; i < left.size(); ++i) {
          if (left[i] && !only_checks(group.operations()[i].kind)) version = left[i]->etag;
        }
        return receipt{version, std::move(left)};
      });
}

errc history::expected_outcome(const planned_write& write) const {
  const entity& target = write.sent.target;
  const std::optional<entity> current = expected_row(key_of(target));
  if (const errc refusal = check_presence(write.sent, current); refusal != errc::ok) return refusal;
  entity row = current.value_or(entity(target.partition_key, target.row_key));
  if (write.only_if && !write.only_if->holds(row)) return errc::condition_failed;
  return play_steps(write.sent.steps, row);
}

void history::settle(const std::vector<planned_write>& writes, bool is_transaction,
                     const result<receipt>& outcome) {
  const error& failure = outcome.error();
  ++tally_.writes[failure.code()];
  for (std::size_t i = 0; i < writes.size(); ++i) {
    const errc expected = expected_outcome(writes[i]);
    if (expected == errc::ok) continue;
    const auto blamed = is_transaction ? std::optional(i) : std::nullopt;
    require(failure == expected && failure.operation() == blamed,
            fmt::format("got {}, not {} at {}", to_string(failure), to_string(expected), i));
    if (i > 0) ++tally_.transactions_undone;
    return;
  }
  for (std::size_t i = 0; i < writes.size(); ++i) {
    apply(writes[i], outcome->version);
    if (!outcome->entities) continue;
    require_same(outcome->entities->at(i), expected_row(key_of(writes[i].sent.target)));
    ++tally_.entities_returned;
  }
}

void history::apply(const planned_write& write, etag version) {
  const auto& [kind, target, steps, where] = write.sent;
  ++tally_.kinds_applied[kind];
  if (where) ++tally_.conditions_met[kind];
  for (const patch::step& each : steps) ++tally_.steps_applied[each.does];

  const entity_key key = key_of(target);
  if (kind == write_kind::erase) rows_.erase(key);
  if (kind == write_kind::erase || only_checks(kind)) return;
  std::vector<etag>& versions = versions_[key];
  require(versions.empty() || versions.back().timestamp() < version.timestamp(),
          "an entity's Timestamp rises with every write");
  versions.push_back(version);

  entity& row = rows_.try_emplace(key, key.partition_key, key.row_key).first->second;
  if (kind == write_kind::replace || kind == write_kind::insert_or_replace) row.properties.clear();
  for (const auto& [name, given] : target.properties) {
    if (!given.is_null()) row[name] = given;
  }
  play_steps(steps, row);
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
  if (!read_page(*query, /*as_loop=*/one_in(random_, 6))) query.reset();
}

void history::read_to_end(open_query query) {
  std::set<std::string> tokens;
  while (read_page(query)) {
    require(tokens.insert(query.options.continuation).second, "every page makes progress");
  }
}

std::vector<entity> history::rows_after_last(const open_query& query) const {
  const sort_order comes_before(query.options);
  std::vector<entity> rest;
  for (const auto& [key, row] : rows_) {
    if (query.last && !comes_before(*query.last, row)) continue;
    if (query.asked.holds(row)) rest.push_back(row);
  }
  std::ranges::sort(rest, std::cref(comes_before));
  return rest;
}

bool history::read_page(open_query& query, bool as_loop) {
  const query_options& options = query.options;
  const filter& where = query.asked.where;
  doing_ = fmt::format("a {} of {}, by [{}], descending: {}, after {} entities, of {}",
                       as_loop ? "loop in pages" : "page", options.page_size,
                       fmt::join(options.order_by, ", "), options.descending, query.returned,
                       to_string(where));
  const page<entity> found = as_loop
                                 ? page<entity>{table_.query(where, options).collect().value(), ""}
                                 : table_.query_page(where, options).value();
  require(as_loop || found.entities.size() <= options.page_size, "a page keeps to its size");
  check_page(query, found);

  tally_.loops += as_loop ? 1 : 0;
  tally_.rows_by_order_columns[options.order_by.size()] += found.entities.size();
  for (const std::string& each : query.asked.shorthands)
    tally_.shorthands[each] += found.entities.size();
  return !found.continuation.empty();
}

void history::check_page(open_query& query, const page<entity>& found) {
  query_options& options = query.options;
  const sort_order comes_before(options);
  const std::vector<entity> rest = rows_after_last(query);

  const bool is_first_page = options.continuation.empty();
  auto next = std::ranges::find_if(rest, [&](const entity& row) {
    const bool is_owed = query.owed && !comes_before(row, *query.owed);
    const bool came_first = !found.entities.empty() && key_of(row) == key_of(found.entities[0]);
    return is_first_page || is_owed || came_first;
  });
  for (const entity& row : found.entities) {
    if (next == rest.end()) require_same(row, std::nullopt);
    require_same(row, projected(*next, options.select));
    query.last = *next++;
    ++query.returned;
  }
  query.owed = next == rest.end() ? std::nullopt : std::optional(*next);
  options.continuation = found.continuation;

  require(!options.top || query.returned <= *options.top, "a query keeps to its top");
  if (query.returned == options.top) {
    require(found.continuation.empty(), "a query ends at its top");
  } else if (found.continuation.empty() && next != rest.end()) {
    require_same(std::nullopt, *next);
  }
}

}  // namespace tablecast::testing
