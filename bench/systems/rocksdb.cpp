#include "rocks/database.hpp"
#include "rocks/rocksdb_compat.hpp"
#include "systems/byte_store.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/transaction_db.h>

namespace tablecast::bench {
namespace {

void check_rocksdb(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("RocksDB: " + status.ToString());
}

void check_not_found(const rocksdb::Status& status) {
  if (status.IsNotFound()) return;
  check_rocksdb(status);
  throw std::runtime_error("RocksDB: the key to insert already exists");
}

class bare_rocksdb final : public byte_store {
 public:
  bare_rocksdb(const std::filesystem::path& directory, rocksdb::Options settings,
               bool has_transactions = false) {
    settings.create_if_missing = true;
    synced_.sync = true;
    if (has_transactions) {
      rocksdb::TransactionDBOptions locking;
      locking.transaction_lock_timeout = -1;
      check_rocksdb(rocksdb::TransactionDB::Open(settings, locking, directory, &transactions_));
      db_.reset(transactions_);
      return;
    }
    check_rocksdb(open_into(db_, [&](auto* opened) {
      return rocksdb::DB::Open(settings, directory.string(), opened);
    }));
  }

  /// Flushes, as a store does when it closes.
  ~bare_rocksdb() override { db_->Flush({}).PermitUncheckedError(); }

 private:
  // It takes no lock between the check and the write, which is to its advantage.
  void insert_rows(std::span<const raw_row> rows) override {
    expect_absent(rows);
    constexpr std::size_t framing_bytes = 16;
    std::size_t bytes = framing_bytes;
    for (const auto& [key, value] : rows) bytes += framing_bytes + key.size() + value.size();
    rocksdb::WriteBatch batch(bytes);
    for (const auto& [key, value] : rows) check_rocksdb(batch.Put(key, value));
    check_rocksdb(db_->Write(synced_, &batch));
  }

  void expect_absent(std::span<const raw_row> rows) const {
    if (rows.size() == 1) {
      rocksdb::PinnableSlice value;
      return check_not_found(db_->Get({}, db_->DefaultColumnFamily(), rows.front().key, &value));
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

  void get_row(std::string_view key, const reader& use) override {
    rocksdb::PinnableSlice value;
    check_rocksdb(db_->Get({}, db_->DefaultColumnFamily(), key, &value));
    use(value.ToStringView());
  }

  void replace_row(const raw_row& row) override {
    check_rocksdb(db_->Put(synced_, row.key, row.value));
  }

  // Locking in the order of the keys spares it deadlocks.
  void change_rows(std::span<const std::string> keys, const row_change& change) override {
    const std::unique_ptr<rocksdb::Transaction> open(transactions_->BeginTransaction(synced_));
    std::string value;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      check_rocksdb(open->GetForUpdate({}, keys[i], &value));
      check_rocksdb(open->Put(keys[i], change(i, value)));
    }
    check_rocksdb(open->Commit());
  }

  void scan_rows(std::string_view low, std::string_view high, const visitor& visit) override {
    const rocksdb::Slice end(high);
    rocksdb::ReadOptions bounded;
    bounded.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator(bounded));
    for (row->Seek(low); row->Valid() && visit(row->value().ToStringView());) row->Next();
    check_rocksdb(row->status());
  }

  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::TransactionDB* transactions_ = nullptr;  // The same, if it has them.
  rocksdb::WriteOptions synced_;
};

rocksdb::Options our_options() {
  // The store lays out its files for scans and for a bounded cache. RocksDB's own layout is
  // faster for gets of these keys.
  rocksdb::Options ours = database_resources(memory_budget).options();
  const auto& stores = *ours.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
  rocksdb::BlockBasedTableOptions files;
  files.block_cache = stores.block_cache;
  files.cache_index_and_filter_blocks = stores.cache_index_and_filter_blocks;
  files.pin_l0_filter_and_index_blocks_in_cache = stores.pin_l0_filter_and_index_blocks_in_cache;
  files.filter_policy = stores.filter_policy;
  ours.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
  return ours;
}

}  // namespace

opener rocksdb_with_our_options() {
  return [](const std::filesystem::path& directory) {
    return std::make_unique<bare_rocksdb>(directory, our_options());
  };
}

opener rocksdb_with_transactions() {
  return [](const std::filesystem::path& directory) {
    return std::make_unique<bare_rocksdb>(directory, our_options(), /*has_transactions=*/true);
  };
}

opener rocksdb_with_its_defaults() {
  return [](const std::filesystem::path& directory) {
    rocksdb::BlockBasedTableOptions files;
    files.block_cache = rocksdb::NewLRUCache(memory_budget);
    rocksdb::Options defaults;
    defaults.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
    return std::make_unique<bare_rocksdb>(directory, defaults);
  };
}

}  // namespace tablecast::bench
