// The index's rows only name candidates. Each is checked against the query, from the row's copy or
// from the table, and counts only at the place where that puts it.

#include "index_page.hpp"

#include "continuation.hpp"
#include "rows/index_key.hpp"
#include "stored_rows.hpp"
#include "validation.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace tablecast {
namespace {

/// What reading an entity by its key costs, counted in entities scanned.
constexpr std::size_t lookup_work = 8;

/// The most entities that are read from the table at once, each of which may be large.
constexpr std::size_t lookup_batch_max = 32;

struct sort_order {
  bool descending;
  bool operator()(const sort_key& a, const sort_key& b) const { return descending ? b < a : a < b; }
};

class index_page_builder {
 public:
  /// `snapshot` is null for a page of the latest state.
  index_page_builder(const table_reader& table, const query_request& request,
                     const index_choice& chosen, const index_snapshot* snapshot)
      : table_(table),
        request_(request),
        options_(request.options),
        chosen_(chosen),
        shape_(*chosen.index->shape()),
        is_named_(!options_.index.empty()),
        select_(options_.select),
        position_(query_position::resume(options_.continuation, table.table(), options_.descending,
                                         is_named_ ? &shape_.index() : nullptr)),
        snapshot_(snapshot),
        expiry_(snapshot != nullptr ? snapshot->expiry : table.expiry_for_read(*chosen.index)),
        is_covering_(chosen.is_covering && shows_expiry(shape_, *expiry_.policy)),
        known_(snapshot != nullptr ? snapshot->known : std::make_shared<known_places>()) {
    std::ranges::sort(select_);
    if (!is_named_)
      window_ = {sort_key_of(chosen.seeks.front().low), sort_key_of(chosen.seeks.back().high)};
    if (options_.continuation.empty()) return;
    const sort_key boundary =
        is_named_ ? position_.boundary.partition_key : sort_key_of(position_.boundary);
    window_ = options_.descending ? key_interval{window_.low, std::min(window_.high, boundary)}
                                  : key_interval{std::max(window_.low, boundary), window_.high};
  }

  page<entity> build(const unapplied_log* unapplied) && {
    if (!chosen_.index->log() &&
        !(partition_ = table_.freeze_partition(chosen_.plan.partition_key)))
      return {};
    if (wanted() == 0) return {};
    read_index();
    if (unapplied != nullptr) lay_over(*unapplied);
    return take_page();
  }

 private:
  using candidates = std::map<sort_key, index_entry, sort_order>;

  std::size_t wanted() const { return position_.wanted(options_); }
  direction order() const {
    return options_.descending ? direction::descending : direction::ascending;
  }
  bool is_full() const { return found_.size() >= wanted() || bytes_ >= limits::page_bytes_max; }

  void read_index() {
    key_interval unread = window_;
    for (std::size_t batch = wanted();; batch = limits::page_entities_max) {
      table_.check_may_go_on();
      candidates rows = read_candidates(unread, batch);
      while (!rows.empty() && !is_full()) resolve_some(rows);
      if (!rows.empty()) next_ = {rows.begin()->first, rows.begin()->second.source};
      if (!next_ || is_full() || work_ >= table_.store().settings.page_work) return;
      options_.descending ? unread.high = successor(next_->first) : unread.low = next_->first;
    }
  }

  /// Up to about `count` rows, before the first that it leaves unread, which becomes `next_`.
  candidates read_candidates(const key_interval& unread, std::size_t count) {
    candidates rows(sorts_before_);
    next_.reset();
    is_named_ || chosen_.knows_whole_key() ? read_in_order(rows, unread, count)
                                           : read_and_sort(rows, unread, count);
    if (snapshot_ != nullptr) add_changed(rows, unread, count);
    if (next_) rows.erase(rows.lower_bound(next_->first), rows.end());
    return rows;
  }

  /// For intervals that are not in the query's order, and so must be read whole.
  void read_and_sort(candidates& rows, const key_interval& unread, std::size_t count) {
    std::size_t bytes = 0;
    const auto take = [&](std::string_view /*key*/, std::string_view stored) {
      if (++work_ % limits::page_entities_max == 0) table_.check_may_go_on();
      index_entry entry = index_entry::decode(stored);
      sort_key place = sort_key_of(entry.source);
      if (place < unread.low || place >= unread.high ||
          (next_ && !sorts_before_(place, next_->first)))
        return true;
      const std::size_t copied = entry.copy.size();
      if (rows.emplace(std::move(place), std::move(entry)).second) bytes += copied;
      while (rows.size() > count + 1 || (rows.size() > 1 && bytes > limits::page_bytes_max)) {
        auto last = rows.extract(std::prev(rows.end()));
        bytes -= last.mapped().copy.size();
        next_ = {std::move(last.key()), std::move(last.mapped().source)};
      }
      return true;
    };
    for (const key_interval& keys : chosen_.plan.keys) scan(keys, take);
  }

