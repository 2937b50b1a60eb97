// What an operator does while the other workloads run.

#include "faults/workload.hpp"
#include "support/scratch_directory.hpp"

#include <algorithm>
#include <map>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// For the calls that have no deadline of their own.
constexpr auto patience = 5s;

/// The balancer changes the same ranges.
void tolerate(const result<void>& outcome, std::initializer_list<errc> harmless) {
  if (std::ranges::count(harmless, outcome.error().code()) == 0) outcome.value();
}

class reshaper final : public workload {
 public:
  reshaper() : workload({"reshaping", 1, 1ms}) {}

  // A range may not go to a pool that is drained.
  void step(worker& self) override {
    const error failure = outcome_of_call([&] { reshape(self); });
    const bool is_refusal = failure == errc::invalid_argument || failure == errc::in_use;
    if (!self.site.has_drained_a_node() || !is_refusal) result<void>(failure).value();
  }

 private:
  static void reshape(worker& self) {
    const admin layout = self.site.db().admin();
    const std::array names = {"transfers", "ring", "appends", "registers", "wires", "skews"};
    const std::string key =
        partition_of(names[self.draw(names.size())], self.draw(partitions_each));
    const std::vector<std::string> pools = self.site.pools();
    const std::string& pool = pools[self.draw(pools.size())];
    const std::string followers = std::string(shared_table) + ".";
    switch (self.draw(10)) {
      case 0: return tolerate(layout.split(shared_table, key, patience), {errc::already_exists});
      case 1: return tolerate(layout.merge(shared_table, key, patience), {errc::not_found});
      case 2: return move_follower(layout, followers + "by-n", pool);
      case 3: return move_follower(layout, followers + "totals", pool);
      case 4: return move_follower(layout, std::string(second_table) + ".names", pool);
      case 5: return layout.move(second_table, key, pool, patience).value();
      default: layout.move(shared_table, key, pool, patience).value();
    }
  }

  // One that has gone stale is replaced.
  static void move_follower(const admin& layout, const std::string& name, const std::string& pool) {
    tolerate(layout.move(name, "", pool, patience), {errc::table_not_found});
  }
};

/// `check` compares whichever index is left with the table.
class backfiller final : public workload {
 public:
  backfiller() : workload({"backfills", 1, 20ms}) {}

  void step(worker& self) override {
    const table rows = self.site.db().open_table(shared_table).value();
    tolerate(rows.drop_index("passing"), {errc::index_not_found});
    ++long_calls;
    const index_options definition{.on = {"n"}, .include_all = true, .local = self.draw(2) == 0};
    tolerate(rows.create_index("passing", definition, patience),
             {errc::already_exists, errc::index_not_found});
  }
};

class backup_taker final : public workload {
 public:
  backup_taker() : workload({"backups", 1, 200ms}) {}

  void step(worker& self) override {
    ++long_calls;
    ++later_tries_;
    const auto made = self.site.db().admin().backup(directory_of(self), {.keep = kept}, patience);
    tolerate(made, {errc::in_use});
    if (!made) return;
    acknowledged_ = made->name;
    later_tries_ = 0;
  }

  void check(worker& self) override {
    const auto listed = store::list_backups(directory_of(self));
    const std::string latest = listed && !listed->empty() ? listed->back().name : "";
    // A wrong clock can give a later backup an earlier name, so names cannot be compared.
    const bool is_listed =
        listed && std::ranges::count(*listed, acknowledged_, &backup_info::name) > 0;
    const bool is_replaced = listed && listed->size() >= kept && later_tries_ >= kept;
    demand(
        acknowledged_.empty() || is_listed || is_replaced,
        "the backup {} is lost after {} more tries; the latest is {}, and the listing ended as {}",
        acknowledged_, later_tries_, latest, to_string(listed.error()));
    if (std::exchange(restored_, latest) == latest) return;
    const examples::scratch_directory scratch(self.site.directory());
    const error failure = store::restore(directory_of(self), scratch.path(), {latest}).error();
    demand(!failure, "a backup cannot be restored: {}", to_string(failure));
    self.site.with_store_in(scratch.path(), [&](const store& copy) { demand_sound(self, copy); });
  }

 private:
  static constexpr std::size_t kept = 3;

  static std::filesystem::path directory_of(const worker& self) {
    return self.site.directory() / "backups";
  }

  static void demand_sound(const worker& self, const store& copy) {
    worker reader{self.site, direct_client([&] { return copy; }), {}};
    transfers()->check(reader);
    ring()->check(reader);
    for (const auto make : {wire_transfers, write_skew, unique_claims})
      make()->check_restored(copy);
    for (const std::string& fault : copy.admin().check().value().faults)
      throw breach("a restored store is damaged: " + fault);
  }

  std::string acknowledged_;
  std::size_t later_tries_ = 0;
  std::string restored_;
};

/// Creates a table on two pools, fills it, and drops it.
class dropper final : public workload {
 public:
  dropper() : workload({"drops", 1, 20ms}) {}

  void step(worker& self) override {
    const store db = self.site.db();
    const std::string name = fmt::format("passing{}", ++last_number_);
    const table made = db.create_table(name, {.split_points = {"y"}}).value();
    for (const char* partition : {"x", "y"}) {
      transaction rows;
      for (std::size_t i = 0; i < rows_each; ++i) rows.insert({partition, std::to_string(i)});
      made.commit(rows).value();
    }
    ++long_calls;
    const result<void> dropped = db.drop_table(name);
    drops_[name] = dropped.error().code();
    dropped.value();
  }

  void check(worker& self) override {
    const store db = self.site.db();
    for (const auto& [name, outcome] : drops_) {
      const auto count =
          detail::capture<std::uint64_t>([&] { return db.open_table(name)->count(); });
      if (count.error() == errc::table_not_found) {
        demand(outcome == errc::ok || outcome == errc::outcome_unknown,
               "{} is gone, though its drop ended as {}", name, to_string(outcome));
      } else {
        demand(count.value() == 2 * rows_each, "{} is half dropped", name);
        demand(outcome != errc::ok, "{} is back after its drop", name);
      }
    }
    drops_.clear();
    for (const std::string& name : db.list_tables().value()) {
      if (name.starts_with("passing")) tolerate(db.drop_table(name), {errc::table_not_found});
    }
  }

 private:
  static constexpr std::size_t rows_each = 20;

  int last_number_ = 0;
  std::map<std::string, errc> drops_;
};

}  // namespace

std::unique_ptr<workload> reshaping() { return std::make_unique<reshaper>(); }
std::unique_ptr<workload> backfills() { return std::make_unique<backfiller>(); }
std::unique_ptr<workload> backups() { return std::make_unique<backup_taker>(); }
std::unique_ptr<workload> drops() { return std::make_unique<dropper>(); }

}  // namespace tablecast::testing
