#include "model/followers.hpp"

#include "model/sort_order.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tablecast::testing {
namespace {

bool is_array(const std::string& part) { return part.ends_with("[]"); }
std::string name_in(const std::string& part) { return part.substr(0, part.find('[')); }

std::vector<value> values_for(const entity& row, const std::string& part) {
  const value found = property_of(row, name_in(part));
  if (is_array(part)) return elements_in(found);
  return found.is_null() ? std::vector<value>() : std::vector{found};
}

/// Each key that the entity has in an index, or each group that it is in.
std::vector<std::vector<rank>> keys_of(const entity& row, const std::vector<std::string>& parts) {
  std::vector<std::vector<rank>> keys(1);
  for (const std::string& part : parts) {
    std::vector<std::vector<rank>> longer;
    for (const value& each : values_for(row, part)) {
      for (const auto& key : keys) longer.emplace_back(key).push_back(rank_of(each));
    }
    keys = std::move(longer);
  }
  return keys;
}

std::vector<entity> scan(const table& rows) { return rows.query().collect().value(); }

std::vector<entity> projected_rows(std::vector<entity> rows, const query_options& options) {
  if (options.descending) std::ranges::reverse(rows);
  for (entity& row : rows) {
    std::erase_if(row.properties, [&](const auto& each) {
      return !options.select.empty() && std::ranges::count(options.select, each.first) == 0;
    });
  }
  return rows;
}

std::vector<entity> read_by_tokens(const table& rows, const filter& where, query_options options) {
  std::vector<entity> all;
  do {
    const page<entity> found = rows.query_page(where, options).value();
    all.insert(all.end(), found.entities.begin(), found.entities.end());
    options.continuation = found.continuation;
  } while (!options.continuation.empty());
  return all;
}

/// A view keeps only the start of a long text. Those that are generated are ASCII.
value cut_short(const value& whole) {
  const auto* text = whole.get_if<std::string>();
  return text != nullptr ? value(text->substr(0, 1024)) : whole;
}

struct recount {
  std::uint64_t members = 0;
  std::uint64_t numbers = 0;
  long double sum = 0;
  std::map<std::string, std::set<rank>> values;

  void add(const entity& row, const std::string& summed) {
    const auto number = number_in(row[summed]);
    ++members;
    numbers += number ? 1 : 0;
    sum += number.value_or(0);
    for (const auto& [name, held] : row.properties) values[name].insert(rank_of(cut_short(held)));
  }

  void check_extremes(const property_map& shown, const std::vector<std::string>& names,
                      bool is_min) const {
    std::map<std::string, rank> expected;
    for (const auto& [name, all] : values) {
      if (std::ranges::count(names, name) > 0)
        expected[name] = is_min ? *all.begin() : *all.rbegin();
    }
    std::map<std::string, rank> found;
    for (const auto& [name, held] : shown) found[name] = rank_of(held);
    require(found == expected, "a view has the minimums and maximums of a recount");
  }
};

}  // namespace

void follower_model::step(const store& tables, random_engine& random) {
  const table rows = tables.open_table(scenario_table).value();
  const std::string name = "f" + std::to_string(below(random, 5));
  const std::size_t roll = below(random, 24);
  if (roll == 0 || !followers_.contains(name)) return redefine(rows, name, random);
  if (roll == 1) return require(rows.verify_index(name)->faults == 0, name + " matches its table");
  if (roll < 6) return reshape(tables.admin(), name, random);
  if (roll < 9) return check_feed(rows, random);
  followers_[name].is_view ? check_view(rows, name, random) : check_index(rows, name, random);
}

follower_model::follower follower_model::random_follower(random_engine& random) const {
  follower made{{}, {filter(), [](const entity& /*row*/) { return true; }}, one_in(random, 3)};
  index_options& definition = made.definition;
  const std::string first = random_property_name(random);
  if (!made.is_view || !one_in(random, 5))
    definition.on = {one_in(random, 4) ? first + "[]" : first};
  const std::string second = one_in(random, 3) ? "RowKey" : random_property_name(random);
  if (second != first && one_in(random, 3)) definition.on.push_back(second);
  if (made.is_view || one_in(random, 3)) definition.include = {random_property_name(random)};
  definition.include_all = definition.include.empty() && one_in(random, 2);
  if (one_in(random, 4)) made.members = random_condition(random, setup_.partition_key, {});
  definition.where = made.members.where;
  definition.local = !made.is_view && one_in(random, 4);
  definition.per_tenant = !definition.local && one_in(random, 4);
  definition.may_leave_reserved_pools = true;
  if (made.is_view && !one_in(random, 4)) made.min = {random_property_name(random)};
  if (made.is_view && !one_in(random, 4)) made.max = {random_property_name(random)};
  return made;
}

