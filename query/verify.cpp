#include "verify.hpp"

#include "rows/sharding.hpp"
#include "rows/view_totals.hpp"
#include "stored_rows.hpp"
#include "text.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

class verifier {
 public:
  verifier(data_source& store, const served_table& table, const live_index& index,
           const std::stop_token& stop)
      : store_(store), table_(table), index_(index), shape_(*index.shape()), stop_(stop) {}

  index_check run() && {
    catch_up();
    walk(table_.id, std::bind_front(&verifier::note_table_row, this));
    if (index_.log()) walk(shape_.index().id, std::bind_front(&verifier::note_index_row, this));
    end_group();
    index_.check_sound();
    return std::move(found_);
  }

 private:
  /// A row of the index and its entity, of which one has been read.
  struct row_pair {
    entity_key source;
    std::string row_key;
    std::optional<std::string> expected{};  ///< Set if it is the entity that has been read.
  };

  struct group_recount {
    std::string group;
    std::optional<std::string> stored_totals{};
    group_totals recount{std::nullopt};

    void add(const entity_key& row, std::string_view stored) {
      if (row.row_key.empty()) stored_totals = stored;
      if (is_member_row(row.row_key)) recount.replace(std::nullopt, std::string(stored));
    }
    bool agrees() const { return recount.encode() == stored_totals; }
  };

  void check_not_stopped() const {
    if (stop_.stop_requested()) throw exception(closed_error());
  }

  void walk(table_id table, const std::function<void(std::string_view, std::string_view)>& note) {
    for (std::optional from = first_key_of(table); from;) {
      check_not_stopped();
      from = walk_table_step(store_, *from, [&](std::string_view key, std::string_view stored) {
        note(key, stored);
        return true;
      });
      check_pairs();
      check_claims();
    }
  }

  void catch_up() const {
    const datetime written = store_.end_of_log(table_.id).written;
    while (!store_
                .await_index(table_.id, shape_.index().id, written,
                             steady_now() + std::chrono::milliseconds(100), stop_)
                .get()) {
      // Any other problem may pass.
      if (const error problem = index_.problem(); problem.code() >= errc::closed)
        throw exception(problem);
    }
  }

  void wait_for_writes_in_flight() const {
    const datetime begun = store_.end_of_log(table_.id).begun;
    while (store_.close_log(table_.id, begun).get() < begun)
      store_.watch_log(table_.id, begun - ticks(1), time_point::max(), stop_).get();
  }

  std::string stored_key_of(shard_ref shard, const entity_key& source,
                            const entity_key& row) const {
    const table_id id = shape_.index().id;
    return index_.log() ? derived_key(id, row)
                        : local_index_prefix(shard, source.partition_key, id) + row.partition_key;
  }

  void note_table_row(std::string_view stored_key, std::string_view stored) {
    const shard_ref shard = shard_in(stored_key);
    entity_key key;
    if (!decode_row_key(stored_key, key)) {
      const std::string prefix = local_index_prefix(shard, key.partition_key, shape_.index().id);
      if (stored_key.starts_with(prefix)) note_index_row(stored_key, stored);
      return;
    }
    ++found_.entities;
    for (auto& [row, expected] : shape_.rows_of(key, stored))
      pairs_.push_back({key, stored_key_of(shard, key, row), std::move(expected)});
    if (!shape_.has_claims()) return;
    for (const std::string& each : shape_.unique_keys_of(key, stored))
      claims_.push_back({key, unique_claim::key_of(shape_.index().id, each)});
  }

