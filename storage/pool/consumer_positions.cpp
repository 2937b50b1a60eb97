#include "pool/consumer_positions.hpp"

#include "text.hpp"
#include "wire.hpp"

#include <boost/endian/conversion.hpp>

namespace tablecast {
namespace {

std::string consumer_key(std::uint32_t consumer) {
  std::string key = "u";
  append_big_endian(key, consumer);
  return key;
}

}  // namespace

void gather_consumer_positions(const database& data, positions_by_consumer& latest) {
  data.scan(column::system, {"u", "v"}, direction::ascending, {},
            [&](std::string_view key, std::string_view stored) {
              const auto* id = reinterpret_cast<const unsigned char*>(&key[1]);
              consumer_position& known = latest[boost::endian::load_big_u32(id)];
              known = std::max(known, decode<consumer_position>(stored));
              return true;
            });
}

consumer_position consumer_positions::find(std::uint32_t consumer) const {
  const auto stored = data_.get(column::system, consumer_key(consumer));
  return stored ? decode<consumer_position>(*stored) : consumer_position();
}

std::shared_ptr<void> consumer_positions::advance(const consumer_advance& asked, bool has_rows,
                                                  effects& changes) {
  const std::uint32_t consumer = asked.consumer;
  {
    const std::lock_guard lock(mutex_);
    if (!advancing_.insert(consumer).second)
      throw exception(errc::busy, "an earlier commit that advances this consumer has yet to end");
  }
  std::shared_ptr<void> turn(this, [consumer](consumer_positions* self) {
    const std::lock_guard lock(self->mutex_);
    self->advancing_.erase(consumer);
  });
  const consumer_position reached = find(consumer);
  if (has_rows && asked.repeats(reached)) throw exception(repeated_advance_error());
  if (asked.to > reached)
    changes.changes.push_back({column::system, consumer_key(consumer), encode(asked.to)});
  return turn;
}

}  // namespace tablecast
