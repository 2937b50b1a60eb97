// Transfers between two accounts: each checks the payer's balance, and changes both.

#include <tablecast/store.hpp>

#include "support/example.hpp"
#include "systems/byte_store.hpp"
#include "workloads.hpp"

#include <fmt/format.h>

#include <atomic>
#include <random>

namespace tablecast::bench {
namespace {

constexpr std::size_t transfers_in_flight = 64;
constexpr std::size_t transfer_count = 150'000;
constexpr std::size_t account_count = 100'000;
constexpr std::size_t hot_account_count = 10;
constexpr std::int64_t opening_balance = 1'000'000;

/// Each hundred share a partition.
entity account(std::size_t number) {
  return {fmt::format("{:04}", number / batch_size),
          fmt::format("{:02}", number % batch_size),
          {{balance_property, opening_balance}}};
}

std::vector<entity> all_accounts(const trial& given) {
  std::vector<entity> accounts;
  while (accounts.size() < given.scaled(account_count))
    accounts.push_back(account(accounts.size()));
  return accounts;
}

using account_pair = std::pair<std::size_t, std::size_t>;

/// Makes the pair of each transfer, given its number and the number of accounts.
using pairing = std::function<account_pair(std::size_t, std::size_t)>;

// In these two, transfers that are close in time go to different partitions, and share no account.

account_pair across_halves(std::size_t transfer, std::size_t accounts) {
  const std::size_t payer = transfer * (batch_size + 1) % (accounts / 2);
  const std::size_t other = payer + (accounts / 2);
  return transfer % 2 == 0 ? account_pair(payer, other) : account_pair(other, payer);
}

account_pair within_a_partition(std::size_t transfer, std::size_t accounts) {
  const std::size_t payer = 2 * (across_halves(transfer, accounts).first % (accounts / 2));
  return {payer, payer + 1};
}

account_pair among_few(std::size_t transfer, std::size_t /*accounts*/) {
  std::mt19937 dice(transfer);
  const std::size_t payer = dice() % hot_account_count;
  const std::size_t payee = (payer + 1 + (dice() % (hot_account_count - 1))) % hot_account_count;
  return {payer * batch_size, payee * batch_size};
}

transaction transfer_between(const entity& payer, const entity& payee) {
  return transaction()
      .update(payer.partition_key, payer.row_key,
              patch().increment(balance_property, -1).only_if(prop(balance_property) >= 1))
      .update(payee.partition_key, payee.row_key, patch().increment(balance_property, 1));
}

template <class Transaction>
struct transfer_run {
  std::vector<Transaction> transfers;
  stopwatch watch{transfers.size()};
  std::atomic<std::size_t> next = 0;
};

/// `target` is a table or a store.
template <class Transaction>
pending<void> commit_until_done(auto target, transfer_run<Transaction>* run) {
  for (std::size_t i = run->next++; i < run->transfers.size(); i = run->next++) {
    const auto began = stopwatch::clock::now();
    const auto committed = co_await target.commit(run->transfers[i]);
    if (!committed) co_return committed.error();
    run->watch.record(i, began);
  }
  co_return result<void>();
}

template <class Transaction>
measurement commit_concurrently(const auto& target, std::vector<Transaction> transfers) {
  transfer_run<Transaction> run{std::move(transfers)};
  std::vector<pending<void>> clients;
  while (clients.size() < transfers_in_flight)
    clients.push_back(commit_until_done(target.async(), &run));
  // All must end before an error is thrown, since they refer to `run`.
  std::vector<result<void>> outcomes;
  for (pending<void>& each : clients) outcomes.push_back(each.wait());
  for (const result<void>& each : outcomes) each.value();
  return run.watch.finish();
}

enum class transfer_way : std::uint8_t { entity_group, one_pool, two_pools };

measurement transfer_in_tablecast(const trial& given, transfer_way way, const pairing& pair_of,
                                  std::size_t count) {
  const std::vector<entity> accounts = all_accounts(given);
  options settings;
  table_options layout;
  if (way == transfer_way::two_pools) {
    settings = {.pools = {{"one"}, {"two"}}, .balancing = {.enabled = false}};
    const std::size_t upper = pair_of(0, accounts.size()).second >= accounts.size() / 2
                                  ? accounts.size() / 2
                                  : hot_account_count / 2 * batch_size;
    layout.split_points = {accounts[upper].partition_key};
  }
  const store db = store::open(given.directory, settings).value();
  const table rows = db.create_table("bench", layout).value();
  for (std::size_t first = 0; first < accounts.size(); first += batch_size) {
    transaction group;
    for (const entity& each : std::span(accounts).subspan(first, batch_size)) group.insert(each);
    rows.commit(group).value();
  }
  for (const entity& each : accounts) rows.get(each.partition_key, each.row_key).value();

  std::vector<transaction> groups;
  std::vector<store_transaction> wholes;
  for (std::size_t i = 0; i < given.scaled(count); ++i) {
    const auto [payer, payee] = pair_of(i, accounts.size());
    transaction next = transfer_between(accounts[payer], accounts[payee]);
    way == transfer_way::entity_group ? groups.push_back(std::move(next))
                                      : void(wholes.emplace_back().add("bench", std::move(next)));
  }
  const measurement measured = groups.empty() ? commit_concurrently(db, std::move(wholes))
                                              : commit_concurrently(rows, std::move(groups));
  std::int64_t total = 0;
  for (const entity& each : rows.query()) total += each[balance_property].as<std::int64_t>();
  examples::expect(total == std::ssize(accounts) * opening_balance, "the balances keep their sum");
  return measured;
}

measurement transfer_in_peer(const trial& given, const opener& open, const pairing& pair_of) {
  const std::vector<entity> accounts = all_accounts(given);
  const std::unique_ptr<subject> system = open(given.directory);
  for (std::size_t first = 0; first < accounts.size(); first += system->batch_max())
    system->insert(std::span(accounts).subspan(first, system->batch_max()))();
  auto& bank = dynamic_cast<byte_store&>(*system);
  std::vector<call> calls;
  for (std::size_t i = 0; i < given.scaled(transfer_count); ++i) {
    const auto [payer, payee] = pair_of(i, accounts.size());
    calls.push_back(bank.transfer(accounts[payer], accounts[payee]));
  }
  const measurement measured =
      time_calls_on_threads(calls, given.with_threads(transfers_in_flight)).first;
  examples::expect(bank.total_balance() == std::ssize(accounts) * opening_balance,
                   "the balances keep their sum");
  return measured;
}

std::vector<contender> transfers_by(const pairing& pair_of, std::size_t count_across_pools) {
  const auto in_tablecast = [=](transfer_way way, std::size_t count) {
    return [=](const trial& given) { return transfer_in_tablecast(given, way, pair_of, count); };
  };
  const auto in_peer = [=](const opener& open) {
    return [=](const trial& given) { return transfer_in_peer(given, open, pair_of); };
  };
  return {{"tablecast", "its defaults", in_tablecast(transfer_way::one_pool, transfer_count)},
          {"two-pools", "store::commit", in_tablecast(transfer_way::two_pools, count_across_pools)},
          {"rocksdb", "TransactionDB", in_peer(rocksdb_with_transactions())},
          {"sqlite", "rowids", in_peer(sqlite_with_rowids())},
          {"sqlite", "no rowids", in_peer(sqlite_without_rowids())}};
}

}  // namespace

std::vector<contender> transfer_64() {
  std::vector<contender> all = transfers_by(across_halves, transfer_count / 2);
  all.push_back({"one-partition", "table::commit", [](const trial& given) {
                   return transfer_in_tablecast(given, transfer_way::entity_group,
                                                within_a_partition, transfer_count);
                 }});
  return all;
}

std::vector<contender> transfer_hot() { return transfers_by(among_few, transfer_count / 15); }

}  // namespace tablecast::bench
