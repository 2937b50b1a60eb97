#include "contenders.hpp"

#include <tablecast/store.hpp>

namespace tablecast::bench {

std::vector<contender> against_rocksdb(measurement (*on_tablecast)(const trial&),
                                       measurement (*on_rocksdb)(const trial&, rocksdb_options)) {
  const auto with = [&](rocksdb_options chosen) {
    return [on_rocksdb, chosen](const trial& given) { return on_rocksdb(given, chosen); };
  };
  return {{"tablecast", "its defaults", on_tablecast},
          {"rocksdb", "tablecast's options", with(rocksdb_options::tablecast)},
          {"rocksdb", "its defaults", with(rocksdb_options::defaults)}};
}

table open_table(const trial& given) {
  return store::open(given.directory).value().ensure_table("bench").value();
}

}  // namespace tablecast::bench
