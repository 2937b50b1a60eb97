#include "index_choice.hpp"

#include "filter_node.hpp"
#include "planner.hpp"

#include <fmt/format.h>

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
          covers(shape, request, table.record().expiry)};
}

/// Empty if nothing speaks against the index.
std::string objection_to(const index_choice& candidate, access_kind without_index) {
  const live_index& index = *candidate.index;
  if (!candidate.plan.obstacle.empty()) return candidate.plan.obstacle;
  if (!candidate.plan.difference.empty()) return candidate.plan.difference;
  if (without_index < access_kind::partition) return "the filter's keys are selective enough";
  if (index.state() != index_state::ready) return fmt::format("it is {}", to_string(index.state()));
  if (index.problem()) return "its writes are failing";
  if (index.lags_far()) return "it lags too far";
  return "";
}

auto merit_of(const index_choice& candidate) {
  const index_options& definition = candidate.index->record().definition;
  return std::tuple(definition.on.size(), definition.local, candidate.is_covering);
}

std::string reason_to_use(const index_choice& chosen, std::string_view why) {
  return fmt::format("{} is used, as {}; {}", chosen.index->record().name, why,
                     chosen.is_covering ? "it has all that the query needs"
                                        : "the entities are read from the table");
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
  access_kind without_index = access_kind::nothing;
  for (const seek& each : seeks) without_index = std::max(without_index, access_of(each));

  std::vector<std::string> reasons;
  const auto reject = [&](const index_choice& candidate, std::string_view why) {
    reasons.push_back(fmt::format("{} is not used, as {}", candidate.index->record().name, why));
  };
  index_choice best;
  for (const auto& index : table.record().live_indexes) {
    if (index->record().is_view || index->record().is_dropped || seeks.empty()) continue;
    index_choice candidate = consider(index, table, request, seeks);
    if (const std::string objection = objection_to(candidate, without_index); !objection.empty()) {
      reject(candidate, objection);
      continue;
    }
    if (!best.index || merit_of(candidate) > merit_of(best)) std::swap(best, candidate);
    if (candidate.index) reject(candidate, "another is at least as good");
  }
  if (best.index)
    reasons.insert(reasons.begin(), reason_to_use(best, "the filter gives its whole key"));
  best.reasons = std::move(reasons);
  return best;
}

}  // namespace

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
