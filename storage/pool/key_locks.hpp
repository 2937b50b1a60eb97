#pragma once

#include "future.hpp"

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace tablecast {

/// Called now and then while a read waits. It throws to give up.
using wait_check = std::function<void()>;

/// Locks of one mode can share a key, unless that is `write`.
enum class lock_mode : std::uint8_t {
  read,       ///< It keeps out transactions, but not other writes.
  intention,  ///< On a partition in which a transaction has locked some rows.
  check,      ///< On a row that a transaction depends on, and does not change.
  write,

  /// The transaction is in the commit queue. Writers can see it there, so only `read` must wait.
  committing,
};

/// A key is known by its hash. Two with the same one only wait for each other without need.
struct lock_key {
  static lock_key of(std::string_view stored_key, lock_mode mode);

  /// For the turn among a partition's writes that have had to wait, which keeps them in order.
  static lock_key of_turn(std::string_view partition_start);

  std::uint64_t hash = 0;
  lock_mode mode = lock_mode::write;
};

using lock_keys = std::vector<lock_key>;

/// One node's locks on rows and partitions. A lock joins the queues of all its keys in one step, so
/// none starves, and those of one node cannot deadlock. Thread-safe.
class key_locks {
  struct queue;
  enum class entry : std::uint8_t { queue, seize, share };

 public:
  /// Destroying it frees its keys, or gives up its places in their queues.
  class lock {
   public:
    explicit lock(key_locks& table) : table_(table) {}
    ~lock() { table_.release(*this); }

    lock(const lock&) = delete;
    lock& operator=(const lock&) = delete;

    bool is_granted() const { return missing_ == 0; }
    future<void> granted() const { return waiter_ ? waiter_->get_future() : ready_future(); }

    /// Blocks until it is granted.
    void wait(const wait_check& check_wanted) const;

    /// Whether `seize` has taken one of its keys, so that it protects nothing.
    bool is_broken() const { return is_broken_; }

    /// Changes all its modes to `committing`.
    void downgrade() { table_.downgrade(*this); }

   private:
    friend class key_locks;

    struct place : boost::intrusive::list_base_hook<> {
      place(lock& whole, lock_key wanted) : owner(&whole), key(wanted) {}
      lock* owner;
      lock_key key;
      bool is_granted = false;
    };

    key_locks& table_;
    boost::container::small_vector<place, 4> places_;
    std::atomic<std::size_t> missing_ = 0;
    std::optional<promise<void>> waiter_;
    std::atomic<bool> is_broken_ = false;
    bool is_for_reading_ = false;
  };
  using handle = std::shared_ptr<lock>;

  /// Never waits. The modes are all `read`, or none is.
  handle request(lock_keys keys) { return add(std::move(keys), entry::queue); }

  /// For an intent that has come with its range. It is granted at once, whoever else has the keys.
  handle seize(lock_keys keys) { return add(std::move(keys), entry::seize); }

  /// For one who holds the keys already, and is to keep these for longer than the others.
  handle share(lock_keys keys) { return add(std::move(keys), entry::share); }

  /// Whether there is no lock but for reading. It is all that most calls have to ask.
  bool is_idle() const { return writers_ == 0; }

  /// Whether a write that has no lock must keep off one of the keys.
  bool is_any_held(const lock_keys& keys) const;

  /// False only if no transaction has asked for the key.
  bool may_be_locked(const lock_key& key) const { return stripe_of(key.hash) > 0; }

  /// Returns `read()` from a time in which no transaction had any of `keys()`. It may call it
  /// twice.
  auto read_between_transactions(auto keys, const wait_check& check_wanted, auto read) {
    if (const std::uint64_t before = requests_; is_idle()) {
      auto found = read();
      if (requests_ == before) return found;
    }
    const handle reading = request(keys());
    reading->wait(check_wanted);
    return read();
  }

 private:
  using places = boost::intrusive::list<lock::place, boost::intrusive::constant_time_size<false>>;
  using wakeups = boost::container::small_vector<promise<void>, 4>;

  struct queue {
    bool admits(lock_mode mode) const;
    void grant(lock::place& next);
    void grant_waiting(wakeups& granted);
    std::uint32_t& count(lock_mode mode) { return counts[static_cast<std::size_t>(mode)]; }
    std::uint32_t count(lock_mode mode) const { return counts[static_cast<std::size_t>(mode)]; }

    places holders;
    places waiting;
    std::array<std::uint32_t, 5> counts{};  ///< Of the holders, by mode.
  };

  handle add(lock_keys keys, entry how);
  void release(lock& ended);
  void downgrade(lock& held);
  std::atomic<std::uint32_t>& stripe_of(std::uint64_t hash) const {
    return stripes_[hash % stripes_.size()];
  }

  mutable std::mutex mutex_;
  boost::unordered_flat_map<std::uint64_t, queue> queues_;

  // These leave out the locks for reading.
  std::atomic<std::size_t> writers_ = 0;
  std::atomic<std::uint64_t> requests_ = 0;

  /// How many locks want the keys of each stripe. It spares most calls the mutex.
  mutable std::array<std::atomic<std::uint32_t>, 8192> stripes_{};
};

}  // namespace tablecast