  void check_claims() {
    const std::vector<row_pair> pairs = std::exchange(claims_, {});
    std::vector<std::string> keys;
    std::ranges::transform(pairs, std::back_inserter(keys), &row_pair::row_key);
    const auto claims = read_stored(store_, keys);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (!is_holder(pairs[i].source, claims[i])) examine_claim(pairs[i].source, keys[i]);
    }
  }

  static bool is_holder(const entity_key& source, const std::optional<std::string>& claim) {
    return claim && unique_claim::decode(*claim).holder == source;
  }

  /// It is a fault if the entity has the key, unchanged, before and after the claim is read.
  void examine_claim(const entity_key& source, const std::string& claim_key) {
    const auto read = [&](const std::string& key) {
      return read_between_transactions(store_, key, [this] { check_not_stopped(); });
    };
    const auto before = read(entity_key_of(source));
    if (!std::ranges::binary_search(shape_.unique_keys_of(source, before),
                                    partition_in(claim_key)) ||
        is_holder(source, read(claim_key)) || read(entity_key_of(source)) != before)
      return;
    note(fmt::format("entity {} has a unique key that is not claimed for it",
                     describe_key(source.partition_key, source.row_key)));
  }

  void note_index_row(std::string_view stored_key, std::string_view stored) {
    const bool is_view = shape_.index().is_view;
    entity_key row;
    if (index_.log() && !decode_row_key(stored_key, row)) return;  // It is a claim.
    if (is_view) {
      if (group_ && group_->group != row.partition_key) end_group();
      if (!group_) group_.emplace(row.partition_key);
      group_->add(row, stored);
      if (row.row_key.empty()) return;
    }
    ++found_.rows;
    pairs_.push_back(
        {is_view ? view_member::decode(stored).source : index_entry::decode(stored).source,
         std::string(stored_key)});
  }

  /// Reads the other halves all at once, since they may be on other nodes.
  void check_pairs() {
    const std::vector<row_pair> pairs = std::exchange(pairs_, {});
    std::vector<std::string> keys;
    keys.reserve(pairs.size());
    for (const row_pair& each : pairs)
      keys.push_back(each.expected ? each.row_key : entity_key_of(each.source));

    const auto others = read_stored(store_, keys);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [source, row_key, expected] = pairs[i];
      if (expected && others[i] != expected) examine(source, row_key, "a missing or wrong");
      // A row with the right key and the wrong value is counted from its entity's side.
      if (!expected && !expected_row(source, others[i], row_key))
        examine(source, row_key, "a surplus");
    }
  }

  /// A walk may see a group at several moments, so one that looks wrong is read again at one.
  void end_group() {
    if (!group_) return;
    const bool agrees = group_->agrees();
    group_recount again{std::move(group_->group)};
    group_.reset();
    if (agrees) return;

    const table_id id = shape_.index().id;
    entity_key row;
    walk_shard(store_,
               {derived_key(id, {again.group, ""}), derived_key(id, {again.group, end_of_keys})},
               direction::ascending, [&](std::string_view key, std::string_view stored) {
                 check_not_stopped();
                 decode_row_key(key, row);
                 again.add(row, stored);
                 return true;
               });
    if (!again.agrees()) note("a group's totals differ from its members'");
  }

  /// An entity whose shard does not exist is as absent from shard 0.
  std::string entity_key_of(const entity_key& key) const {
    const auto shard = shard_of(*store_.map.table(table_.id), key.partition_key);
    return row_key_of({table_.id, shard.value_or(0)}, key.partition_key, key.row_key);
  }

  std::optional<std::string> read_row(const std::string& key) const {
    return std::move(read_stored(store_, {key}).front());
  }

  std::optional<std::string> expected_row(const entity_key& source,
                                          const std::optional<std::string>& stored,
                                          const std::string& row_key) const {
    for (auto& [row, expected] : shape_.rows_of(source, stored)) {
      if (stored_key_of(shard_in(row_key), source, row) == row_key) return std::move(expected);
    }
    return std::nullopt;
  }

  bool has_expired(const std::optional<std::string>& stored) const {
    record body;
    if (stored) body.decode(*stored);
    return stored && table_.live_expiry->cutoff_now().has_expired(body);
  }

  /// A difference counts only if it outlasts catching up, with the entity unchanged. An absent
  /// entity might come and go unseen in one look, hence several.
  void examine(const entity_key& source, const std::string& row_key, std::string_view fault) {
    constexpr int looks = 3;
    for (int look = 0; look < looks; ++look) {
      const auto before = read_row(entity_key_of(source));
      wait_for_writes_in_flight();
      catch_up();
      const auto row = read_row(row_key);
      if (read_row(entity_key_of(source)) != before || row == expected_row(source, before, row_key))
        return;
      // Another entity may rightly hold a unique key that this one has left, or has lost by expiry.
      if (shape_.has_unique_rows() && row && index_entry::decode(*row).source != source &&
          !expected_row(source, before, row_key)) {
        return;
      }
      if (shape_.has_unique_rows() && has_expired(before)) return;
    }
    note(fmt::format("entity {} has {} row", describe_key(source.partition_key, source.row_key),
                     fault));
  }

  void note(std::string fault) {
    constexpr std::size_t examples_max = 10;
    if (++found_.faults <= examples_max) found_.examples.push_back(std::move(fault));
  }

  data_source& store_;
  const served_table& table_;
  const live_index& index_;
  const index_shape& shape_;
  const std::stop_token& stop_;
  std::vector<row_pair> pairs_;
  std::vector<row_pair> claims_;
  std::optional<group_recount> group_;
  index_check found_;
};

}  // namespace

index_check verify_index(data_source& store, const served_table& table, const live_index& index,
                         const std::stop_token& stop) {
  return verifier(store, table, index, stop).run();
}

}  // namespace tablecast
