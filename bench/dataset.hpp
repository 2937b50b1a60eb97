#pragma once

#include <tablecast/entity.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tablecast::bench {

/// Entities with 1,024 bytes of random text in ten properties, the same on every call. They come in
/// no order of key, and each `run_length` in a row share one of 1,000 partitions. Each `series`
/// has other entities.
std::vector<entity> make_entities(std::size_t count, std::size_t run_length = 1,
                                  std::uint64_t series = 0);

/// An entity as the library hands it to RocksDB.
struct raw_row {
  std::string key;
  std::string value;
};

std::vector<raw_row> encode_rows(const std::vector<entity>& entities);

}  // namespace tablecast::bench
