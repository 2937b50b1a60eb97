#include "bare_rocksdb.hpp"

#include <tablecast/options.hpp>

#include "database.hpp"

#include <rocksdb/db.h>

#include <stdexcept>

namespace tablecast::bench {
namespace {

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("RocksDB: " + status.ToString());
}

void check_not_found(const rocksdb::Status& status) {
  if (status.IsNotFound()) return;
  check(status);
  throw std::runtime_error("RocksDB: the key to insert already exists");
}

}  // namespace

bare_rocksdb::bare_rocksdb(const std::filesystem::path& directory, rocksdb_options chosen) {
  rocksdb::Options settings;
  // It gets all of a store's memory budget, of which a store keeps a part for writes in flight.
  if (chosen == rocksdb_options::tablecast) {
    settings = database_resources(options().memory_budget).options();
  }
  settings.create_if_missing = true;
  rocksdb::DB* opened = nullptr;
  check(rocksdb::DB::Open(settings, directory.string(), &opened));
  db_.reset(opened);
}

bare_rocksdb::~bare_rocksdb() { db_->Flush({}).PermitUncheckedError(); }

void bare_rocksdb::insert(std::span<const raw_row> rows) {
  expect_absent(rows);
  constexpr std::size_t framing_bytes = 16;
  std::size_t bytes = framing_bytes;
  for (const auto& [key, value] : rows) bytes += framing_bytes + key.size() + value.size();
  rocksdb::WriteBatch batch(bytes);
  for (const auto& [key, value] : rows) check(batch.Put(key, value));
  rocksdb::WriteOptions synced;
  synced.sync = true;
  check(db_->Write(synced, &batch));
}

void bare_rocksdb::expect_absent(std::span<const raw_row> rows) const {
  if (rows.size() == 1) {
    rocksdb::PinnableSlice value;
    check_not_found(db_->Get({}, db_->DefaultColumnFamily(), rows.front().key, &value));
    return;
  }
  std::vector<rocksdb::Slice> keys;
  keys.reserve(rows.size());
  for (const raw_row& row : rows) keys.emplace_back(row.key);
  std::vector<rocksdb::PinnableSlice> values(keys.size());
  std::vector<rocksdb::Status> statuses(keys.size());
  db_->MultiGet({}, db_->DefaultColumnFamily(), keys.size(), keys.data(), values.data(),
                statuses.data());
  for (const auto& status : statuses) check_not_found(status);
}

std::string bare_rocksdb::get(std::string_view key) const {
  std::string value;
  check(db_->Get({}, key, &value));
  return value;
}

std::uint64_t bare_rocksdb::count() const {
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator({}));
  std::uint64_t rows = 0;
  for (row->SeekToFirst(); row->Valid(); row->Next()) ++rows;
  check(row->status());
  return rows;
}

}  // namespace tablecast::bench
