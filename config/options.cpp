#include <tablecast/options.hpp>

#include <fmt/core.h>

namespace tablecast {
namespace {

void require(bool holds, std::string_view option, std::string_view rule) {
  if (!holds) throw exception(errc::invalid_argument, fmt::format("option {} {}", option, rule));
}

}  // namespace

result<void> options::validate() const {
  return detail::capture<void>([&] {
    require(memory_budget >= std::uint64_t{16} << 20, "memory_budget", "must be at least 16MiB");
    require(timeout.count() > 0, "timeout", "must be above zero");
    require(busy_wait.count() >= 0, "busy_wait", "must not be negative");
    require(threads <= 1024, "threads", "must be at most 1024");
    require(page_work > 0, "page_work", "must be above zero");
  });
}

}  // namespace tablecast
