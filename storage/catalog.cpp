#include "catalog.hpp"

#include "archive.hpp"

#include <array>

namespace tablecast {

void serialize(auto& archive, table_record& table) { archive(table.id, table.name, table.ready); }

namespace {

constexpr char table_tag = 't';
constexpr std::string_view last_id_key = "i";

std::string key_of(char tag, std::uint32_t id) {
  std::string key(1, tag);
  append_big_endian(key, id);
  return key;
}

effects::change stored_form(const table_record& table) {
  return {column::system, key_of(table_tag, table.id), encode(table)};
}

}  // namespace

catalog::catalog(const std::filesystem::path& directory, const database_resources& resources,
                 open_mode mode)
    : data_(directory, resources, mode) {}

std::vector<table_record> catalog::tables() const {
  std::vector<table_record> found;
  for (const auto& stored : data_.system_records(table_tag)) {
    found.push_back(decode<table_record>(stored));
  }
  return found;
}

void catalog::add(table_record& table) {
  const auto last = data_.get(column::system, last_id_key);
  table.id = (last ? decode<table_id>(*last) : 0) + 1;
  write({{}, {{column::system, std::string(last_id_key), encode(table.id)}, stored_form(table)}});
}

void catalog::put(const table_record& table) { write({{}, {stored_form(table)}}); }

void catalog::erase(const table_record& table) {
  write({{}, {{column::system, key_of(table_tag, table.id), std::nullopt}}});
}

void catalog::write(const effects& changes) { data_.write(std::array{&changes}, /*sync=*/true); }

}  // namespace tablecast
