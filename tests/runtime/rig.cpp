#include "rig.hpp"

#include "client/engine.hpp"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

namespace tablecast::testing {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

struct faulty_disk::state {
  /// Whether the disk carries out one more step.
  bool takes_step(bool is_on_log) {
    const std::lock_guard lock(mutex);
    if (is_on_log && steps_left && (*steps_left)-- == 0) is_dead = true;
    return !is_dead;
  }

  bool creates(const std::string& path) {
    const std::lock_guard lock(mutex);
    return !is_dead && (!refused_part || path.find(*refused_part) == std::string::npos);
  }

  void wait_while_held(const std::string& path) {
    std::unique_lock lock(mutex);
    const auto is_free = [&] { return !held_part || path.find(*held_part) == std::string::npos; };
    if (is_free()) return;
    ++held_syncs;
    released.wait(lock, [&] { return is_free() || std::exchange(frees_one, false); });
    --held_syncs;
    released.notify_all();
  }

  void note_synced(const std::string& path, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    synced_bytes[path] = bytes;
  }

  std::mutex mutex;
  std::condition_variable released;
  std::optional<std::string> held_part;
  std::optional<std::string> refused_part;
  std::atomic<int> held_syncs = 0;
  bool frees_one = false;
  std::optional<std::size_t> steps_left;
  std::atomic<bool> is_dead = false;
  std::map<std::string, std::size_t> synced_bytes;
  std::unique_ptr<rocksdb::Env> env;
};

namespace {

IOStatus dead_disk() { return IOStatus::IOError("the disk is dead"); }

class faulty_file : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  faulty_file(std::unique_ptr<FSWritableFile> real, std::string path, faulty_disk::state& disk)
      : FSWritableFileOwnerWrapper(std::move(real)), path_(std::move(path)), disk_(disk) {
    if (is_log()) disk_.note_synced(path_, 0);
  }

  using FSWritableFileOwnerWrapper::Append;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& io, IODebugContext* debug) override {
    if (!disk_.takes_step(is_log())) return dead_disk();
    appended_ += data.size();
    return target()->Append(data, io, debug);
  }

  // Only the bookkeeping matters, so the real disk is spared.
  IOStatus Sync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    if (is_log()) disk_.wait_while_held(path_);
    if (!disk_.takes_step(is_log())) return dead_disk();
    if (is_log()) disk_.note_synced(path_, appended_);
    return IOStatus::OK();
  }

  IOStatus Fsync(const IOOptions& io, IODebugContext* debug) override { return Sync(io, debug); }

 private:
  bool is_log() const { return path_.ends_with(".log"); }

  std::string path_;
  faulty_disk::state& disk_;
  std::atomic<std::size_t> appended_ = 0;
};

/// No test takes a file's name back, so syncing names would only cost time.
class unsynced_directory : public rocksdb::FSDirectory {
 public:
  IOStatus Fsync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }
};

class faulty_file_system : public rocksdb::FileSystemWrapper {
 public:
  explicit faulty_file_system(faulty_disk::state& disk)
      : FileSystemWrapper(FileSystem::Default()), disk_(disk) {}

  const char* Name() const override { return "faulty"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    if (!disk_.creates(path)) return dead_disk();
    IOStatus opened = target()->NewWritableFile(path, options, file, debug);
    if (opened.ok()) *file = std::make_unique<faulty_file>(std::move(*file), path, disk_);
    return opened;
  }

  IOStatus NewDirectory(const std::string& /*path*/, const IOOptions& /*io*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<unsynced_directory>();
    return {};
  }

 private:
  faulty_disk::state& disk_;
};

}  // namespace

faulty_disk::faulty_disk() : state_(std::make_shared<state>()) {
  state_->env = rocksdb::NewCompositeEnv(std::make_shared<faulty_file_system>(*state_));
}

faulty_disk::~faulty_disk() = default;

rocksdb::Env* faulty_disk::env() const { return state_->env.get(); }

void faulty_disk::hold_syncs(std::string part) {
  const std::lock_guard lock(state_->mutex);
  state_->held_part = std::move(part);
}

void faulty_disk::release_syncs() {
  const std::lock_guard lock(state_->mutex);
  state_->held_part.reset();
  state_->released.notify_all();
}

bool faulty_disk::is_holding_a_sync() const { return state_->held_syncs > 0; }

void faulty_disk::release_one_sync() {
  std::unique_lock lock(state_->mutex);
  state_->frees_one = true;
  state_->released.notify_all();
  state_->released.wait(lock, [&] { return !state_->frees_one; });
}

void faulty_disk::die_after(std::size_t steps) {
  const std::lock_guard lock(state_->mutex);
  state_->steps_left = steps;
}

void faulty_disk::die() { state_->is_dead = true; }

bool faulty_disk::is_dead() const { return state_->is_dead; }

void faulty_disk::refuse_files(std::string part) {
  const std::lock_guard lock(state_->mutex);
  state_->refused_part = std::move(part);
}

void faulty_disk::revive(bool power_was_cut) {
  const std::lock_guard lock(state_->mutex);
  for (const auto& [path, bytes] : std::exchange(state_->synced_bytes, {})) {
    if (power_was_cut && std::filesystem::exists(path)) std::filesystem::resize_file(path, bytes);
  }
  state_->steps_left.reset();
  state_->refused_part.reset();
  state_->is_dead = false;
}

store rig::open() {
  if (open_) open_->close();
  const auto wall_time = [this] {
    if (clock_throws_once.exchange(false)) throw std::runtime_error("the clock is broken");
    return stamp_clock::system_time() + clock_offset.load();
  };
  open_ = std::make_shared<detail::engine>(directory.path(), settings,
                                           surroundings{disk.env(), wall_time});
  return store(open_);
}

void rig::crash(bool power_was_cut) {
  disk.die();
  disk.release_syncs();
  if (open_) open_->close();
  disk.revive(power_was_cut);
}

stored_state rig::look_into_pools() const {
  stored_state found;
  const auto look = [&](const node& open) {
    for (const pool_ptr& each : open.pools.all()) {
      found.move_records += each->stored_moves().size();
      each->data().scan(column::rows, {"", end_of_keys}, direction::ascending, {},
                        [&](std::string_view key, std::string_view /*stored*/) {
                          decode_row_key(key, found.rows.emplace_back());
                          return true;
                        });
      each->data().scan(column::log, {"", end_of_keys}, direction::ascending, {},
                        [&](std::string_view /*key*/, std::string_view /*stored*/) {
                          ++found.log_entries;
                          return true;
                        });
    }
  };
  with_node(look).value();
  std::ranges::sort(found.rows);
  return found;
}

result<void> rig::with_node(const std::function<void(node&)>& use) const {
  return open_->inspect<void>(use);
}

entity sized_entity(std::string partition_key, std::string row_key, std::size_t bytes) {
  return {std::move(partition_key), std::move(row_key), {{"text", std::string(bytes, 'x')}}};
}

}  // namespace tablecast::testing
