#include "pool.hpp"

#include "wire.hpp"

#include <future>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

constexpr char descriptor_tag = 'r';
constexpr std::string_view high_water_key = "h";

effects high_water_record(datetime time) {
  return {{}, {{column::system, std::string(high_water_key), encode(time)}}};
}

datetime read_high_water(const database& data) {
  const auto stored = data.get(column::system, high_water_key);
  return stored ? decode<datetime>(*stored) : datetime();
}

}  // namespace

pool::pool(const std::filesystem::path& directory, pool_context& context, open_mode mode)
    : context_(context),
      data_(directory, context.resources, mode),
      stored_high_water_(read_high_water(data_)),
      commits_(std::make_unique<commit_queue>([this](auto group) { write_group(group); },
                                              context.queued_bytes_max)) {
  context_.clock.skip_past(stored_high_water_);
}

pool::~pool() {
  commits_.reset();
  // Give back the unused margin, so that the next opening does not start ahead of the wall clock.
  if (const datetime last = clock().last(); last < stored_high_water_) {
    const effects exact = high_water_record(last);
    std::ignore = detail::capture<void>([&] { data_.write(std::array{&exact}, /*sync=*/true); });
  }
}

std::vector<range_descriptor> pool::stored_ranges() const {
  std::vector<range_descriptor> ranges;
  for (const auto& stored : data_.system_records(descriptor_tag)) {
    ranges.push_back(decode<range_descriptor>(stored));
  }
  return ranges;
}

void pool::apply(effects changes) {
  const auto outcome = std::make_shared<std::promise<error>>();
  commits_->submit({std::move(changes), nullptr, 0,
                    [outcome](const error& ended) { outcome->set_value(ended); }});
  if (error failure = outcome->get_future().get()) throw exception(std::move(failure));
}

void pool::write_group(std::span<const commit> group) {
  std::vector<const effects*> batch;
  bool sync = context_.durability == durability::synced;
  for (const commit& each : group) {
    if (each.changes.empty()) continue;
    batch.push_back(&each.changes);
    sync = sync || !each.owner;
  }
  if (batch.empty() && !group.empty()) return;

  // The high-water time runs ahead of the stamps, so that it is rarely written and can always be
  // synced. Not even a buffered write that a power cut loses can have its ETag given out again.
  datetime high_water = stored_high_water_;
  effects raise;
  if (const datetime last = clock().last(); last > high_water) {
    high_water = std::max(last + 1ms, clock().wall_time() + 1s);
    raise = high_water_record(high_water);
    batch.push_back(&raise);
    sync = true;
  }
  data_.write(batch, sync);
  stored_high_water_ = high_water;
}

void put_descriptor(effects& changes, const range_descriptor& range) {
  changes.changes.push_back(
      {column::system, descriptor_tag + range.span.first().key(), encode(range)});
}

void erase_descriptors(effects& changes, const region& erased) {
  changes.erasures.push_back(
      {column::system, {descriptor_tag + erased.low.key(), descriptor_tag + erased.high.key()}});
}

effects erasure_of(const region& erased) {
  effects changes{{{column::rows, erased.keys()}}, {}};
  erase_descriptors(changes, erased);
  return changes;
}

}  // namespace tablecast
