#include "support/faulty_disk.hpp"

#include "rocks/direct_files.hpp"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/system_clock.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>

namespace tablecast::testing {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

IOStatus dead_disk() { return IOStatus::IOError("the disk is dead"); }

/// What a power cut would leave of a file.
struct durable_part {
  std::size_t bytes = 0;
  bool has_name = false;

  /// By offset, what the sectors held that have been overwritten since the last sync.
  std::map<std::size_t, std::string> old_sectors{};
};

constexpr std::size_t sector_bytes = 512;

}  // namespace

struct faulty_disk::state {
  IOStatus take_step(bool is_on_log) {
    before_step();
    const std::lock_guard lock(mutex);
    if (is_on_log && log_steps_left && (*log_steps_left)-- == 0) is_dead = true;
    if (is_dead) return dead_disk();
    if (!planned || steps_left-- > 0) return {};
    if (std::exchange(planned, {}) == mishap::kill) static_cast<void>(std::raise(SIGKILL));
    return IOStatus::IOError("the disk failed");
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

  /// Changes a directory, unless the disk is dead.
  IOStatus change_names(const std::function<IOStatus()>& change) {
    const std::lock_guard lock(mutex);
    return is_dead ? dead_disk() : change();
  }

  /// Drops what is known of a file or folder whose name is being reused. The store removes folders
  /// without RocksDB, and a power cut must not cut a new file to the length of an old one.
  void forget(const std::string& path) {
    std::erase_if(files, [&](const auto& each) {
      return each.first == path || each.first.starts_with(path + "/");
    });
  }

  void sync_names_in(const fs::path& directory) {
    for (auto& [path, part] : files) part.has_name |= fs::path(path).parent_path() == directory;
  }

  std::function<void()> before_step = [] {};
  std::mutex mutex;
  std::condition_variable released;
  std::optional<std::string> held_part;
  std::optional<std::string> refused_part;
  std::atomic<int> held_syncs = 0;
  bool frees_one = false;
  std::optional<std::size_t> log_steps_left;
  std::optional<mishap> planned;
  std::size_t steps_left = 0;
  std::atomic<bool> is_dead = false;
  std::atomic<bool> is_full = false;
  std::atomic<std::size_t> bytes_per_second = 0;
  std::optional<std::mt19937_64> tearing;
  std::map<std::string, durable_part> files;
  std::unique_ptr<rocksdb::Env> env;
};

namespace {

class faulty_file : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  faulty_file(std::unique_ptr<FSWritableFile> real, std::string path, faulty_disk::state& disk)
      : FSWritableFileOwnerWrapper(std::move(real)), path_(std::move(path)), disk_(disk) {}

  using FSWritableFileOwnerWrapper::Append;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& io, IODebugContext* debug) override {
    IOStatus step = disk_.take_step(/*is_on_log=*/false);
    if (!step.ok() && disk_.is_dead) return step;
    if (disk_.is_full) step = IOStatus::NoSpace("the disk is full");
    const rocksdb::Slice taken(data.data(), step.ok() ? data.size() : data.size() / 2);
    appended_ += taken.size();
    IOStatus written = target()->Append(taken, io, debug);
    return step.ok() ? written : step;
  }

  IOStatus Sync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    IOStatus step = disk_.take_step(/*is_on_log=*/false);
    const std::lock_guard lock(disk_.mutex);
    if (step.ok()) disk_.files[path_].bytes = appended_;
    return step;
  }

  IOStatus Fsync(const IOOptions& io, IODebugContext* debug) override { return Sync(io, debug); }

 private:
  std::string path_;
  faulty_disk::state& disk_;
  std::atomic<std::size_t> appended_ = 0;
};

