#pragma once

#include "future.hpp"

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

namespace tablecast {

/// Bounds the memory of the writes that have been accepted and not yet answered, which CAF's
/// mailboxes do not. No range may hold more than remains free, so however busy some ranges are,
/// there is room for the next. Thread-safe.
class admission {
 public:
  /// One range's share.
  class account {
   public:
    std::size_t bytes() const { return bytes_; }

   private:
    friend class admission;
    std::atomic<std::size_t> bytes_ = 0;
    bool is_passed_over_ = false;
  };

  /// Gives its bytes back when it is destroyed.
  class ticket {
   public:
    ticket(admission& issuer, std::shared_ptr<account> holder, std::size_t bytes)
        : issuer_(issuer), holder_(std::move(holder)), bytes_(bytes) {}
    ticket(ticket&&) noexcept = default;
    ~ticket() {
      if (holder_) issuer_.release(*holder_, bytes_);
    }

   private:
    admission& issuer_;
    std::shared_ptr<account> holder_;
    std::size_t bytes_;
  };

  admission(std::size_t budget_bytes, std::string busy_message)
      : budget_(budget_bytes), busy_message_(std::move(busy_message)) {}

  /// Empty if the write would have to wait.
  std::optional<ticket> try_admit(const std::shared_ptr<account>& holder, std::size_t bytes);

  /// Waits for room, in order of arrival within a range. Fails with `errc::busy` at `give_up`, and
  /// with `errc::closed` if a stop is requested.
  future<ticket> admit(std::shared_ptr<account> holder, std::size_t bytes, time_point give_up,
                       std::stop_token stop);

  bool is_empty() const {
    const std::lock_guard lock(mutex_);
    return admitted_ == 0;
  }

 private:
  struct waiter {
    account& holder;
    std::size_t bytes;
    promise<void> admitted{};
  };

  bool try_charge(account& holder, std::size_t bytes);
  void admit_waiters();
  void release(account& holder, std::size_t bytes);

  const std::size_t budget_;
  const std::string busy_message_;
  mutable std::mutex mutex_;
  std::size_t admitted_ = 0;
  std::list<waiter> waiters_;
};

}  // namespace tablecast
