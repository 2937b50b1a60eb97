#include "etcd_log.hpp"

#include "etcd_keys.hpp"
#include "platform.hpp"
#include "sealed_record.hpp"

#include <fmt/format.h>
#include <cereal/types/utility.hpp>

namespace tablecast::cluster {
namespace {

using namespace std::chrono_literals;

/// etcd takes one request at a time, and none of over 1.5 MiB.
constexpr std::size_t part_bytes_max = 256 << 10;
constexpr std::int64_t page_parts = 64;
constexpr std::uint64_t page_bytes = 32 << 20;  ///< Once they are decompressed.

/// Longer than etcd takes to elect a leader.
constexpr auto append_patience = 5s;

/// Every change compares and swaps this. No value of it comes twice, so a request that arrives late
/// changes nothing.
struct log_head {
  std::uint64_t epoch = 0;
  std::uint64_t writer = 0;  ///< Random for each fence.
  log_offset end{};

  void serialize(auto& archive) { archive(epoch, writer, end); }
};

/// Starts a record's part 0, which is stored last, together with the head.
struct record_header {
  std::uint64_t previous_writer = 0;
  log_offset after;
  std::uint32_t parts = 1;

  void serialize(auto& archive) { archive(previous_writer, after, parts); }
};

class etcd_log final : public shared_log {
 public:
  etcd_log(std::shared_ptr<etcd> client, std::uint64_t id, const log_key& secret)
      : etcd_(std::move(client)),
        secret_(secret),
        prefix_(fmt::format("{}{:016x}/", keys::logs, id)) {}

  page read(const log_offset& after) override {
    const etcd::outcome got = transact(
        {{}, {etcd::get(head_key_), parts_of(after.records + 1, 0, after.records + page_parts)}});
    const auto stored = value_in(got.found[0]);
    const log_offset end = stored ? decode<log_head>(*stored).end : log_offset();
    if (!stored || end.records < after.records) return {page::outcome::lost};

    page found;
    log_offset reached = after;
    for (const etcd::entry& each : got.found[1]) {
      if (each.key != key_of(reached.records + 1, 0)) continue;
      const std::span rest(&each, std::to_address(got.found[1].end()));
      std::optional<record> next = assemble(reached, rest);
      if (!next) break;
      reached = found.records.emplace_back(std::move(*next)).after;
      if (reached.bytes - after.bytes >= page_bytes) break;
    }
    if (reached == after && end != after) return {page::outcome::cut_off};
    found.has_more = reached.records < end.records;
    return found;
  }

  extent fence(std::uint64_t epoch, bool may_create) override {
    const std::vector<etcd::operation> reads{etcd::get(head_key_), etcd::get(begin_key_)};
    const std::uint64_t writer = random_number();
    for (etcd::outcome got = transact({{}, reads});;) {
      const auto stored = value_in(got.found[0]);
      if (!stored && !may_create)
        throw exception(errc::unavailable, "etcd has lost the pool's log");
      head_ = stored ? decode<log_head>(*stored) : log_head();
      if (head_.epoch > epoch) throw exception(taken_over());
      if (head_.writer == writer) {
        const auto begin = value_in(got.found[1]);
        return {begin ? decode<log_offset>(*begin) : log_offset(), head_.end};
      }

      const log_head claimed{epoch, writer, head_.end};
      etcd::transaction claim{{has_value(head_key_, stored)}, reads, reads};
      claim.then.insert(claim.then.begin(), etcd::put(head_key_, encode(claimed)));
      got = transact(std::move(claim));
      if (got.succeeded) got.found.erase(got.found.begin());
    }
  }

  log_offset append(std::string_view plain) override {
    const std::uint64_t number = head_.end.records + 1;
    const log_head next{
        head_.epoch, head_.writer, {number, head_.end.bytes + plain.size(), head_.writer}};
    const std::string sealed = seal_record(secret_, {head_.end, next.end}, plain);
    const std::string_view bytes = sealed;
    record_header header{head_.end.writer, next.end};
    for (std::size_t start = part_bytes_max; start < bytes.size(); start += part_bytes_max) {
      const std::string_view part = bytes.substr(start, part_bytes_max);
      write({etcd::put(key_of(number, header.parts++), std::string(part))}, nullptr);
    }

    std::vector<etcd::operation> last;
    last.push_back(
        etcd::put(key_of(number, 0), encode(std::pair(header, bytes.substr(0, part_bytes_max)))));
    last.push_back(etcd::put(head_key_, encode(next)));
    write(std::move(last), &next);
    head_ = next;
    return head_.end;
  }