/// A segment of a commit log. Only the steps that store records count as steps on a log, so a test
/// need not know when a segment is made, reopened or sealed.
class faulty_segment : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  faulty_segment(std::unique_ptr<FSRandomRWFile> real, std::string path, faulty_disk::state& disk)
      : FSRandomRWFileOwnerWrapper(std::move(real)), path_(std::move(path)), disk_(disk) {}

  IOStatus Write(std::uint64_t offset, const rocksdb::Slice& data, const IOOptions& io,
                 IODebugContext* debug) override {
    is_storing_records_ = has_been_synced_ && !has_seal(data.ToStringView());
    IOStatus step = disk_.take_step(is_storing_records_);
    if (!step.ok() && disk_.is_dead) return step;
    // So it is where overwriting takes space too.
    if (disk_.is_full) return IOStatus::NoSpace("the disk is full");
    if (const std::size_t rate = disk_.bytes_per_second; rate > 0 && is_storing_records_)
      std::this_thread::sleep_for(std::chrono::microseconds(data.size() * 1'000'000 / rate));

    const rocksdb::Slice taken(data.data(), step.ok() ? data.size() : data.size() / 2);
    const std::lock_guard lock(disk_.mutex);
    remember_sectors(offset, taken.size());
    IOStatus written = target()->Write(offset, taken, io, debug);
    return step.ok() ? written : step;
  }

  IOStatus Sync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    if (is_storing_records_) disk_.wait_while_held(path_);
    IOStatus step = disk_.take_step(is_storing_records_);
    const std::lock_guard lock(disk_.mutex);
    if (!step.ok()) return step;
    has_been_synced_ = true;
    durable_part& part = durable();
    part = {fs::file_size(path_), part.has_name};
    return step;
  }

 private:
  static bool has_seal(std::string_view frames) {
    constexpr std::size_t kind_offset = 498;
    constexpr char seal = 7;
    for (; !frames.empty(); frames.remove_prefix(sector_bytes)) {
      if (frames[kind_offset] == seal) return true;
    }
    return false;
  }

  durable_part& durable() const {
    if (!disk_.files.contains(path_)) disk_.files[path_] = {fs::file_size(path_), true};
    return disk_.files[path_];
  }

  void remember_sectors(std::size_t offset, std::size_t bytes) const {
    durable_part& part = durable();
    if (offset >= part.bytes) return;
    std::string old(bytes, '\0');
    rocksdb::Slice read;
    if (!target()->Read(offset, bytes, {}, &read, old.data(), nullptr).ok()) std::abort();
    for (std::size_t i = 0; i < read.size(); i += sector_bytes)
      part.old_sectors.try_emplace(offset + i, old, i, sector_bytes);
  }

  const std::string path_;
  faulty_disk::state& disk_;
  bool has_been_synced_ = false;
  bool is_storing_records_ = false;
};

class faulty_directory : public rocksdb::FSDirectory {
 public:
  faulty_directory(fs::path path, faulty_disk::state& disk) : path_(std::move(path)), disk_(disk) {}

  IOStatus Fsync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    IOStatus step = disk_.take_step(/*is_on_log=*/false);
    const std::lock_guard lock(disk_.mutex);
    if (step.ok()) disk_.sync_names_in(path_);
    return step;
  }

  IOStatus Close(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }

 private:
  fs::path path_;
  faulty_disk::state& disk_;
};

class faulty_file_system : public rocksdb::FileSystemWrapper {
 public:
  explicit faulty_file_system(faulty_disk::state& disk)
      : FileSystemWrapper(direct_files()), disk_(disk) {}

  const char* Name() const override { return "faulty"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    return disk_.change_names([&] {
      if (disk_.refused_part && path.find(*disk_.refused_part) != std::string::npos)
        return dead_disk();
      IOStatus opened = target()->NewWritableFile(path, options, file, debug);
      if (!opened.ok()) return opened;
      *file = std::make_unique<faulty_file>(std::move(*file), path, disk_);
      disk_.files[path] = {};
      return opened;
    });
  }

