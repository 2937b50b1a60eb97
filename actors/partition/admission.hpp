#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/result.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>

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

  /// Waits for room, in order of arrival within a range. Throws `errc::busy` or `errc::closed`.
  ticket admit(std::shared_ptr<account> holder, std::size_t bytes,
               deadline::clock::time_point give_up);

  /// Turns away those who wait, and all who come later.
  void close();

 private:
  struct waiter {
    account& holder;
    std::size_t bytes;
    bool is_admitted = false;
    std::condition_variable wake{};
  };

  bool try_charge(account& holder, std::size_t bytes);
  void admit_waiters();
  void release(account& holder, std::size_t bytes);

  const std::size_t budget_;
  const std::string busy_message_;
  std::mutex mutex_;
  std::size_t admitted_ = 0;
  std::list<waiter*> waiters_;
  bool closed_ = false;
};

}  // namespace tablecast