  void read_in_order(candidates& rows, const key_interval& unread, std::size_t count) {
    // In the index's order the intervals follow one another. In key order, each is a lane to merge.
    const std::size_t lanes = is_named_ ? 1 : std::max<std::size_t>(chosen_.plan.keys.size(), 1);
    std::size_t taken = 0;
    std::size_t bytes = 0;
    const auto take = [&](std::string_view key, std::string_view stored) {
      index_entry entry = index_entry::decode(stored);
      sort_key place = is_named_ ? sort_key(key) : sort_key_of(entry.source);
      if (place < unread.low || place >= unread.high) return true;
      if (next_ && !sorts_before_(place, next_->first)) return false;
      if (taken > 0 && passes_over(entry.source, place)) return true;
      if (taken > count / lanes || bytes > limits::page_bytes_max / lanes) {
        next_ = {std::move(place), std::move(entry.source)};
        return false;
      }
      ++taken;
      ++work_;
      bytes += stored.size();
      rows.emplace(std::move(place), std::move(entry));
      return true;
    };
    for (std::size_t i = 0; i < chosen_.plan.keys.size() && !(is_named_ && next_); ++i) {
      const auto& [low, high] = planned_interval(i);
      if (is_named_) {
        scan({std::max(low, unread.low), std::min(high, unread.high)}, take);
      } else {
        taken = bytes = 0;
        scan(shape_.has_unique_rows() ? key_interval{low, high}
                                      : key_interval{low + unread.low, low + unread.high},
             take);
      }
    }
  }

  /// They count in the order of reading.
  const key_interval& planned_interval(std::size_t i) const {
    return chosen_.plan.keys[options_.descending ? chosen_.plan.keys.size() - 1 - i : i];
  }

  /// Adds the rows that the index's snapshot may lack, as a further lane.
  void add_changed(candidates& rows, const key_interval& unread, std::size_t count) {
    if (unread.low >= unread.high) return;
    const auto add = [&](auto&& places) {
      std::size_t taken = 0;
      for (const auto& [place, key] : places) {
        if (next_ && !sorts_before_(place, next_->first)) return;
        if (taken++ > count) return void(next_ = {place, key});
        rows.insert_or_assign(place, index_entry{key, ""});
      }
    };
    const std::ranges::subrange within(snapshot_->places.lower_bound(unread.low),
                                       snapshot_->places.lower_bound(unread.high));
    options_.descending ? add(within | std::views::reverse) : add(within);
  }

  void scan(const key_interval& keys, const database::visitor& visit) {
    if (keys.low >= keys.high) return;
    ++work_;
    scan_index(table_, chosen_, partition_, keys, order(), visit);
  }

  /// Takes rows from the front, and adds those whose entities belong on the page.
  void resolve_some(candidates& rows) {
    std::vector<sort_key> places;
    std::vector<entity_key> keys;
    while (!rows.empty() && !is_full() &&
           keys.size() < std::min(lookup_batch_max, wanted() - found_.size())) {
      auto row = rows.extract(rows.begin());
      if (is_ruled_out(row.mapped().source, row.key())) continue;
      const bool may_differ =
          snapshot_ != nullptr && snapshot_->changed.contains(row.mapped().source);
      if (is_covering_ && !row.mapped().copy.empty() && !may_differ) {
        body_.decode(row.mapped().copy);
        offer(row.mapped().source, body_, &row.key());
      } else {
        places.push_back(std::move(row.key()));
        keys.push_back(std::move(row.mapped().source));
      }
    }
    work_ += lookup_work * keys.size();
    const auto entities = partition_ ? partition_->rows->get_many(keys) : look_up(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (entities[i] && !is_ruled_out(keys[i], places[i]))
        offer(keys[i], record::of(*entities[i]), &places[i]);
    }
  }

  /// Short arrays make few rows.
  bool is_worth_noting(const record& body) const {
    constexpr std::size_t short_array_bytes_max = 64;
    return std::ranges::any_of(shape_.definition().on, [&](const std::string& declared) {
      const key_part part = key_part::of(declared);
      return part.is_array &&
             body.find(property_in(part.property)).bytes.size() > short_array_bytes_max;
    });
  }

  /// A row that is ruled out costs the page no more than one that a scan passes over.
  bool passes_over(const entity_key& key, const sort_key& row) {
    if (work_ >= table_.store().settings.page_work || !is_ruled_out(key, row)) return false;
    ++work_;
    return true;
  }

  bool is_ruled_out(const entity_key& key, const sort_key& row) const {
    return has_repeats_ && known_->rules_out(key, row);
  }

  /// The table may have gained a shard since the query began, with writes that the index has.
  std::vector<std::optional<entity>> look_up(const std::vector<entity_key>& keys) const {
    if (keys.empty()) return {};
    // They are judged with the others, at one time.
    return table_.refreshed().look_up(keys, expired_rows::show);
  }