  // Direct writes would make the real disk work.
  IOStatus NewRandomRWFile(const std::string& path, const rocksdb::FileOptions& /*options*/,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus opened = target()->NewRandomRWFile(path, {}, file, debug);
    if (opened.ok()) *file = std::make_unique<faulty_segment>(std::move(*file), path, disk_);
    return opened;
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& /*io*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<faulty_directory>(path, disk_);
    return {};
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& io,
                      IODebugContext* debug) override {
    return disk_.change_names([&] {
      disk_.files.erase(path);
      return target()->DeleteFile(path, io, debug);
    });
  }

  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& io,
                    IODebugContext* debug) override {
    return disk_.change_names([&] {
      disk_.forget(to);
      return target()->LinkFile(from, to, io, debug);
    });
  }

  // As in a journal, the names that were made before it are no less durable than it is.
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& io,
                      IODebugContext* debug) override {
    return disk_.change_names([&] {
      disk_.forget(to);
      if (const auto known = disk_.files.extract(from)) disk_.files[to] = known.mapped();
      disk_.sync_names_in(fs::path(to).parent_path());
      return target()->RenameFile(from, to, io, debug);
    });
  }

  IOStatus GetFreeSpace(const std::string& path, const IOOptions& io, std::uint64_t* bytes,
                        IODebugContext* debug) override {
    *bytes = 0;
    return disk_.is_full ? IOStatus() : target()->GetFreeSpace(path, io, bytes, debug);
  }

 private:
  faulty_disk::state& disk_;
};

/// RocksDB sleeps for a second after each flush that fails.
class impatient_clock : public rocksdb::SystemClockWrapper {
 public:
  impatient_clock() : SystemClockWrapper(Default()) {}

  const char* Name() const override { return "impatient"; }
  void SleepForMicroseconds(int micros) override {
    target_->SleepForMicroseconds(std::min(micros, 2000));
  }
};

/// RocksDB reaches files both through an Env's file system and through the Env's own functions.
class faulty_env : public rocksdb::EnvWrapper {
 public:
  explicit faulty_env(const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)) {
    file_system_ = files;
    system_clock_ = std::make_shared<impatient_clock>();
  }
};

}  // namespace

faulty_disk::faulty_disk() : state_(std::make_shared<state>()) {
  state_->env = std::make_unique<faulty_env>(std::make_shared<faulty_file_system>(*state_));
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
  state_->log_steps_left = steps;
}

void faulty_disk::die() { state_->is_dead = true; }

bool faulty_disk::is_dead() const { return state_->is_dead; }

void faulty_disk::plan(mishap what, std::size_t steps) {
  const std::lock_guard lock(state_->mutex);
  state_->planned = what;
  state_->steps_left = steps;
}

bool faulty_disk::has_plan() const {
  const std::lock_guard lock(state_->mutex);
  return state_->planned.has_value();
}

void faulty_disk::before_each_step(std::function<void()> hook) {
  state_->before_step = std::move(hook);
}

void faulty_disk::throttle(std::size_t bytes_per_second) {
  state_->bytes_per_second = bytes_per_second;
}

void faulty_disk::fill() { state_->is_full = true; }

void faulty_disk::refuse_files(std::string part) {
  const std::lock_guard lock(state_->mutex);
  state_->refused_part = std::move(part);
}

void faulty_disk::tear_writes(std::uint64_t seed) {
  const std::lock_guard lock(state_->mutex);
  state_->tearing.emplace(seed);
}

void faulty_disk::mend() {
  const std::lock_guard lock(state_->mutex);
  state_->log_steps_left.reset();
  state_->planned.reset();
  state_->refused_part.reset();
  state_->is_full = false;
  state_->is_dead = false;
}

void faulty_disk::revive(bool power_was_cut) {
  mend();
  if (!power_was_cut) return;
  const std::lock_guard lock(state_->mutex);
  for (const auto& [path, part] : std::exchange(state_->files, {})) {
    if (!fs::exists(path)) continue;
    auto& dice = state_->tearing;
    const bool is_torn = dice && (*dice)() % 2 == 0;
    const std::size_t spared = is_torn ? (*dice)() % (fs::file_size(path) - part.bytes + 1) : 0;
    fs::resize_file(path, part.bytes + spared);
    std::fstream file(path);
    for (const auto& [offset, old] : part.old_sectors) {
      // The sectors of unsynced writes reach the disk in any order.
      if (!is_torn || (*dice)() % 4 == 0) file.seekp(static_cast<std::streamoff>(offset)) << old;
    }
    if (!part.has_name && !is_torn) fs::remove(path);
  }
}

}  // namespace tablecast::testing
