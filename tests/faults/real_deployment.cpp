#include "faults/real_deployment.hpp"

#include "faults/breach.hpp"
#include "faults/copies.hpp"

#include <fmt/ranges.h>

namespace tablecast::testing {

using namespace std::chrono_literals;

void machine::start() const {
  const error failure = runs->obey(order::open);
  demand(!failure, "{} does not open: {}", directory.filename().string(), to_string(failure));
}

real_deployment::real_deployment(way reached, std::uint64_t seed) {
  if (reached == way::embedded) {
    auto here = host_here({directory() / "store", seed});
    embedded_ = here.get();
    machines_.emplace_back(machine{directory() / "store", std::move(here)}).start();
    return;
  }
  std::filesystem::path certificates;
  if (reached == way::replicated) {
    certificates = directory() / "certificates";
    examples::child_process making({CERTIFICATE_SCRIPT, certificates, "127.0.0.1", "127.0.0.2"});
    demand(making.finish() == 0, "cannot make certificates");
    etcd_.emplace(3, certificates);
  }
  if (reached == way::cluster) etcd_.emplace(1);
  const std::string urls = etcd_ ? fmt::to_string(fmt::join(etcd_->urls(), ",")) : "";
  if (reached == way::gateway) http_port_ = examples::unused_port();
  std::uint16_t port = 0;
  for (const std::string& name : etcd_ ? pools() : std::vector<std::string>{"store"}) {
    port = examples::unused_port();
    const host_plan plan{directory() / name, seed, port, http_port_, urls, certificates};
    machine& added = machines_.emplace_back(machine{plan.directory, host_apart(plan)});
    added.links.emplace_back(port);
    if (http_port_ != 0) added.links.emplace_back(http_port_);
    added.start();
  }
  connected_ = store::connect(fmt::format("tcp://127.0.0.2:{}", port),
                              {.tls = tls_from(certificates), .timeout = 5s, .patience = 2s})
                   .value();
  if (reached == way::replicated) create_probe_table(db(), pools());
}

std::vector<std::string> real_deployment::pools() const {
  if (etcd_) return {"a", "b", "c"};
  return {"a", "b"};
}

std::unique_ptr<client> real_deployment::connect() const {
  return http_port_ != 0 ? rest_client(http_port_) : direct_client([this] { return db(); });
}

void real_deployment::with_store_in(const std::filesystem::path& other,
                                    const std::function<void(const store&)>& use) const {
  const auto copy = host_here({other});
  const error failure = copy->obey(order::open);
  demand(!failure, "the store in {} does not open: {}", other.string(), to_string(failure));
  use(copy->opened());
}

}  // namespace tablecast::testing
