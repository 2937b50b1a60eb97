// Each append is a transaction of two new entities. Some are tried again, and old ones are deleted.

#include "faults/workload.hpp"

#include <map>
#include <mutex>

namespace tablecast::testing {
namespace {

/// Few enough that a partition stays within one page.
constexpr std::size_t kept_max = 150;

class appender final : public workload {
 public:
  appender() : workload({"appends"}) {}

  void step(worker& self) override {
    const bool retries = self.draw(8) == 0;
    if (const auto old = take_oldest_kept(retries ? 0 : kept_max)) {
      retries ? append_again(self, *old) : erase(self, *old);
    } else {
      const std::int32_t id = ++last_id_;
      write(self, id, write_kind::insert, fate::kept, fate::gone);
    }
  }

  void check(worker& self) override {
    std::map<std::int32_t, int> halves;
    for (std::size_t i = 0; i < partitions_each; ++i) {
      for (const entity& each : self.rows->read_partition(partition_of(is.name, i)))
        ++halves[number_in(each)];
    }
    for (const auto& [id, found] : halves) {
      demand(found == 2, "half of append {} is there", id);
      demand(fates_.contains(id), "append {} is there, though it was refused or deleted", id);
    }
    for (const auto& [id, known] : fates_)
      demand(known != fate::kept || halves.contains(id), "the acknowledged append {} is lost", id);
  }

 private:
  enum class fate : std::uint8_t { gone, kept, in_doubt };

  /// If more than `spared` are kept. No other thread takes it until it is noted again.
  std::optional<std::int32_t> take_oldest_kept(std::size_t spared) {
    const std::lock_guard lock(mutex_);
    const auto is_kept = [](const auto& each) { return each.second == fate::kept; };
    if (std::cmp_less_equal(std::ranges::count_if(fates_, is_kept), spared)) return std::nullopt;
    return fates_.extract(std::ranges::find_if(fates_, is_kept)).key();
  }

  void erase(worker& self, std::int32_t id) {
    const error outcome =
        outcome_of_call([&] { write(self, id, write_kind::erase, fate::gone, fate::kept); });
    demand(outcome != errc::not_found, "the acknowledged append {} is lost", id);
    result<void>(outcome).value();
  }

  void append_again(worker& self, std::int32_t id) {
    const error outcome = outcome_of_call([&] { commit(self, id, write_kind::insert); });
    note(id, fate::kept);
    demand(outcome != errc::ok, "the acknowledged append {} is lost, or made twice", id);
    result<void>(outcome).value();
  }

  void write(worker& self, std::int32_t id, write_kind kind, fate if_made, fate if_refused) {
    const error outcome = outcome_of_call([&] { commit(self, id, kind); });
    demand(outcome != errc::already_exists, "append {} was made twice", id);
    const fate otherwise = outcome == errc::outcome_unknown ? fate::in_doubt : if_refused;
    note(id, outcome ? otherwise : if_made);
    result<void>(outcome).value();
  }

  void commit(worker& self, std::int32_t id, write_kind kind) const {
    transaction both;
    for (const char half : {'a', 'b'}) {
      both.add(kind, {partition_of(is.name, id % partitions_each),
                      fmt::format("{}{}", half, id),
                      {{"n", id}, {"padding", std::string(id % 1000, half)}}});
    }
    self.rows->commit(both);
  }

  void note(std::int32_t id, fate known) {
    const std::lock_guard lock(mutex_);
    if (known != fate::gone) fates_[id] = known;
  }

  std::atomic<std::int32_t> last_id_ = 0;
  std::mutex mutex_;
  std::map<std::int32_t, fate> fates_;
};

}  // namespace

std::unique_ptr<workload> appends() { return std::make_unique<appender>(); }

}  // namespace tablecast::testing
