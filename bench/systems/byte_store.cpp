#include "systems/byte_store.hpp"

#include "pool/key_layout.hpp"
#include "record.hpp"
#include "support/example.hpp"

#include <algorithm>
#include <array>

namespace tablecast::bench {
namespace {

using examples::expect;

constexpr shard_ref shard{.table = 1};

std::string key_of(const entity& row) { return row_key_of(shard, row.partition_key, row.row_key); }

/// Valid until this thread's next call. Its memory is used again.
record& decoded(std::string_view stored) {
  thread_local record body;
  body.decode(stored);
  return body;
}

}  // namespace

call byte_store::insert(std::span<const entity> batch) {
  std::vector<raw_row> rows;
  for (const entity& each : batch) rows.push_back({key_of(each), record::of(each).encode()});
  return [this, rows = std::move(rows)] { insert_rows(rows); };
}

call byte_store::read(const entity& stored) {
  return [this, key = key_of(stored), expected = stored[read_property].as<std::string>()] {
    get_row(key, [&](std::string_view row) {
      expect(decoded(row).find(read_property).bytes == expected, "a value is read as written");
    });
  };
}

// It copies the row's bytes, where tablecast builds an entity.
call byte_store::read_whole(const entity& stored) {
  return [this, key = key_of(stored), expected = stored[read_property].as<std::string>()] {
    std::string copy;
    get_row(key, [&](std::string_view row) { copy = row; });
    expect(decoded(copy).find(read_property).bytes == expected, "a value is read as written");
  };
}

// Unlike tablecast, it lets another write come between the two steps, which is to its advantage.
call byte_store::update(const entity& stored, std::string text) {
  return [this, key = key_of(stored), text = std::move(text)] {
    const record change{{}, {{written_property, {value_type::string, text}}}};
    raw_row changed{key, ""};
    get_row(key, [&](std::string_view row) {
      changed.value = decoded(row).merged_with(change).encode();
    });
    replace_row(changed);
  };
}

call byte_store::scan(const entity& first, std::size_t count) {
  return [this, count, low = key_of(first),
          high = partition_start_key(shard, next_partition(first.partition_key)),
          expected = first[read_property].as<std::string>()] {
    std::vector<std::string> found;
    scan_rows(low, high, [&](std::string_view row) {
      found.emplace_back(decoded(row).find(read_property).bytes);
      return found.size() < count;
    });
    expect(found.at(0) == expected, "a scan starts at its key");
  };
}

call byte_store::find_below(std::string bound, std::size_t matches) {
  return [this, bound = std::move(bound), matches] {
    std::vector<std::string> found;
    scan_rows(row_key_of(shard, "", ""), end_of_keys, [&](std::string_view row) {
      if (decoded(row).find(written_property).bytes < bound) found.emplace_back(row);
      return true;
    });
    expect(found.size() == matches, "every match is found");
  };
}

call byte_store::transfer(const entity& payer, const entity& payee) {
  std::array keys = {key_of(payer), key_of(payee)};
  const std::size_t debited = keys[0] < keys[1] ? 0 : 1;
  std::ranges::sort(keys);
  return [this, keys = std::move(keys), debited] {
    change_rows(keys, [&](std::size_t which, std::string_view row) {
      const record& before = decoded(row);
      const value balance =
          before.find(balance_property).read<std::int64_t>() + (which == debited ? -1 : 1);
      expect(balance.as<std::int64_t>() >= 0, "the payer has the money");
      return before.merged_with({{}, {{balance_property, value_view::of(balance)}}}).encode();
    });
  };
}

std::int64_t byte_store::total_balance() {
  std::int64_t total = 0;
  scan_rows(row_key_of(shard, "", ""), end_of_keys, [&](std::string_view row) {
    total += decoded(row).find(balance_property).read<std::int64_t>();
    return true;
  });
  return total;
}

std::size_t byte_store::count() {
  std::size_t rows = 0;
  scan_rows(row_key_of(shard, "", ""), end_of_keys,
            [&](std::string_view /*row*/) { return ++rows > 0; });
  return rows;
}

}  // namespace tablecast::bench
