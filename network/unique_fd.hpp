#pragma once

#include <unistd.h>

#include <utility>

namespace tablecast {

/// Owns a descriptor, or nothing if that is negative.
class unique_fd {
 public:
  explicit unique_fd(int descriptor) : descriptor_(descriptor) {}
  unique_fd(unique_fd&& other) noexcept : descriptor_(other.release()) {}
  ~unique_fd() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

}  // namespace tablecast
