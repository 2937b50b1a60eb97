// Transactions across partitions, and a unique index. Their entities are in both tables.

#include "faults/transaction_history.hpp"
#include "faults/workload.hpp"

#include <mutex>
#include <set>

namespace tablecast::testing {
namespace {

/// Each two that follow one another are in different partitions.
table_key spread(std::string_view workload_name, std::size_t number) {
  return {number / partitions_each % 2 == 0 ? shared_table : second_table,
          partition_of(workload_name, number % partitions_each), std::to_string(number)};
}

std::vector<table_key> spread_all(std::string_view workload_name, std::size_t count) {
  std::vector<table_key> keys;
  while (keys.size() < count) keys.push_back(spread(workload_name, keys.size()));
  return keys;
}

void insert_all(const store& db, const std::vector<table_key>& keys, const property_map& first) {
  store_transaction all;
  for (const auto& [table, key] : keys)
    all.add(table, transaction().insert({key.partition_key, key.row_key, first}));
  db.commit(all).value();
}

/// Transfers among accounts, whose sum holds in every multi-get. The first account also counts the
/// transfers that had a request id, each of which is sent twice.
class wires final : public workload {
 public:
  wires() : workload({"wires"}) {}

  void set_up(worker& self) override {
    insert_all(self.site.db(), accounts_, {{"n", opening_balance}, {"requests", 0}});
  }

  void step(worker& self) override {
    const store db = self.site.db();
    switch (self.draw(4)) {
      case 0: return check(self);
      case 1: return send_twice(db, transfer(self, /*is_counted=*/true));
      default: db.commit(transfer(self, /*is_counted=*/false)).value();
    }
  }

  void check(worker& self) override {
    const std::int32_t least = acknowledged_;
    const std::int32_t counted = demand_sum(self.site.db());
    demand(least <= counted, "a transfer with a request id is lost");
    demand(counted <= sent_, "a transfer with a request id was made twice");
  }

  void check_restored(const store& copy) override { demand_sum(copy); }

 private:
  static constexpr std::int32_t opening_balance = 100;

  store_transaction transfer(worker& self, bool is_counted) const {
    const std::size_t payer = is_counted ? 0 : self.draw(accounts_.size());
    const std::size_t payee = (payer + 1 + self.draw(accounts_.size() - 1)) % accounts_.size();
    const auto amount = static_cast<std::int32_t>(self.draw(opening_balance)) - 50;
    store_transaction both;
    for (const auto& [account, change] : {std::pair(payer, -amount), std::pair(payee, amount)}) {
      const auto& [table, key] = accounts_[account];
      patch changes = patch().increment("n", change);
      if (is_counted && account == 0) changes.increment("requests", 1);
      both.add(table, transaction().update(key.partition_key, key.row_key, changes));
    }
    return both;
  }

  void send_twice(const store& db, store_transaction whole) {
    whole.request_id(std::to_string(++sent_));
    const result<std::vector<etag>> first = db.commit(whole);
    const std::vector<etag> second = db.commit(whole).value();
    ++acknowledged_;
    demand(!first || *first == second, "a transfer with a request id was made twice");
  }

  /// Returns the count of requests.
  std::int32_t demand_sum(const store& db) const {
    const std::vector<std::optional<entity>> found = db.get_many(accounts_).value();
    std::int32_t sum = 0;
    for (const std::optional<entity>& each : found) {
      demand(each.has_value(), "an account has vanished");
      sum += number_in(each.value());
    }
    demand(sum == std::ssize(found) * opening_balance, "the wired accounts sum to {}", sum);
    return found[0].value()["requests"].as<std::int32_t>();
  }

  const std::vector<table_key> accounts_ = wired_accounts();
  std::atomic<std::int32_t> sent_ = 0;
  std::atomic<std::int32_t> acknowledged_ = 0;
};

/// The cells are pairs of doctors, of whom one must stay on duty. A transaction reads both and
/// writes one, so only a serializable store keeps that so. Plain calls take part, and all is
/// recorded.
class skews final : public workload {
 public:
  skews() : workload({"skews", 3}) {}

  void set_up(worker& self) override {
    insert_all(self.site.db(), cells_, {{"n", 0}, {"on_duty", true}});
  }

  void step(worker& self) override {
    const store db = self.site.db();
    const std::size_t cell = self.draw(cells_.size());
    switch (self.draw(8)) {
      case 0: return record([&](auto& call) { read_alone(db, cell, call); });
      case 1: return record([&](auto& call) { return_to_duty(db, cell, call); });
      case 2: return record([&](auto& call) { query_partition(db, cell, call); });
      case 3: return record([&](auto& call) { swap_duties(db, cell, call); });
      default: record([&](auto& call) { change_duty(db, cell, call); });
    }
  }

  void check(worker& self) override {
    const store db = self.site.db();
    for (std::size_t cell = 0; cell < cells_.size(); ++cell)
      record([&](auto& call) { read_alone(db, cell, call); });
    demand_serializable(history_);
    check_restored(db);
  }

  void check_restored(const store& copy) override {
    const std::vector<std::optional<entity>> found = copy.get_many(cells_).value();
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
      demand(is_on_duty(found[cell].value()) || is_on_duty(found[partner_of(cell)].value()),
             "the history is not serializable: both doctors of a pair are off duty");
    }
  }

 private:
  static bool is_on_duty(const entity& doctor) { return doctor["on_duty"].as<bool>(); }
  static std::size_t partner_of(std::size_t cell) { return cell ^ 1U; }

