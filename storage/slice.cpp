#include "slice.hpp"

#include "record.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/core.h>

namespace tablecast {
namespace {

error check_condition(std::string_view partition_key, const row_write& row,
                      const std::optional<std::string>& current) {
  const auto refuse = [&](errc code, std::string_view problem) {
    return error(code,
                 fmt::format("entity {} {}", describe_key(partition_key, row.row_key), problem));
  };
  switch (row.kind) {
    case write_kind::insert_or_replace:
    case write_kind::insert_or_merge: return {};
    case write_kind::insert:
      return current ? refuse(errc::already_exists, "already exists") : error();
    case write_kind::replace:
    case write_kind::merge:
    case write_kind::erase: break;
  }
  if (!current) return refuse(errc::not_found, "does not exist");
  if (!row.expected.is_any() && row.expected.timestamp() != timestamp_of(*current)) {
    return refuse(errc::etag_mismatch, "has been written since its ETag was read");
  }
  return {};
}

error merge_into(row_write& row, std::string_view partition_key, std::string_view current) {
  record before;
  before.decode(current);
  record changes;
  changes.decode(row.record);
  const record merged = before.merged_with(changes);
  if (const auto size = check_entity(partition_key, row.row_key, merged); !size) {
    return {size.error().code(), "after the merge, " + size.error().message()};
  }
  row.record = merged.encode();
  return {};
}

}  // namespace

error refusal_by_empty_partition(const write_request& request) {
  for (std::size_t i = 0; i < request.rows.size(); ++i) {
    if (const error refusal = check_condition(request.partition_key, request.rows[i], {})) {
      return request.blame(i, refusal);
    }
  }
  return {};
}

void slice::write(write_request request, completion done) {
  commit_queue& commits = range_.home->commits();
  const std::uint64_t basis = commits.failures();
  draft prepared;
  error refusal = detail::capture<void>([&] { return prepare(request, prepared); }).error();
  if (!refusal) {
    submit(std::move(prepared), basis, std::move(done));
  } else if (prepared.read_queued_rows) {
    // The refusal gives away a write that a crash could still undo, so it waits for that write.
    commits.submit({{},
                    range_.tenure,
                    basis,
                    [done = std::move(done), refusal = std::move(refusal)](const error& failure) {
                      done(failure ? failure : refusal);
                    }});
  } else {
    done(std::move(refusal));
  }
}

void slice::submit(draft prepared, std::uint64_t basis, completion done) {
  const std::shared_ptr<change_log>& log = range_.rules.log;
  const datetime stamp = log ? log->begin_write() : range_.home->clock().next();
  std::vector<effects::change>& changes = prepared.changes.changes;
  log_entry entry{stamp, {}};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (changes[i].value) stamp_record(*changes[i].value, stamp);
    if (log) entry.rows.push_back({changes[i].key, prepared.replaced[i], changes[i].value});
  }
  if (log) changes.push_back(log->stored_form(entry));

  range_.home->commits().submit(
      {std::move(prepared.changes), range_.tenure, basis,
       [done = std::move(done), log, stamp, home = range_.home->id()](const error& failure) {
         if (log) log->end_write(stamp, home, failure);
         failure ? done(failure) : done(etag(stamp));
       }});
}

void slice::when_drained(std::function<void()> notify) {
  range_.home->commits().submit(
      {{}, nullptr, 0, [notify = std::move(notify)](const error& /*outcome*/) { notify(); }});
}

error slice::prepare(write_request& request, draft& out) const {
  if (!range_.span().contains(request.partition_key)) {
    throw std::logic_error("a write was routed to the wrong range");
  }
  out.changes.changes.reserve(request.rows.size() + 1);
  for (std::size_t i = 0; i < request.rows.size(); ++i) {
    if (const error refusal = prepare_row(request.partition_key, request.rows[i], out)) {
      return request.blame(i, refusal);
    }
  }
  return {};
}

error slice::prepare_row(std::string_view partition_key, row_write& row, draft& out) const {
  std::string key = row_key_of(range_.span().shard, partition_key, row.row_key);
  const bool is_blind = row.kind == write_kind::insert_or_replace && !range_.rules.log;
  auto current = is_blind ? std::nullopt : latest_record(key, out);
  if (error refusal = check_condition(partition_key, row, current)) return refusal;

  if (current && (row.kind == write_kind::merge || row.kind == write_kind::insert_or_merge)) {
    if (error refusal = merge_into(row, partition_key, *current)) return refusal;
  }
  std::optional<std::string> stored;
  if (row.kind != write_kind::erase) stored = std::move(row.record);
  if (range_.rules.log) out.replaced.push_back(std::move(current));
  out.changes.changes.push_back({column::rows, std::move(key), std::move(stored)});
  return {};
}

// A row leaves the queue only after it has reached the database, so this order misses nothing.
std::optional<std::string> slice::latest_record(std::string_view key, draft& out) const {
  if (auto queued = range_.home->commits().find_queued(key)) {
    out.read_queued_rows = true;
    return std::move(queued->record);
  }
  return range_.home->data().get(column::rows, key);
}

}  // namespace tablecast
