#include "export/entity_writer.hpp"

#include "formats/csv.hpp"
#include "formats/json.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

namespace tablecast::cli {
namespace {

class json_entity_writer final : public entity_writer {
 public:
  json_entity_writer(output_file& out, bool is_array) : out_(out), is_array_(is_array) {}

  void add(entity next) override {
    std::string line = to_json_line(flatten(std::move(next)));
    if (is_array_) {
      line.pop_back();
      out_.write(std::exchange(is_first_, false) ? "[\n" : ",\n");
    }
    out_.write(line);
  }

  void finish() override {
    if (is_array_) out_.write(is_first_ ? "[]\n" : "\n]\n");
  }

 private:
  output_file& out_;
  const bool is_array_;
  bool is_first_ = true;
};

/// Azure Storage Explorer's form. The last entity may bring a new column, and reading the table a
/// second time could find yet another, so the records wait in a temporary file for their header.
class typed_csv_writer final : public entity_writer {
 public:
  typed_csv_writer(output_file& out, char delimiter) : out_(out), delimiter_(delimiter) {}

  void add(entity next) override {
    std::vector<value> cells = {std::move(next.partition_key), std::move(next.row_key),
                                next.timestamp()};
    for (auto& [name, held] : next.properties) {
      const std::size_t place = place_of(name);
      cells.resize(std::max(cells.size(), place + 2));
      cells[place + 1] = to_string(held.type());
      cells[place] = std::move(held);
    }
    std::string line = to_csv_line(cells, delimiter_);
    line.pop_back();
    const record_size size{line.size(), cells.size()};
    write_all(*records_, {reinterpret_cast<const char*>(&size), sizeof size}, spool_name);
    write_all(*records_, line, spool_name);
    ++count_;
  }

  void finish() override {
    out_.write(to_csv_line(header_, delimiter_));
    bool is_sound = std::fseek(records_.get(), 0, SEEK_SET) == 0;
    for (std::string line; is_sound && count_ > 0; --count_) {
      record_size size;
      is_sound = std::fread(&size, sizeof size, 1, records_.get()) == 1;
      line.resize(size.bytes);
      is_sound = is_sound && std::fread(line.data(), 1, line.size(), records_.get()) == line.size();
      out_.write(line.append(header_.size() - size.cells, delimiter_) += '\n');
    }
    if (!is_sound)
      throw std::system_error(errno, std::generic_category(), "cannot use " + spool_name);
  }

 private:
  struct record_size {
    std::size_t bytes = 0;
    std::size_t cells = 0;
  };

  static constexpr std::size_t properties_max = 10'000;
  static inline const std::string spool_name = "a file in TMPDIR";

  std::size_t place_of(const std::string& name) {
    const auto [place, is_new] = places_.try_emplace(name, header_.size());
    if (is_new) header_.insert(header_.end(), {name, name + std::string(csv_type_suffix)});
    if (places_.size() <= properties_max) return place->second;
    throw std::runtime_error(fmt::format(
        "the entities have over {} property names; use --select, or export JSON", properties_max));
  }

  output_file& out_;
  const char delimiter_;
  std::vector<value> header_ = {partition_key_name, row_key_name, timestamp_name};
  std::map<std::string, std::size_t> places_;
  file_ptr records_ = temporary_file();
  std::uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<entity_writer> entity_writer::make(file_format format, output_file& out) {
  if (format == file_format::json || format == file_format::jsonl)
    return std::make_unique<json_entity_writer>(out, format == file_format::json);
  return std::make_unique<typed_csv_writer>(out, format == file_format::tsv ? '\t' : ',');
}

}  // namespace tablecast::cli
