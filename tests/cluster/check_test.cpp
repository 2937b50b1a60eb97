// `check` of an index that is on another node than its table.

#include "member.hpp"
#include "support/bulk_insert.hpp"
#include "support/etcd_process.hpp"
#include "support/testing.hpp"

#include <atomic>

namespace tablecast::testing {
namespace {

class frame_counter final : public channel_owner {
 public:
  frame_counter(std::shared_ptr<channel_owner> real, std::atomic<std::size_t>& frames)
      : real_(std::move(real)), frames_(frames) {}

  void on_open(const std::shared_ptr<channel>& opened) override { real_->on_open(opened); }
  void on_frame(const basp::frame& received) override {
    ++frames_;
    real_->on_frame(received);
  }
  void on_closed(const error& reason) override { real_->on_closed(reason); }
  bool wants_more() const override { return real_->wants_more(); }

 private:
  const std::shared_ptr<channel_owner> real_;
  std::atomic<std::size_t>& frames_;
};

/// Counts the replies that come through the connections that it makes.
class counting_transport final : public transport {
 public:
  counting_transport(std::unique_ptr<transport> real, std::atomic<std::size_t>& replies)
      : real_(std::move(real)), replies_(replies) {}

  std::uint16_t listen(const endpoint& where, owner_factory make_owner,
                       std::function<void(std::string)> warn) override {
    return real_->listen(where, std::move(make_owner), std::move(warn));
  }
  void stop_listening() override { real_->stop_listening(); }
  void connect(const endpoint& where, std::shared_ptr<channel_owner> owner) override {
    real_->connect(where, std::make_shared<frame_counter>(std::move(owner), replies_));
  }
  void stop() override { real_->stop(); }

 private:
  const std::unique_ptr<transport> real_;
  std::atomic<std::size_t>& replies_;
};

/// Two nodes in this process. The table is on a, and its index on b.
struct parted_index {
  parted_index() {
    rows.create_index("by-n", {{"n"}}).value();
    a.admin().move("rows.by-n", "", "b").value();
  }
  parted_index(const parted_index&) = delete;
  ~parted_index() {
    b.close();
    a.close();
  }

  store open(const std::string& name) {
    environment world;
    world.make_transport = [this](auto... arguments) {
      return std::make_unique<counting_transport>(make_socket_transport(arguments...), replies);
    };
    const options settings{.balancing = {.enabled = false}, .log = {}};
    return cluster::join(directory.path() / name, {name, {server.url()}, "127.0.0.1:0"}, settings,
                         world);
  }

  examples::etcd_process server;
  scratch_directory directory;
  std::atomic<std::size_t> replies = 0;
  store a = open("a");
  store b = open("b");
  table rows = a.create_table("rows", {.pool = "a"}).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checking, parted_index)

BOOST_AUTO_TEST_CASE(rows_on_other_nodes_are_read_in_batches) {
  constexpr int count = 10'000;
  std::vector<entity> entities;
  entities.reserve(count);
  for (int i = 0; i < count; ++i) entities.push_back({"p", std::to_string(i), {{"n", i}}});
  examples::bulk_insert(rows, entities);
  rows.wait_for_index("by-n").value();

  for (const store& node : {a, b}) {
    replies = 0;
    const check_report report = node.admin().check().value();
    BOOST_TEST(report.faults.empty());
    BOOST_TEST(report.indexes == 1U);
    BOOST_TEST(replies > 0U);
    BOOST_TEST(replies < entities.size() / 10);
  }
}

BOOST_AUTO_TEST_CASE(a_batch_may_be_larger_than_a_request) {
  for (int i = 0; i < 24; ++i) {
    entity large{"p", std::to_string(i), {{"n", i}}};
    for (int each = 0; each < 15; ++each)
      large["p" + std::to_string(each)] = binary(60'000, std::byte{1});
    rows.insert(large).value();
  }
  BOOST_TEST(b.admin().check()->faults.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
