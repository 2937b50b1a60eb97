#include "connection_budget.hpp"

#include "platform.hpp"

#include <atomic>

namespace tablecast {
namespace {

std::atomic<std::size_t> permits_held = 0;

}  // namespace

std::size_t connection_budget() { return open_files_limit() / 8 * 3; }

std::optional<connection_permit> connection_permit::take() {
  const std::size_t budget = connection_budget();
  for (std::size_t held = permits_held; held < budget;) {
    if (permits_held.compare_exchange_weak(held, held + 1)) return connection_permit();
  }
  return std::nullopt;
}

connection_permit::~connection_permit() {
  if (is_held_) --permits_held;
}

}  // namespace tablecast
