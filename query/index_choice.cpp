#include "index_choice.hpp"

#include "filter_node.hpp"
#include "planner.hpp"

#include <fmt/format.h>

#include <ranges>

#include <algorithm>

namespace tablecast {
namespace {

bool covers(const index_shape& shape, const query_request& request, const expiry_policy& expiry) {
  const auto is_copied = [&](const std::string& name) { return shape.copies(name); };
  if (shape.definition().include_all) return true;
  return !request.options.select.empty() &&
         std::ranges::all_of(request.options.select, is_copied) &&
         std::ranges::all_of(properties_in(request.where), is_copied) &&
         shows_expiry(shape, expiry);
}

index_choice consider(const std::shared_ptr<live_index>& index, const table_reader& table,
                      const query_request& request, const std::vector<seek>& seeks) {
  const index_shape& shape = *index->shape();
  return {index, plan_index(shape, request.where, seeks, table.record()),
          covers(shape, request, table.record().expiry), seeks};
}

/// Why the index cannot stand in for the table, if it cannot. An entity may lack any part of the
/// key after the first `needed_parts`.
std::string objection_to(const index_choice& candidate, std::size_t needed_parts) {
  const live_index& index = *candidate.index;
  const index_plan& plan = candidate.plan;
  if (!plan.obstacle.empty()) return plan.obstacle;
  if (!plan.difference.empty()) return plan.difference;
  for (std::size_t i = 0; i < needed_parts; ++i) {
    if (!plan.may_lack[i]) continue;
    const std::string& part = index.record().definition.on[i];
    return i < plan.known_parts
               ? "the filter also matches entities that lack " + part + ", by its default"
               : "the filter also matches entities that lack " + part;
  }
  if (index.state() != index_state::ready) return fmt::format("it is {}", to_string(index.state()));
  if (index.problem()) return "its writes are failing";
  if (index.lags_far()) return "it lags too far";
  return "";
}

std::string objection_in_key_order(const index_choice& candidate, access_kind without_index) {
  std::string objection = objection_to(candidate, candidate.plan.may_lack.size());
  if (!objection.empty()) return objection;
  if (!candidate.plan.is_narrowed) return "the filter does not narrow its key";
  return without_index < access_kind::partition ? "the filter's keys are selective enough" : "";
}

/// Its key must be the order's properties, after parts for which the filter gives one value.
std::string objection_in_order(const index_choice& candidate, const ordering& order) {
  const index_options& definition = candidate.index->record().definition;
  const std::vector<ordering::column>& columns = order.columns();
  const std::size_t leading = definition.on.size() - std::min(definition.on.size(), columns.size());
  if (!std::ranges::equal(definition.on | std::views::drop(leading), columns, {}, {},
                          &ordering::column::path))
    return "its key does not end with the properties of the order";
  if (std::ranges::any_of(columns, &ordering::column::is_reversed))
    return "the order has two directions";
  // Its keys do not end with those of the entities, as a place in the order does.
  if (candidate.index->shape()->has_unique_rows()) return "it is unique";
  if (!candidate.plan.obstacle.empty()) return candidate.plan.obstacle;
  if (candidate.plan.prefixes.size() <= leading)
    return "the filter does not give one value for " +
           definition.on[candidate.plan.prefixes.size() - 1];
  return objection_to(candidate, leading);
}

access_kind dearest_access(const std::vector<seek>& seeks) {
  access_kind dearest = access_kind::nothing;
  for (const seek& each : seeks) dearest = std::max(dearest, access_of(each));
  return dearest;
}

std::vector<index_choice> consider_all(const table_reader& table, const query_request& request,
                                       const std::vector<seek>& seeks) {
  std::vector<index_choice> candidates;
  for (const auto& index : table.record().live_indexes) {
    if (index->record().is_view || index->record().is_dropped || seeks.empty()) continue;
    candidates.push_back(consider(index, table, request, seeks));
  }
  return candidates;
}

std::string reason_not_to_use(const index_choice& candidate, std::string_view why) {
  return fmt::format("{} is not used, as {}", candidate.index->record().name, why);
}

auto merit_of(const index_choice& candidate) {
  const index_options& definition = candidate.index->record().definition;
  return std::tuple(definition.on.size(), definition.local, candidate.is_covering);
}

index_choice choose_named(const table_reader& table, const query_request& request,
                          const std::vector<seek>& seeks) {
  const auto index = table.record().index(request.options.index);
  const auto refuse = [&](std::string_view problem) {
    return exception(errc::invalid_argument,
                     fmt::format("{} cannot serve this query: {}", index->record().name, problem));
  };
  if (index->record().is_view) throw refuse("it is a view");
  if (seeks.empty()) return {index};
  index_choice chosen = consider(index, table, request, seeks);
  if (!chosen.plan.obstacle.empty()) throw refuse(chosen.plan.obstacle);
  chosen.reasons = {reason_to_use(chosen, "the query names it")};
  return chosen;
}

index_choice choose_best(const table_reader& table, const query_request& request,
                         const std::vector<seek>& seeks) {
  const access_kind without_index = dearest_access(seeks);
  std::vector<std::string> reasons;
  std::vector<index_choice> ranges;
  index_choice best;
  for (index_choice& candidate : consider_all(table, request, seeks)) {
    if (const std::string why = objection_in_key_order(candidate, without_index); !why.empty()) {
      reasons.push_back(reason_not_to_use(candidate, why));
    } else if (!candidate.knows_whole_key()) {
      ranges.push_back(std::move(candidate));
    } else {
      if (!best.index || merit_of(candidate) > merit_of(best)) std::swap(best, candidate);
      if (candidate.index)
        reasons.push_back(reason_not_to_use(candidate, "another is at least as good"));
    }
  }
  if (best.index) {
    reasons.insert(reasons.begin(), reason_to_use(best, "the filter gives its whole key"));
    for (const index_choice& each : std::exchange(ranges, {}))
      reasons.push_back(reason_not_to_use(each, "another is at least as good"));
  }
  best.reasons = std::move(reasons);
  best.ranges = std::move(ranges);
  return best;
}

}  // namespace

std::string reason_to_use(const index_choice& chosen, std::string_view why) {
  return fmt::format("{} is used, as {}; {}", chosen.index->record().name, why,
                     chosen.is_covering ? "it has all that the query needs"
                                        : "the entities are read from the table");
}

order_choice choose_order_index(const table_reader& table, const query_request& request,
                                const ordering& order) {
  order_choice best;
  if (table.reads_copy()) return best;
  const std::vector<seek> seeks = plan_seeks(request.where);
  std::vector<std::string> reasons;
  bool has_selective_index = false;
  for (index_choice& candidate : consider_all(table, request, seeks)) {
    has_selective_index =
        has_selective_index || (candidate.knows_whole_key() &&
                                objection_in_key_order(candidate, access_kind::table_scan).empty());
    std::string why = objection_in_order(candidate, order);
    if (why.empty() && (!best.index || merit_of(candidate) > merit_of(best)))
      std::swap<index_choice>(best, candidate);
    if (why.empty()) why = "another is at least as good";
    if (candidate.index) reasons.push_back(reason_not_to_use(candidate, why));
  }
  best.reasons = std::move(reasons);
  if (!best.index) return best;

  best.reasons.insert(best.reasons.begin(), reason_to_use(best, "it has the order"));
  const index_options& definition = best.index->record().definition;
  const std::size_t leading = definition.on.size() - order.columns().size();
  best.prefix = best.plan.prefixes[leading];
  best.has_tail = std::ranges::count(best.plan.may_lack, true) > 0;
  // One that holds the whole table may have to pass over most of it to find the matches.
  const access_kind access = dearest_access(seeks);
  best.is_narrow = access >= access_kind::partition &&
                   (!best.prefix.empty() || definition.local ||
                    (access == access_kind::table_scan && !has_selective_index));
  return best;
}

bool shows_expiry(const index_shape& shape, const expiry_policy& expiry) {
  const auto is_shown = [&](const expiry_rule& rule) {
    return rule.property.empty() || shape.copies(rule.property);
  };
  return is_shown(expiry.rule) && (!expiry.previous || is_shown(expiry.previous->rule));
}

index_choice choose_index(const table_reader& table, const query_request& request) {
  const bool is_named = !request.options.index.empty();
  if (!is_named && (table.record().indexes.empty() || table.reads_copy())) return {};
  std::vector<seek> seeks = plan_seeks(request.where);
  index_choice chosen = (is_named ? choose_named : choose_best)(table, request, seeks);
  chosen.seeks = std::move(seeks);
  return chosen;
}

}  // namespace tablecast
