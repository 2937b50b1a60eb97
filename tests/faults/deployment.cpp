#include "faults/deployment.hpp"

#include "faults/breach.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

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

void machine::start() const {
  const error failure = runs->obey(order::open);
  demand(!failure, "{} does not open: {}", directory.filename().string(), to_string(failure));
}

deployment::deployment(way reached, std::uint64_t seed) : reached_(reached) {
  if (reached == way::embedded) {
    auto here = host_here({directory() / "store", seed});
    embedded_ = here.get();
    machines_.emplace_back(machine{directory() / "store", std::move(here)}).start();
    return;
  }
  if (reached == way::cluster) etcd_.emplace();
  if (reached == way::gateway) http_port_ = examples::unused_port();
  std::uint16_t port = 0;
  for (const std::string& name : etcd_ ? pools() : std::vector<std::string>{"store"}) {
    port = examples::unused_port();
    const host_plan plan{directory() / name, seed, port, http_port_, etcd_ ? etcd_->url() : ""};
    machine& added = machines_.emplace_back(machine{plan.directory, host_apart(plan)});
    added.links.emplace_back(port);
    if (http_port_ != 0) added.links.emplace_back(http_port_);
    added.start();
  }
  connected_ =
      store::connect(fmt::format("tcp://127.0.0.2:{}", port), {.timeout = 5s, .patience = 2s})
          .value();
}

std::vector<std::string> deployment::pools() const {
  if (reached_ == way::cluster) return {"a", "b", "c"};
  return {"a", "b"};
}

std::unique_ptr<client> deployment::connect() const {
  return http_port_ != 0 ? rest_client(http_port_) : direct_client([this] { return db(); });
}

std::unique_ptr<client> direct_client(std::function<store()> db) {
  return std::make_unique<api_client>(std::move(db));
}

}  // namespace tablecast::testing
