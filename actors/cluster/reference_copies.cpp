#include "cluster/reference_copies.hpp"

#include "index/stored_rows.hpp"
#include "index/table_log.hpp"
#include "support/failures.hpp"
#include "wire.hpp"

namespace tablecast::cluster {
namespace {

constexpr char mark_tag = 'c';

/// How far the copy of a table has followed its log.
struct copy_mark {
  table_id table = 0;
  std::optional<datetime> position{};  ///< Empty until it is whole.

  void serialize(auto& archive) { archive(table, position); }
};

std::string mark_key(table_id table) {
  std::string key(1, mark_tag);
  append_big_endian(key, table);
  return key;
}

effects::change stored_form(const copy_mark& mark) {
  return {column::system, mark_key(mark.table), encode(mark)};
}

}  // namespace

range_map::range_ptr reference_copies::find(table_id table) const {
  const std::lock_guard lock(mutex_);
  const auto found = whole_.find(table);
  return found == whole_.end() ? nullptr : found->second;
}

void reference_copies::offer(table_id table, range_map::range_ptr whole) {
  const std::lock_guard lock(mutex_);
  if (const auto old = whole_.extract(table)) copies_->commits().end(*old.mapped()->tenure);
  if (whole) whole_[table] = std::move(whole);
}

void reference_copies::close() {
  const std::lock_guard lock(mutex_);
  whole_.clear();
  copies_.reset();
}

void reference_copies::follow() {
  std::vector<range_map::table_ptr> tables = store_.map.tables();
  std::erase_if(tables, [](const auto& each) { return !each->is_reference; });
  if (!copies_) {
    const std::filesystem::path directory = store_.directory.path() / "reference";
    if (tables.empty() && !exists(directory)) return;
    copies_ = std::make_shared<pool>(pool_label{0, "reference", identity_}, directory,
                                     store_.context, open_mode::create_if_missing);
  }
  for (const copy_mark& each : copies_->data().system_records<copy_mark>(mark_tag)) {
    if (!store_.map.find_table(each.table)) erase(each.table);
  }
  for (const auto& table : tables) ignoring_failure([&] { follow(*table); });
}

void reference_copies::follow(const served_table& table) {
  const auto serve = [&] {
    const auto served = find(table.id);
    const std::shared_ptr<table_expiry> expiry = table.rules().expiry;
    if (served && served->rules.expiry == expiry) return;
    hosted_range whole;
    whole.descriptor.span.shard = {table.id, 0};
    whole.home = copies_;
    whole.rules.expiry = expiry;
    offer(table.id, std::make_shared<served_range>(whole));
  };

  const auto stored = copies_->data().get(column::system, mark_key(table.id));
  std::optional<datetime> position = stored ? decode<copy_mark>(*stored).position : std::nullopt;
  if (position) serve();
  if (position && *position >= table.feed.value().horizon) {
    replay(table, *position);
    return;
  }
  // Until the log has come as far as the copying, it may hold half of a transaction.
  const datetime start = copy_afresh(table);
  copies_->apply({{}, {stored_form({table.id, replay(table, start)})}});
  serve();
}

datetime reference_copies::copy_afresh(const served_table& table) {
  const datetime start = std::max(table_log(store_, table.log).now(), table.feed.value().horizon);
  erase(table.id);
  effects batch{{}, {stored_form({table.id})}};
  for (std::optional from = first_key_of(table.id); from;) {
    from = walk_table_step(store_, *from, [&](std::string_view key, std::string_view stored) {
      batch.changes.push_back({column::rows, std::string(key), std::string(stored)});
      return true;
    });
    copies_->apply(std::exchange(batch, {}));
  }
  return start;
}

datetime reference_copies::replay(const served_table& table, datetime after) {
  const table_log log(store_, table.log);
  const bool is_whole = find(table.id) != nullptr;
  for (const datetime end = log.last_begun(); after < end;) {
    effects batch;
    std::size_t bytes = 0;
    after = log.read(after, end, [&](const log_entry& entry) {
      if (bytes >= 1 << 20) return false;
      bytes += entry.stored_bytes;
      for (const row_change& row : entry.rows) {
        batch.changes.push_back(
            {column::rows, std::string(row.key), std::optional<std::string>(row.after)});
      }
      return true;
    });
    if (is_whole) batch.changes.push_back(stored_form({table.id, after}));
    copies_->apply(std::move(batch));
  }
  return after;
}

void reference_copies::erase(table_id table) {
  offer(table, nullptr);
  effects erasure = erasure_of(region::of_table(table));
  erasure.changes.push_back({column::system, mark_key(table), std::nullopt});
  copies_->apply(std::move(erasure));
}

}  // namespace tablecast::cluster
