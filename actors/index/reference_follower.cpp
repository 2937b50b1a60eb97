#include "index/reference_follower.hpp"

#include "stored_rows.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace tablecast {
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

std::vector<table_id> reference_follower::tables_in(const pool& copies) {
  std::vector<table_id> tables;
  for (const copy_mark& each : copies.data().system_records<copy_mark>(mark_tag))
    tables.push_back(each.table);
  return tables;
}

effects reference_follower::erasure_of_copy(table_id table) {
  effects erasure = erasure_of(region::of_table(table));
  erasure.changes.push_back({column::system, mark_key(table), std::nullopt});
  return erasure;
}

future<bool> reference_follower::step(std::stop_token stop) {
  return context_.workers.run([this, stop = std::move(stop)] { return advance(stop); });
}

void reference_follower::note_outcome(const error& outcome) {
  context_.log.note_outcome("bring the copy of a reference table up to date", outcome);
}

bool reference_follower::advance(const std::stop_token& stop) {
  const table_id id = table_->id;
  const change_log::cursor kept(table_->log, datetime());
  if (!position_) {
    const auto stored = copies_->data().get(column::system, mark_key(id));
    position_ = stored ? decode<copy_mark>(*stored).position : std::nullopt;
    if (position_) serve_copy();
  }
  if (position_ < context_.map.table(id)->feed.value().horizon) {
    copy_afresh(stop);
    return true;
  }
  const datetime before = *position_;
  position_ = replay(before, source_.end_of_log(id).written, /*is_whole=*/true);
  return position_ > before;
}

void reference_follower::copy_afresh(const std::stop_token& stop) {
  const table_id id = table_->id;
  datetime reached = std::max(source_.close_log(id, source_.end_of_log(id).written).get(),
                              context_.map.table(id)->feed.value().horizon);
  position_.reset();
  offer(nullptr);

  effects batch = erasure_of(region::of_table(id));
  batch.changes.push_back(stored_form({id}));
  for (std::optional from = first_key_of(id); from;) {
    if (stop.stop_requested()) throw exception(closed_error());
    from = walk_table_step(source_, *from, [&](std::string_view key, std::string_view stored) {
      batch.changes.push_back({column::rows, std::string(key), std::string(stored)});
      return true;
    });
    copies_->apply(std::exchange(batch, {})).get();
  }

  // Until the log has come as far as the copying, the copy may hold half of a transaction.
  for (const datetime end = source_.end_of_log(id, /*must_sync=*/true).get().begun;
       (reached = replay(reached, end, /*is_whole=*/false)) < end;) {
    source_.watch_log(id, reached, steady_now() + std::chrono::seconds(1), stop).get();
  }
  copies_->apply({{}, {stored_form({id, reached})}}).get();
  position_ = reached;
  serve_copy();
}

datetime reference_follower::replay(datetime after, datetime through, bool is_whole) {
  effects batch;
  std::size_t bytes = 0;
  if (!is_whole) source_.close_log(table_->id, through).get();
  const datetime reached =
      source_.read_log(table_->id, after, through, log_read::resolved, [&](const log_entry& entry) {
        if (bytes >= 1 << 20) return false;
        bytes += entry.stored_bytes;
        for (const row_change& row : entry.rows) {
          batch.changes.push_back(
              {column::rows, std::string(row.key), std::optional<std::string>(row.after)});
        }
        return true;
      });
  if (is_whole && reached > after) batch.changes.push_back(stored_form({table_->id, reached}));
  if (!batch.empty()) copies_->apply(std::move(batch)).get();
  return reached;
}

void reference_follower::serve_copy() {
  hosted_range whole;
  whole.descriptor.span.shard = {table_->id, 0};
  whole.home = copies_;
  whole.rules.expiry = table_->live_expiry;
  offer(std::make_shared<served_range>(whole));
}

void reference_follower::offer(std::shared_ptr<const served_range> whole) {
  const auto old = table_->copy->get();
  table_->copy->set(std::move(whole));
  if (old) copies_->commits().end(*old->generation);
}

}  // namespace tablecast
