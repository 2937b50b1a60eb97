#include "pool/consumer_positions.hpp"

#include "text.hpp"
#include "wire.hpp"

namespace tablecast {
namespace {

std::string consumer_key(std::uint32_t consumer) {
  std::string key = "u";
  append_big_endian(key, consumer);
  return key;
}

}  // namespace

feed_place consumer_positions::find(std::uint32_t consumer) const {
  const auto stored = data_.get(column::system, consumer_key(consumer));
  return stored ? decode<feed_place>(*stored) : feed_place();
}

std::shared_ptr<void> consumer_positions::advance(std::uint32_t consumer, const feed_place& to,
                                                  effects& changes) {
  {
    const std::lock_guard lock(mutex_);
    if (!advancing_.insert(consumer).second)
      throw exception(errc::busy, "an earlier commit that advances this consumer has yet to end");
  }
  std::shared_ptr<void> turn(this, [consumer](consumer_positions* self) {
    const std::lock_guard lock(self->mutex_);
    self->advancing_.erase(consumer);
  });
  if (to <= find(consumer)) return nullptr;
  changes.changes.push_back({column::system, consumer_key(consumer), encode(to)});
  return turn;
}

}  // namespace tablecast
