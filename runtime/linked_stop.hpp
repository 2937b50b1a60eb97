#pragma once

#include <functional>
#include <memory>
#include <stop_token>

namespace tablecast {

/// A token that is stopped once either of two is. It costs nothing if the second never can be.
class linked_stop {
 public:
  /// `first` must outlive it.
  linked_stop(const std::stop_token& first, const std::stop_token& second)
      : first_(first),
        both_(second.stop_possible() ? std::make_unique<link>(first, second) : nullptr) {}

  const std::stop_token& token() const { return both_ ? both_->token : first_; }

 private:
  struct link {
    link(const std::stop_token& first, const std::stop_token& second)
        : on_first(first, stop), on_second(second, stop) {}

    std::stop_source source;
    const std::stop_token token = source.get_token();
    const std::function<void()> stop = [this] { source.request_stop(); };
    const std::stop_callback<std::function<void()>> on_first;
    const std::stop_callback<std::function<void()>> on_second;
  };

  const std::stop_token& first_;
  const std::unique_ptr<link> both_;
};

}  // namespace tablecast
