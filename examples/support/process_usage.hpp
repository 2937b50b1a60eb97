#pragma once

#include <malloc.h>

#include <cstddef>
#include <fstream>
#include <stdexcept>
#include <string>

namespace tablecast::examples {

/// One of Linux's figures for this process: "Threads", or in KiB "VmRSS", "VmHWM" or "VmData".
inline std::size_t process_figure(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::size_t figure = 0; word == name + ":" && status >> figure) return figure;
  }
  throw std::runtime_error("/proc/self/status lacks " + name);
}

/// The most resident memory that this process has had since the object was made.
class peak_memory {
 public:
  peak_memory() {
    ::malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << "5";
    first_kib_ = process_figure("VmRSS");
  }

  double mib() const { return static_cast<double>(process_figure("VmHWM")) / 1024; }
  double growth_mib() const { return mib() - (static_cast<double>(first_kib_) / 1024); }

 private:
  std::size_t first_kib_;
};

}  // namespace tablecast::examples
