#include "systems/byte_store.hpp"

#include <lmdb.h>

#include <array>
#include <atomic>

namespace tablecast::bench {
namespace {

void check_lmdb(int status) {
  if (status != MDB_SUCCESS) throw std::runtime_error(std::string("LMDB: ") + mdb_strerror(status));
}

MDB_val given(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view viewed(const MDB_val& bytes) {
  return {static_cast<const char*>(bytes.mv_data), bytes.mv_size};
}

/// It has no cache of its own to limit: it reads the kernel's.
class lmdb_file final : public byte_store {
 public:
  explicit lmdb_file(const std::filesystem::path& directory) {
    check_lmdb(mdb_env_create(&env_));
    check_lmdb(mdb_env_set_mapsize(env_, std::size_t{64} << 30));
    check_lmdb(mdb_env_open(env_, directory.c_str(), MDB_NOTLS, 0600));
    auto opening = begin_writing();
    check_lmdb(mdb_dbi_open(opening.get(), nullptr, 0, &rows_));
    check_lmdb(mdb_txn_commit(opening.release()));
  }

  ~lmdb_file() override {
    for (MDB_txn* each : readers_) mdb_txn_abort(each);
    mdb_env_close(env_);
  }

 private:
  using open_transaction = std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)>;

  open_transaction begin_writing() const {
    MDB_txn* begun = nullptr;
    check_lmdb(mdb_txn_begin(env_, nullptr, 0, &begun));
    return {begun, mdb_txn_abort};
  }

  /// Each thread renews one transaction. Those that run together have consecutive numbers.
  open_transaction begin_reading() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t number = threads++;
    MDB_txn*& own = readers_[number % readers_.size()];
    check_lmdb(own != nullptr ? mdb_txn_renew(own)
                              : mdb_txn_begin(env_, nullptr, MDB_RDONLY, &own));
    return {own, mdb_txn_reset};
  }

  void put_rows(std::span<const raw_row> rows, unsigned flags) const {
    auto writing = begin_writing();
    for (const raw_row& each : rows) {
      MDB_val key = given(each.key);
      MDB_val value = given(each.value);
      check_lmdb(mdb_put(writing.get(), rows_, &key, &value, flags));
    }
    check_lmdb(mdb_txn_commit(writing.release()));
  }

  void insert_rows(std::span<const raw_row> rows) override { put_rows(rows, MDB_NOOVERWRITE); }
  void replace_row(const raw_row& row) override { put_rows({&row, 1}, 0); }

  void get_row(std::string_view wanted, const reader& use) override {
    const auto reading = begin_reading();
    MDB_val key = given(wanted);
    MDB_val value{};
    check_lmdb(mdb_get(reading.get(), rows_, &key, &value));
    use(viewed(value));
  }

  void scan_rows(std::string_view low, std::string_view high, const visitor& visit) override {
    const auto reading = begin_reading();
    MDB_cursor* opened = nullptr;
    check_lmdb(mdb_cursor_open(reading.get(), rows_, &opened));
    const std::unique_ptr<MDB_cursor, decltype(&mdb_cursor_close)> cursor(opened, mdb_cursor_close);
    MDB_val key = given(low);
    MDB_val value{};
    int status = mdb_cursor_get(opened, &key, &value, MDB_SET_RANGE);
    while (status == MDB_SUCCESS && viewed(key) < high && visit(viewed(value)))
      status = mdb_cursor_get(opened, &key, &value, MDB_NEXT);
    if (status != MDB_NOTFOUND) check_lmdb(status);
  }

  MDB_env* env_ = nullptr;
  MDB_dbi rows_ = 0;
  std::array<MDB_txn*, 100> readers_{};
};

}  // namespace

opener lmdb() {
  return
      [](const std::filesystem::path& directory) { return std::make_unique<lmdb_file>(directory); };
}

}  // namespace tablecast::bench
