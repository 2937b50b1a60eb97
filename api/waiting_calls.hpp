#pragma once

#include "admission.hpp"
#include "gate.hpp"

#include <atomic>
#include <memory>

namespace tablecast::detail {

/// Accounts for the calls that cannot start yet, and whose callers have gone on. Thread-safe.
class waiting_calls {
 public:
  /// An account of `admission` can hold half of its budget.
  explicit waiting_calls(std::size_t bytes_max) : room_(2 * bytes_max, "") {}

  /// Keep the result for as long as the call waits. Throws `errc::busy`.
  std::shared_ptr<void> reserve(std::size_t bytes) {
    constexpr std::size_t overhead_bytes = 1024;
    std::optional<admission::ticket> ticket = room_.try_admit(account_, bytes + overhead_bytes);
    if (!ticket) {
      throw exception(
          errc::busy,
          "too many asynchronous calls are waiting; let some end before you start more");
    }
    return std::make_shared<admission::ticket>(std::move(*ticket));
  }

  /// The same for a call that later ones must not overtake, and that `close` waits for. It also
  /// throws `errc::closed`.
  std::shared_ptr<void> join_line(std::size_t bytes) {
    return std::make_shared<place>(*this, reserve(bytes));
  }

  bool has_line() const { return in_line_ > 0; }

  void close() {
    gate_.close();
    gate_.wait_until_empty();
  }

 private:
  class place {
   public:
    place(waiting_calls& owner, std::shared_ptr<void> room)
        : inside_(owner.gate_), in_line_(owner.in_line_), room_(std::move(room)) {
      ++in_line_;
    }
    ~place() { --in_line_; }

    place(const place&) = delete;
    place& operator=(const place&) = delete;

   private:
    const gate::pass inside_;
    std::atomic<std::size_t>& in_line_;
    const std::shared_ptr<void> room_;
  };

  admission room_;
  const std::shared_ptr<admission::account> account_ = std::make_shared<admission::account>();
  gate gate_;
  std::atomic<std::size_t> in_line_ = 0;
};

}  // namespace tablecast::detail
