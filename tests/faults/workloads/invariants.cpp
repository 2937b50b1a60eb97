// Two workloads that keep no record: every snapshot of a partition must be right in itself.

#include "faults/workload.hpp"

#include <set>

namespace tablecast::testing {
namespace {

/// Reads a partition, demands its invariant, and changes some entities under their ETags.
class rewriting : public workload {
 public:
  using workload::workload;

  void set_up(worker& self) override {
    for (std::size_t i = 0; i < partitions_each; ++i) {
      transaction all;
      for (std::int32_t row = 0; row < size; ++row)
        all.insert({partition_of(is.name, i), std::to_string(row), {{"n", first_number(row)}}});
      self.rows->commit(all);
    }
  }

  void step(worker& self) override {
    std::vector<entity> rows = read(self, self.draw(partitions_each));
    self.rows->commit(change(self, rows));
  }

  void check(worker& self) override {
    for (std::size_t i = 0; i < partitions_each; ++i) read(self, i);
  }

 protected:
  static constexpr std::int32_t size = 10;

  virtual std::int32_t first_number(std::int32_t row) const = 0;
  virtual void demand_invariant(const std::vector<entity>& rows) const = 0;
  virtual transaction change(worker& self, std::vector<entity>& rows) const = 0;

 private:
  std::vector<entity> read(worker& self, std::size_t partition) const {
    std::vector<entity> rows = self.rows->read_partition(partition_of(is.name, partition));
    demand(rows.size() == size, "{}{} has {} entities", is.name, partition, rows.size());
    demand_invariant(rows);
    return rows;
  }
};

class bank final : public rewriting {
 public:
  bank() : rewriting({"transfers"}) {}

 private:
  static constexpr std::int32_t opening_balance = 100;

  std::int32_t first_number(std::int32_t /*row*/) const override { return opening_balance; }

  void demand_invariant(const std::vector<entity>& rows) const override {
    std::int32_t sum = 0;
    for (const entity& each : rows) sum += number_in(each);
    demand(sum == size * opening_balance, "the accounts of {} sum to {}", rows[0].partition_key,
           sum);
  }

  transaction change(worker& self, std::vector<entity>& rows) const override {
    const std::size_t payer = self.draw(size);
    entity& from = rows[payer];
    entity& to = rows[(payer + 1 + self.draw(size - 1)) % size];
    const auto amount = static_cast<std::int32_t>(1 + self.draw(opening_balance));
    from["n"] = number_in(from) - amount;
    to["n"] = number_in(to) + amount;
    return transaction().replace(from).replace(to);
  }
};

/// Each entity's number is the RowKey of the next.
class linked_ring final : public rewriting {
 public:
  linked_ring() : rewriting({"ring"}) {}

 private:
  std::int32_t first_number(std::int32_t row) const override { return (row + 1) % size; }

  void demand_invariant(const std::vector<entity>& rows) const override {
    std::set<std::int32_t> visited;
    std::int32_t at = 0;
    while (visited.insert(at).second) at = number_in(rows.at(at));
    demand(at == 0 && visited.size() == size, "{} is no longer one ring", rows[0].partition_key);
  }

  // a, b, c, d becomes a, c, b, d.
  transaction change(worker& self, std::vector<entity>& rows) const override {
    entity& a = rows[self.draw(size)];
    entity& b = rows[number_in(a)];
    entity& c = rows[number_in(b)];
    std::swap(a["n"], b["n"]);
    std::swap(b["n"], c["n"]);
    return transaction().replace(a).replace(b).replace(c);
  }
};

}  // namespace

std::unique_ptr<workload> transfers() { return std::make_unique<bank>(); }
std::unique_ptr<workload> ring() { return std::make_unique<linked_ring>(); }

}  // namespace tablecast::testing
