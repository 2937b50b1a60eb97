#include "rows/index_key.hpp"

#include "pool/key_layout.hpp"

#include <xxhash.h>

#include <bit>
#include <cmath>

namespace tablecast {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view whole_end = "\x00\x01"sv;
constexpr std::string_view shortened_end = "\x00\x02"sv;
constexpr std::string_view past_ends = "\x00\x03"sv;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

char tag_of(value_type type) {
  switch (type) {
    case value_type::null: break;
    case value_type::boolean: return 'B';
    case value_type::int32:
    case value_type::int64:
    case value_type::float64: return 'N';
    case value_type::string: return 'S';
    case value_type::datetime: return 'T';
    case value_type::guid: return 'U';
    case value_type::binary: return 'X';
  }
  return 'A';
}

bool has_any_length(value_view part) {
  return part.type == value_type::string || part.type == value_type::binary;
}

std::uint64_t ordered_bits(double number) {
  if (std::isnan(number)) return ~std::uint64_t{0};
  const auto bits = std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

/// All of the encoding but what tells apart long texts, and integers that round to one Double.
void append_coarse(std::string& key, value_view part) {
  key += tag_of(part.type);
  if (has_any_length(part)) {
    append_escaped(key, part.bytes.substr(0, ordered_bytes_max));
  } else if (is_number(part.type)) {
    append_big_endian(key, ordered_bits(static_cast<double>(exact_number(part))));
  } else if (part.type == value_type::datetime) {
    append_big_endian(key, part.read<std::uint64_t>() ^ sign_bit);
  } else {
    key += part.bytes;
  }
}

}  // namespace

void append_key_part(std::string& key, value_view part) {
  append_coarse(key, part);
  if (is_number(part.type)) {
    constexpr int rounding_max = 1024;
    const long double exact = exact_number(part);
    const long double lost = std::isfinite(exact) ? exact - static_cast<double>(exact) : 0;
    append_big_endian(key, static_cast<std::uint16_t>(rounding_max + lost));
  } else if (has_any_length(part) && part.bytes.size() <= ordered_bytes_max) {
    key += whole_end;
  } else if (has_any_length(part)) {
    const XXH128_hash_t hash = XXH3_128bits(part.bytes.data(), part.bytes.size());
    key += shortened_end;
    append_big_endian<std::uint64_t>(key, hash.high64);
    append_big_endian<std::uint64_t>(key, hash.low64);
  }
}

void append_entity_key(std::string& key, std::string_view partition_key, std::string_view row_key) {
  key += 'K';
  append_escaped(key, partition_key);
  key.append(whole_end).append(row_key);
}

key_interval keys_of_kind(value_view part) {
  const char tag = tag_of(part.type);
  return {{tag}, {static_cast<char>(tag + 1)}};
}

key_interval keys_around(value_view part) {
  std::string coarse;
  append_coarse(coarse, part);
  if (!has_any_length(part)) return keys_under(coarse);
  return {coarse, coarse + std::string(past_ends)};
}

key_interval keys_starting_with(std::string_view text) {
  std::string coarse;
  append_coarse(coarse, {value_type::string, text});
  return keys_under(coarse);
}

}  // namespace tablecast
