#include "faults/client.hpp"

#include <utility>

namespace tablecast::testing {
namespace {

class api_client final : public client {
 public:
  explicit api_client(std::function<store()> db) : db_(std::move(db)) {}

  entity get(const std::string& partition_key, const std::string& row_key) override {
    return rows().get(partition_key, row_key).value();
  }

  std::vector<entity> read_partition(const std::string& partition_key) override {
    return rows().query_page(prop("PartitionKey") == partition_key).value().entities;
  }

  etag commit(const transaction& group) override { return rows().commit(group).value(); }

 private:
  table rows() const { return db_().open_table(shared_table).value(); }

  const std::function<store()> db_;
};

}  // namespace

std::unique_ptr<client> direct_client(std::function<store()> db) {
  return std::make_unique<api_client>(std::move(db));
}

}  // namespace tablecast::testing