void follower_model::redefine(const table& rows, const std::string& name, random_engine& random) {
  const bool exists = followers_.contains(name);
  if (exists && one_in(random, 3)) return rows.rebuild_index(name).value();
  const follower made = random_follower(random);
  const bool replaces = exists && followers_[name].is_view == made.is_view && !one_in(random, 4);
  followers_[name] = made;
  const index_options& given = made.definition;
  const view_options view{given.on, given.include, given.where, given.per_tenant,
                          true,     made.min,      made.max};
  if (replaces) {
    ++tally_.replacements;
    return (made.is_view ? rows.replace_view(name, view) : rows.replace_index(name, given)).value();
  }
  if (exists) rows.drop_index(name).value();
  (made.is_view ? rows.ensure_view(name, view) : rows.ensure_index(name, given)).value();
}

void follower_model::reshape(const admin& layout, const std::string& name,
                             random_engine& random) const {
  if (followers_.at(name).definition.local) return;
  static constexpr std::array cuts = {"42", "4e", "4ec0", "53", "5361", "536100014b61", "58", "61"};
  const std::string table = fmt::format("{}.{}", scenario_table, name);
  const std::string start = pick(random, layout.ranges(table).value()).start;
  const std::string pool = pick(random, layout.status()->pools).name;
  const std::size_t roll = below(random, 4);
  result<void> outcome;
  if (roll == 0) outcome = layout.merge(table, start);
  if (roll == 1) outcome = layout.move(table, start, pool);
  if (roll > 1) outcome = layout.split(table, pick(random, cuts));
  constexpr std::array refusals = {errc::not_found, errc::already_exists, errc::in_use,
                                   errc::invalid_argument};
  if (std::ranges::count(refusals, outcome.error().code()) == 0) outcome.value();
}

/// Mostly what the index is good for, and mostly met by `sample`.
condition follower_model::condition_for(const follower& index, const entity& sample,
                                        random_engine& random) const {
  condition asked = index.members;
  if (index.definition.local || index.definition.per_tenant) {
    asked = both(asked, compare("PartitionKey", comparison::eq, sample.partition_key));
  }
  for (const std::string& part : index.definition.on) {
    const std::vector<value> held = values_for(sample, part);
    const auto on_part = [&](comparison op) {
      value operand = held.empty() || one_in(random, 5) ? random_value(random) : pick(random, held);
      if (part == "RowKey") operand = to_string(operand);
      return is_array(part) ? any_element(name_in(part), op, operand) : compare(part, op, operand);
    };
    const auto any_operator = [&] { return static_cast<comparison>(below(random, 6)); };
    const std::size_t roll = below(random, 8);
    if (roll == 0) continue;
    condition next = on_part(roll < 4 ? any_operator() : comparison::eq);
    if (roll == 1) next = both(next, on_part(any_operator()));
    if (roll == 4) next = either(next, on_part(comparison::eq));
    asked = both(asked, next);
  }
  return one_in(random, 4) ? both(asked, random_condition(random, setup_.partition_key, {}))
                           : asked;
}

void follower_model::check_index(const table& rows, const std::string& name,
                                 random_engine& random) {
  std::vector<entity> expected = scan(rows);
  if (expected.empty()) return;
  const follower& index = followers_.at(name);
  const std::vector<std::string>& parts = index.definition.on;
  entity sample = pick(random, expected);
  for (int tries = 0; tries < 9 && keys_of(sample, parts).empty(); ++tries)
    sample = pick(random, expected);
  const condition asked = condition_for(index, sample, random);
  std::erase_if(expected, [&](const entity& row) { return !asked.holds(row); });

  query_options options{.descending = one_in(random, 2), .page_size = 1 + below(random, 12)};
  if (one_in(random, 2)) options.select = index.definition.include;
  const auto require_answer = [&](bool holds) {
    require(holds, fmt::format("{} on {} answers {}, named: {}", name, fmt::join(parts, ","),
                               to_string(asked.where), !options.index.empty()));
  };
  require_answer(rows.query(asked.where, options).collect().value() ==
                 projected_rows(expected, options));
  require_answer(read_by_tokens(rows, asked.where, options) == projected_rows(expected, options));
  require_answer(rows.count(asked.where).value() == expected.size());
  if (const query_plan plan = rows.explain(asked.where, options).value(); !plan.index.empty()) {
    tally_.planned_rows += expected.size();
    if (plan.reasons.at(0).find("in the range") != std::string::npos)
      tally_.range_rows += expected.size();
  }
  check_order(rows, index, asked, expected, random);

  options.index = name;
  std::erase_if(expected, [&](const entity& row) { return keys_of(row, parts).empty(); });
  std::ranges::sort(expected, {}, [&](const entity& row) {
    return std::tuple(keys_of(row, parts)[0], row.partition_key, row.row_key);
  });
  expected = projected_rows(std::move(expected), options);
  const std::vector<entity> found = rows.query(asked.where, options).collect().value();
  // Which of its elements places an entity depends on the plan.
  require_answer(std::ranges::any_of(parts, is_array) ? std::ranges::is_permutation(found, expected)
                                                      : found == expected);
  tally_.named_rows += found.size();
}

