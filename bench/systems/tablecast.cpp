#include <tablecast/store.hpp>

#include "dataset.hpp"
#include "subject.hpp"
#include "support/example.hpp"

namespace tablecast::bench {
namespace {

using examples::expect;

class table_subject final : public subject {
 public:
  explicit table_subject(table rows) : rows_(std::move(rows)) {}

  call insert(std::span<const entity> batch) override {
    if (batch.size() == 1) return [this, added = batch[0]] { rows_.insert(added).value(); };
    transaction group;
    for (const entity& each : batch) group.insert(each);
    return [this, group = std::move(group)] { rows_.commit(group).value(); };
  }

  std::size_t batch_max() const override { return limits::transaction_operations_max; }

  call read(const entity& stored) override { return read_selected(stored, select_); }

  call read_in_place(const entity& stored) override {
    return [this, key = entity_key{stored.partition_key, stored.row_key},
            expected = stored[read_property].as<std::string>()] {
      const result<entity_view> found = rows_.get_view(key.partition_key, key.row_key);
      expect(found->text(read_property) == expected, "a value is read as written");
    };
  }

  call read_whole(const entity& stored) override { return read_selected(stored, everything_); }

  call update(const entity& stored, std::string text) override {
    const entity change(stored.partition_key, stored.row_key,
                        {{written_property, std::move(text)}});
    return [this, change] { rows_.merge(change).value(); };
  }

  call scan(const entity& first, std::size_t count) override {
    return [this, count, key = entity_key{first.partition_key, first.row_key},
            expected = first[read_property]] {
      const filter from =
          prop("PartitionKey") == key.partition_key && prop("RowKey") >= key.row_key;
      const result<page<>> found = rows_.query_page(from, {.select = select_, .top = count});
      expect(found->entities.at(0)[read_property] == expected, "a scan starts at its key");
    };
  }

  call find_below(std::string bound, std::size_t matches) override {
    return [this, where = prop(written_property) < std::move(bound), matches] {
      std::size_t found = 0;
      for (const entity& each : rows_.query(where)) found += each.properties.empty() ? 0 : 1;
      expect(found == matches, "every match is found");
    };
  }

  std::size_t count() override { return rows_.count().value(); }

 private:
  call read_selected(const entity& stored, const std::vector<std::string>& select) const {
    return [this, &select, key = entity_key{stored.partition_key, stored.row_key},
            expected = stored[read_property].as<std::string>()] {
      const result<entity> found = rows_.get(key.partition_key, key.row_key, select);
      expect((*found)[read_property].as<std::string>() == expected, "a value is read as written");
    };
  }

  const table rows_;
  const std::vector<std::string> select_ = {read_property};
  const std::vector<std::string> everything_;
};

}  // namespace

opener tablecast_with_its_defaults() {
  return [](const std::filesystem::path& directory) {
    return std::make_unique<table_subject>(store::open(directory)->ensure_table("bench").value());
  };
}

opener tablecast_with_ranges(std::size_t ranges) {
  return [ranges](const std::filesystem::path& directory) {
    table_options layout;
    for (std::size_t i = 1; i < ranges; ++i)
      layout.split_points.push_back(partition_key_of(i * partition_count / ranges));
    return std::make_unique<table_subject>(store::open(directory, {.balancing = {.enabled = false}})
                                               ->ensure_table("bench", layout)
                                               .value());
  };
}

}  // namespace tablecast::bench
