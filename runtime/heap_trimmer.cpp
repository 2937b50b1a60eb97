#include "heap_trimmer.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace tablecast {
namespace {

/// 0 if the system does not say, and then nothing is trimmed.
std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * ::getpagesize();
}

}  // namespace

heap_trimmer::heap_trimmer(std::size_t budget_bytes)
    : budget_bytes_(budget_bytes), first_threshold_(resident_bytes() + (budget_bytes / 4 * 5)) {}

void heap_trimmer::trim_if_needed() {
  using namespace std::chrono_literals;
  time_point due = next_look_;
  if (steady_now() < due || !next_look_.compare_exchange_strong(due, time_point::max())) return;
  // The threshold follows the rest of the program down again, at a distance.
  const std::size_t resident = resident_bytes();
  threshold_ = std::max(first_threshold_, std::min(threshold_, resident + budget_bytes_));
  if (resident > threshold_) {
    ::malloc_trim(0);
    // What is left is in use, perhaps by the rest of the program, and trimming again would not
    // help.
    threshold_ = std::max(threshold_, resident_bytes() + (budget_bytes_ / 4));
  }
  next_look_ = steady_now() + 10ms;
}

}  // namespace tablecast