  void trim(const log_offset& first_needed) override {
    etcd::operation erasure = etcd::erase(key_of(0, 0));
    erasure.end = key_of(first_needed.records + 1, 0);
    // A log that has been erased must not get a key again.
    transact({{{head_key_}}, {}, {erasure, etcd::put(begin_key_, encode(first_needed))}});
  }

  void erase() override { transact({{}, {etcd::erase_under(prefix_)}}); }

 private:
  static error taken_over() { return {errc::moved, "another node has taken the pool over"}; }

  std::string key_of(std::uint64_t record, std::uint32_t part) const {
    return fmt::format("{}r/{:016x}.{:04x}", prefix_, record, part);
  }

  etcd::operation parts_of(std::uint64_t record, std::uint32_t part, std::uint64_t last) const {
    etcd::operation range = etcd::get(key_of(record, part));
    range.end = key_of(last + 1, 0);
    range.limit = page_parts;
    return range;
  }

  /// For what may be left undone, or done again.
  etcd::outcome transact(etcd::transaction asked) const {
    asked.is_repeatable = true;
    auto got = detail::capture<etcd::outcome>([&] { return etcd_->transact(asked); });
    if (!got) throw exception(errc::unavailable, got.error().message());
    return std::move(*got);
  }

  /// From its part 0, which `found` starts with. Empty unless it follows that offset, and is whole.
  std::optional<record> assemble(const log_offset& previous,
                                 std::span<const etcd::entry> found) const {
    const auto [header, first] =
        decode<std::pair<record_header, std::string_view>>(found.front().value);
    if (header.previous_writer != previous.writer) return std::nullopt;

    record whole{std::string(first), header.after};
    std::vector<etcd::entry> more;
    const std::uint64_t number = header.after.records;
    for (std::uint32_t part = 1; part < header.parts; ++part) {
      if ((found = found.subspan(1)).empty())
        found = more = std::move(transact({{}, {parts_of(number, part, number)}}).found[0]);
      if (found.empty() || found.front().key != key_of(number, part)) return std::nullopt;
      whole.bytes += found.front().value;
    }
    whole.bytes = unseal_record(secret_, {previous, header.after}, std::move(whole.bytes));
    return whole;
  }

  /// Sends the same transaction until it gets an answer, since one that timed out may yet be
  /// carried out. `next` is the head that it stores, if it ends a record.
  void write(std::vector<etcd::operation> steps, const log_head* next) const {
    const etcd::transaction change{{{head_key_, encode(head_)}},
                                   std::move(steps),
                                   {etcd::get(head_key_)},
                                   /*is_repeatable=*/true};
    bool is_in_doubt = false;
    for (const time_point give_up = steady_now() + append_patience;; sleep_for(50ms)) {
      const auto made = detail::capture<etcd::outcome>([&] { return etcd_->transact(change); });
      if (made) return check(*made, next, is_in_doubt);
      is_in_doubt = is_in_doubt || made.error() == errc::outcome_unknown;
      if (steady_now() < give_up) continue;
      throw exception(is_in_doubt && next != nullptr ? errc::outcome_unknown : errc::unavailable,
                      "the pool's log cannot be written: " + made.error().message());
    }
  }

  void check(const etcd::outcome& made, const log_head* next, bool is_in_doubt) const {
    if (made.succeeded) return;
    const auto stored = value_in(made.found[0]);
    const log_head found = stored ? decode<log_head>(*stored) : log_head();
    if (next != nullptr && found.end == next->end) return;

    const bool is_lost = !stored || found.end.records < head_.end.records;
    const error cause = is_lost || found.epoch <= head_.epoch
                            ? error(errc::unavailable, "etcd has lost the pool's log")
                            : taken_over();
    // Another try, which the client may have sent by itself, can have come before the new leader.
    const bool may_be_made = next != nullptr && (is_lost ? is_in_doubt : found.end != head_.end);
    throw exception(may_be_made ? errc::outcome_unknown : cause.code(), cause.message());
  }

  const std::shared_ptr<etcd> etcd_;
  const log_key secret_;
  const std::string prefix_;
  const std::string head_key_ = prefix_ + "head";
  const std::string begin_key_ = prefix_ + "begin";
  log_head head_;
};

}  // namespace

std::unique_ptr<shared_log> open_etcd_log(std::shared_ptr<etcd> client, std::uint64_t id,
                                          const log_key& key) {
  return std::make_unique<etcd_log>(std::move(client), id, key);
}

}  // namespace tablecast::cluster
