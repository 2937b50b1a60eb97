#include "systems/byte_store.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sqlite3.h>

#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace tablecast::bench {
namespace {

/// Keeps each statement prepared. Not thread-safe.
class connection {
 public:
  connection(const std::filesystem::path& file, const char* schema) {
    // This file system takes no lock for each transaction, since one process has the file.
    check(sqlite3_open_v2(file.c_str(), &db_,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          "unix-excl"));
    const std::string setup = fmt::format(
        "{}; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA busy_timeout=60000;"
        "PRAGMA cache_size=-{}; PRAGMA mmap_size={}",
        schema, memory_budget >> 10, memory_budget);
    check(sqlite3_exec(db_, setup.c_str(), nullptr, nullptr, nullptr));
  }

  ~connection() {
    for (const auto& [text, statement] : prepared_) sqlite3_finalize(statement);
    sqlite3_close(db_);
  }

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  /// `sql` is a literal. Returns whether there was a row.
  bool run(const char* sql, std::initializer_list<std::string_view> blobs = {},
           const std::function<bool(std::string_view)>& visit = {}) {
    sqlite3_stmt*& statement = prepared_[sql];
    if (statement == nullptr)
      check(sqlite3_prepare_v3(db_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    int number = 0;
    for (const std::string_view each : blobs)
      check(sqlite3_bind_blob64(statement, ++number, each.data(), each.size(), SQLITE_STATIC));
    bool has_row = false;
    for (bool goes_on = true; goes_on && sqlite3_step(statement) == SQLITE_ROW; has_row = true) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, 0));
      goes_on = visit({bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, 0))});
    }
    check(sqlite3_reset(statement));
    return has_row;
  }

  std::mutex turn;

 private:
  void check(int status) const {
    if (status != SQLITE_OK)
      throw std::runtime_error(fmt::format("SQLite: {}", sqlite3_errmsg(db_)));
  }

  sqlite3* db_ = nullptr;
  std::map<const char*, sqlite3_stmt*> prepared_;
};

/// Reads have a connection for each core, so that they wait neither for a sync nor for each other.
class sqlite_file final : public byte_store {
 public:
  sqlite_file(const std::filesystem::path& directory, const char* schema)
      : writer_(directory / "db", schema) {
    while (readers_.size() < std::thread::hardware_concurrency())
      readers_.emplace_back(directory / "db", schema);
  }

 private:
  bool read_rows(const char* sql, std::initializer_list<std::string_view> blobs,
                 const visitor& visit) {
    connection& nearest = readers_[sched_getcpu() % readers_.size()];
    const std::lock_guard lock(nearest.turn);
    return nearest.run(sql, blobs, visit);
  }

  void insert_rows(std::span<const raw_row> rows) override {
    const std::lock_guard lock(writer_.turn);
    writer_.run("BEGIN");
    for (const auto& [key, value] : rows)
      writer_.run("INSERT INTO rows VALUES (?, ?)", {key, value});
    writer_.run("COMMIT");
  }

  void get_row(std::string_view key, const reader& use) override {
    const auto use_one = [&](std::string_view value) {
      use(value);
      return false;
    };
    if (!read_rows("SELECT value FROM rows WHERE key = ?", {key}, use_one))
      throw std::runtime_error("SQLite: the key is absent");
  }

  void replace_row(const raw_row& row) override {
    const std::lock_guard lock(writer_.turn);
    writer_.run("UPDATE rows SET value = ? WHERE key = ?", {row.value, row.key});
  }

  void change_rows(std::span<const std::string> keys, const row_change& change) override {
    const std::lock_guard lock(writer_.turn);
    writer_.run("BEGIN IMMEDIATE");
    for (std::size_t i = 0; i < keys.size(); ++i) {
      std::string changed;
      writer_.run("SELECT value FROM rows WHERE key = ?", {keys[i]}, [&](std::string_view value) {
        changed = change(i, value);
        return false;
      });
      writer_.run("UPDATE rows SET value = ? WHERE key = ?", {changed, keys[i]});
    }
    writer_.run("COMMIT");
  }

  void scan_rows(std::string_view low, std::string_view high, const visitor& visit) override {
    read_rows("SELECT value FROM rows WHERE key >= ? AND key < ? ORDER BY key", {low, high}, visit);
  }

  connection writer_;
  std::deque<connection> readers_;
};

opener sqlite_with(const char* schema) {
  return [schema](const std::filesystem::path& directory) {
    return std::make_unique<sqlite_file>(directory, schema);
  };
}

}  // namespace

opener sqlite_with_rowids() {
  return sqlite_with("CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, value BLOB)");
}

// On smaller pages, each row would spill onto an overflow page.
opener sqlite_without_rowids() {
  return sqlite_with(
      "PRAGMA page_size=8192;"
      "CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID");
}

}  // namespace tablecast::bench