  entity read_alone(const store& db, std::size_t cell, recorded_transaction& call) const {
    const auto& [table, key] = cells_[cell];
    entity found = db.open_table(table)->get(key.partition_key, key.row_key).value();
    call.read[cell] = number_in(found);
    return found;
  }

  void query_partition(const store& db, std::size_t cell, recorded_transaction& call) const {
    const auto& [table, key] = cells_[cell];
    const page<> found =
        db.open_table(table)->query_page(prop("PartitionKey") == key.partition_key).value();
    for (const entity& each : found.entities) call.read[std::stoul(each.row_key)] = number_in(each);
  }

  entity changed(entity doctor, bool is_to_be_on_duty, recorded_transaction& call) {
    doctor["n"] = call.written[std::stoul(doctor.row_key)] = ++last_value_;
    doctor["on_duty"] = is_to_be_on_duty;
    return doctor;
  }

  void return_to_duty(const store& db, std::size_t cell, recorded_transaction& call) {
    const entity doctor = changed(read_alone(db, cell, call), true, call);
    db.open_table(cells_[cell].table)->replace(doctor).value();
  }

  std::pair<entity, entity> read_pair(transaction_scope& scope, std::size_t cell,
                                      recorded_transaction& call) const {
    call.read.clear();
    call.written.clear();
    const auto read = [&](std::size_t which) {
      const auto& [table, key] = cells_[which];
      entity found = scope.get(table, key.partition_key, key.row_key).value();
      call.read[which] = number_in(found);
      return found;
    };
    return {read(cell), read(partner_of(cell))};
  }

  // One who must stay on duty writes nothing, which makes a transaction that only reads.
  void change_duty(const store& db, std::size_t cell, recorded_transaction& call) {
    const auto change = [&](transaction_scope& scope) {
      const auto [doctor, partner] = read_pair(scope, cell, call);
      if (is_on_duty(doctor) && !is_on_duty(partner)) return;
      scope.add(cells_[cell].table,
                transaction().replace(changed(doctor, !is_on_duty(doctor), call)));
    };
    db.transact(change).value();
  }

  void swap_duties(const store& db, std::size_t cell, recorded_transaction& call) {
    const auto swap = [&](transaction_scope& scope) {
      const auto [doctor, partner] = read_pair(scope, cell, call);
      scope
          .add(cells_[cell].table,
               transaction().replace(changed(doctor, is_on_duty(partner), call)))
          .add(cells_[partner_of(cell)].table,
               transaction().replace(changed(partner, is_on_duty(doctor), call)));
    };
    db.transact(swap).value();
  }

  void record(const std::function<void(recorded_transaction&)>& make) {
    recorded_transaction call{.began = ++time_};
    const error outcome = outcome_of_call([&] { make(call); });
    call.ended = ++time_;
    call.outcome = outcome.code();
    demand(outcome != errc::not_found, "a doctor has vanished");
    const std::lock_guard lock(mutex_);
    history_.push_back(std::move(call));
    result<void>(outcome).value();
  }

  // Cells 0 and 6 share a partition, as do 1 and 7.
  const std::vector<table_key> cells_ = spread_all(is.name, 8);
  std::atomic<std::int32_t> last_value_ = 0;
  std::atomic<std::uint64_t> time_ = 0;
  std::mutex mutex_;
  std::vector<recorded_transaction> history_;
};

/// New entities race for each name, by plain inserts and by transactions. Some winners give it up.
class claims final : public workload {
 public:
  claims() : workload({"claims"}) {}

  void set_up(worker& self) override {
    table_in(self.site.db()).create_index("names", {.on = {"name"}, .unique = true}).value();
  }

  void step(worker& self) override {
    const store db = self.site.db();
    const std::int32_t number = ++last_number_;
    const std::int32_t name = number / racers;
    const entity claimant(partition_of(is.name, self.draw(partitions_each)), std::to_string(number),
                          {{"name", name}});
    const error refusal =
        self.draw(2) == 0
            ? table_in(db).insert(claimant).error()
            : db.commit(store_transaction().add(second_table, transaction().insert(claimant)))
                  .error();
    if (refusal == errc::unique_violation) return;
    result<void>(refusal).value();

    std::unique_lock lock(mutex_);
    demand(taken_.insert(name).second, "two entities have won the name {}", name);
    if (self.draw(2) == 0) return;
    taken_.erase(name);
    lock.unlock();
    table_in(db).erase(claimant).value();
  }

  void check(worker& self) override {
    const std::set<std::int32_t> stored = demand_unique(self.site.db());
    demand(std::ranges::includes(stored, taken_), "an entity that has won a name is lost");
  }

  void check_restored(const store& copy) override { demand_unique(copy); }

 private:
  static constexpr std::int32_t racers = 4;

  static table table_in(const store& db) { return db.open_table(second_table).value(); }

  static std::set<std::int32_t> demand_unique(const store& db) {
    std::set<std::int32_t> names;
    for (const entity& each : table_in(db).query(prop("name").exists())) {
      const auto name = each["name"].as<std::int32_t>();
      demand(names.insert(name).second, "two entities have the name {}", name);
    }
    return names;
  }

  std::atomic<std::int32_t> last_number_ = 0;
  std::mutex mutex_;
  std::set<std::int32_t> taken_;
};

}  // namespace

std::vector<table_key> wired_accounts() { return spread_all("wires", 12); }

std::unique_ptr<workload> wire_transfers() { return std::make_unique<wires>(); }
std::unique_ptr<workload> write_skew() { return std::make_unique<skews>(); }
std::unique_ptr<workload> unique_claims() { return std::make_unique<claims>(); }

}  // namespace tablecast::testing
