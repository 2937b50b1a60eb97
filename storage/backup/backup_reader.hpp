#pragma once

#include "backup/backup_directory.hpp"
#include "pool/consumer_positions.hpp"
#include "pool/range.hpp"

#include <functional>
#include <set>

namespace tablecast {

/// Reads some ranges out of one backup. The calls block, and failures are exceptions.
class backup_reader {
 public:
  /// Is given a batch of puts, and the span that they lie in.
  using receiver = std::function<void(const range_span&, effects)>;

  /// An empty name means the latest. `scratch` takes one pool at a time, and is deleted afterwards.
  backup_reader(const std::filesystem::path& backups, const std::string& name,
                std::filesystem::path scratch)
      : source_(backups), manifest_(source_.read(name)), scratch_(std::move(scratch)) {}

  /// The spans must not overlap. It begins with the pools that have these identities, and reads
  /// others only for keys that were elsewhere at the time. Returns where the consumers stood in the
  /// pools that it has read.
  positions_by_consumer read_entities(const std::vector<range_span>& spans,
                                      const std::set<std::uint64_t>& likely,
                                      const receiver& take) const;

 private:
  /// Returns the spans of the pool's ranges.
  std::vector<range_span> read_pool(const backup_manifest::pool_entry& entry,
                                    const std::vector<range_span>& spans, const receiver& take,
                                    positions_by_consumer& consumers) const;

  const backup_directory source_;
  const backup_manifest manifest_;
  const std::filesystem::path scratch_;
};

}  // namespace tablecast