  /// `found_at` is the row that led to the entity, if one did.
  void offer(const entity_key& key, const record& body, const sort_key* found_at) {
    const auto place =
        expiry_.has_expired(body) ? std::nullopt : place_in_query(request_, chosen_, key, body);
    if (has_repeats_ && found_at != nullptr && is_worth_noting(body))
      known_->note(key, place.value_or(""));
    if (!place || (found_at != nullptr && *place != *found_at)) return;
    if (*place < window_.low || *place >= window_.high) return;
    if (next_ && !sorts_before_(*place, next_->first)) return;
    withdraw(key);
    entity found = body.to_entity(key, select_);
    const std::size_t bytes = page_bytes_of(found);
    // Under a unique key, this may displace an entity that has since expired.
    if (found_.insert_or_assign(*place, found_entity{std::move(found), bytes}).second)
      bytes_ += bytes;
    places_[key] = *place;
  }

  void withdraw(const entity_key& key) {
    const auto place = places_.extract(key);
    if (!place) return;
    if (const auto row = found_.extract(place.mapped())) bytes_ -= row.mapped().stored_bytes;
  }

  void lay_over(const unapplied_log& changes) {
    changes.read([&](const entity_key& key, const row_change& row) {
      withdraw(key);
      if (!row.after) return;
      body_.decode(*row.after);
      offer(key, body_, nullptr);
    });
  }

  page<entity> take_page() {
    page<entity> taken;
    const std::size_t count = wanted();
    std::size_t bytes = 0;
    for (auto& [place, each] : found_) {
      if (taken.entities.size() == count || bytes >= limits::page_bytes_max) {
        next_ = {place, {each.found.partition_key, each.found.row_key}};
        break;
      }
      bytes += each.stored_bytes;
      taken.entities.push_back(std::move(each.found));
    }
    position_.returned += taken.entities.size();
    if (!next_ || wanted() == 0) return taken;
    position_.boundary = is_named_ ? entity_key{next_->first, ""} : next_->second;
    std::string& last_part =
        is_named_ ? position_.boundary.partition_key : position_.boundary.row_key;
    if (options_.descending) last_part = successor(last_part);
    taken.continuation = position_.to_token();
    return taken;
  }

  const table_reader& table_;
  const query_request& request_;
  const query_options& options_;
  const index_choice& chosen_;
  const index_shape& shape_;
  const bool is_named_;
  const sort_order sorts_before_{options_.descending};
  std::vector<std::string> select_;
  query_position position_;
  const index_snapshot* const snapshot_;
  const expiry_cutoff expiry_;
  const bool is_covering_;
  const std::shared_ptr<known_places> known_;
  const bool has_repeats_ = is_named_ && shape_.has_array();  // An entity can have several rows.

  std::optional<range_scan> partition_;   // For a local index: one snapshot of rows and entities.
  key_interval window_{"", end_of_keys};  // The sort keys that earlier pages have not passed.
  std::optional<std::pair<sort_key, entity_key>> next_;  // The first row that is left for later.

  std::map<sort_key, found_entity, sort_order> found_{sorts_before_};
  std::map<entity_key, sort_key> places_;
  std::size_t bytes_ = 0;
  std::size_t work_ = 0;
  record body_;
};

}  // namespace

void scan_index(const table_reader& table, const index_choice& chosen,
                const std::optional<range_scan>& partition, const key_interval& keys,
                direction order, const database::visitor& visit) {
  const table_id id = chosen.index->record().id;
  if (partition) {
    const std::string prefix =
        local_index_prefix(partition->span.shard, chosen.plan.partition_key, id);
    partition->rows->scan_stored({prefix + keys.low, prefix + keys.high}, order,
                                 [&](std::string_view key, std::string_view stored) {
                                   return visit(key.substr(prefix.size()), stored);
                                 });
    return;
  }

  entity_key row{keys.low, ""};
  std::size_t rows = 0;
  walk_shard(table.index_ranges(),
             {partition_start_key({id, 0}, keys.low), partition_start_key({id, 0}, keys.high)},
             order, [&](std::string_view key, std::string_view stored) {
               if (!decode_row_key(key, row)) return true;
               ++rows;
               return visit(row.partition_key, stored);
             });
  // A snapshot may outlive its index.
  if (!table.store().map.find_table(id)) return;
  if (const auto last = table.store().map.find_range({{id, 0}, row.partition_key}))
    last->meter->record(row.partition_key, std::max<std::size_t>(rows, 1));
}

page<entity> build_index_page(const table_reader& table, const query_request& request,
                              const index_choice& chosen, const unapplied_log* unapplied) {
  page<entity> found = index_page_builder(table, request, chosen, nullptr).build(unapplied);
  chosen.index->check_sound();
  return found;
}

page<entity> build_index_page(const table_reader& table, const query_request& request,
                              const index_snapshot& snapshot) {
  return index_page_builder(table, request, snapshot.chosen, &snapshot).build(nullptr);
}

}  // namespace tablecast