/// Orders by the end of the index's key, mostly in one direction.
void follower_model::check_order(const table& rows, const follower& index, const condition& asked,
                                 std::vector<entity> matches, random_engine& random) {
  const std::vector<std::string>& parts = index.definition.on;
  query_options options{.descending = one_in(random, 2), .page_size = 1 + below(random, 12)};
  bool descends = one_in(random, 2);
  for (std::size_t i = below(random, parts.size()); i < parts.size(); ++i) {
    options.order_by.push_back(name_in(parts[i]) + (descends ? " desc" : ""));
    descends = descends != one_in(random, 4);
  }
  if (one_in(random, 2)) options.select = index.definition.include;
  if (one_in(random, 3)) options.top = below(random, matches.size() + 2);

  std::ranges::sort(matches, sort_order(options));
  matches.resize(std::min<std::size_t>(matches.size(), options.top.value_or(matches.size())));
  matches = projected_rows(std::move(matches), {.select = options.select});
  const query_plan plan = rows.explain(asked.where, options).value();
  const std::string rule =
      fmt::format("order_by {} ({}) answers {}", fmt::join(options.order_by, ","), plan.order,
                  to_string(asked.where));
  require(rows.query(asked.where, options).collect().value() == matches, rule + " in a loop");
  require(read_by_tokens(rows, asked.where, options) == matches, rule + " in pages");
  if (plan.order.starts_with("that of the index")) tally_.ordered_rows += matches.size();
}

void follower_model::check_view(const table& rows, const std::string& name, random_engine& random) {
  const follower& view = followers_.at(name);
  const std::string& summed = view.definition.include.at(0);
  std::map<std::pair<std::string, std::vector<rank>>, recount> expected;
  for (const entity& row : scan(rows)) {
    if (!view.members.holds(row)) continue;
    std::string tenant;
    if (view.definition.per_tenant)
      tenant = setup_.layout.shard_key.shard_key_of(row.partition_key);
    for (const auto& key : keys_of(row, view.definition.on))
      expected[{tenant, key}].add(row, summed);
  }
  auto next = expected.begin();
  for (const view_row& row : rows.view(name, {.page_size = 1 + below(random, 9)})) {
    std::vector<rank> key;
    std::ranges::transform(row.group, std::back_inserter(key), rank_of);
    require(next != expected.end() && next->first == std::pair(row.tenant, key),
            "a view has the groups of a recount, in order");
    const recount& group = next++->second;
    const total& shown = row.totals.at(summed);
    require(row.count == group.members && shown.count == group.numbers &&
                std::abs(shown.sum - group.sum) <= std::abs(group.sum) * 1e-15L,
            "a view has the totals of a recount");
    group.check_extremes(row.min, view.min, /*is_min=*/true);
    group.check_extremes(row.max, view.max, /*is_min=*/false);
    tally_.extremes += row.min.size() + row.max.size();
    ++tally_.groups;
  }
  require(next == expected.end(), "a view lacks no group");
}

void follower_model::check_feed(const table& rows, random_engine& random) {
  if (!feed_token_) {
    rows.enable_feed().value();
    feed_token_ = "";
    for (const entity& row : scan(rows))
      replica_.emplace(entity_key{row.partition_key, row.row_key}, row);
  }
  for (bool has_more = true; has_more;) {
    const change_page page =
        rows.read_changes({.token = *feed_token_, .page_size = 1 + below(random, 9)}).value();
    for (const change_group& group : page.groups) {
      for (const auto& [before, after] : group.changes) {
        const entity_key key{group.partition_key, (before ? before : after).value().row_key};
        const auto held = replica_.extract(key);
        require((held ? std::optional(held.mapped()) : std::nullopt) == before,
                "each change starts where the last one of its entity ended");
        if (after) replica_.emplace(key, *after);
        ++tally_.changes;
      }
    }
    feed_token_ = page.token;
    has_more = !page.groups.empty();
  }
  require(
      std::ranges::equal(replica_, scan(rows), {}, [](const auto& each) { return each.second; }),
      "replaying the feed rebuilds the table");
}

}  // namespace tablecast::testing
