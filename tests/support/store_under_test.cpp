#include "support/store_under_test.hpp"

#include <tablecast/cluster.hpp>

#include "support/etcd_process.hpp"
#include "support/testing.hpp"

#include <algorithm>

namespace tablecast::testing {

namespace {

std::string_view last_argument() {
  const auto& run = boost::unit_test::framework::master_test_suite();
  return run.argv[run.argc - 1];
}

}  // namespace

reach reach_under_test() {
  const std::string_view last = last_argument();
  if (last == "--cluster" || last == "--replicated") return reach::cluster;
  return last == "--remote" ? reach::remote : reach::embedded;
}

store store_under_test::open(const std::filesystem::path& directory, const options& settings) {
  close();
  if (reach_under_test() == reach::cluster) return open_cluster(directory, settings);
  opened_.push_back(store::open(directory, settings).value());
  if (reach_under_test() == reach::remote) {
    const listen_options door{.address = "127.0.0.1:0",
                              .allowed_directories = {std::filesystem::temp_directory_path()}};
    listener_ = opened_.back().listen(door).value();
    opened_.push_back(store::connect(listener_->address()).value());
  }
  return opened_.back();
}

// The calls start at the last node, and the first is the supervisor.
store store_under_test::open_cluster(const std::filesystem::path& directory,
                                     const options& settings) {
  static const examples::etcd_process etcd;
  for (const pool_options& each : settings.pools) {
    if (std::ranges::count(nodes_, each.name, &pool_options::name) == 0) nodes_.push_back(each);
  }
  if (nodes_.empty()) nodes_.push_back({"default"});
  for (const pool_options& pool : nodes_) {
    options own = settings;
    own.pools = {pool};
    node_options place{pool.name, {etcd.url()}, "127.0.0.1:0"};
    place.allowed_directories = {std::filesystem::temp_directory_path()};
    place.copies = last_argument() == "--replicated" ? 2 : 1;
    place.etcd_prefix = directory.string() + "/";
    opened_.push_back(open_node(directory / pool.name, place, own).value());
  }
  const auto is_whole = [&] {
    const auto status = opened_.back().admin().status();
    return status && std::ranges::all_of(status->nodes, &node_info::is_up) &&
           std::ranges::any_of(status->nodes, &node_info::is_supervisor);
  };
  if (!eventually(is_whole)) throw std::runtime_error("the cluster did not come together");
  return opened_.back();
}

void store_under_test::close() {
  for (; !opened_.empty(); opened_.pop_back()) {
    opened_.back().close();
    listener_.reset();
  }
}

}  // namespace tablecast::testing
