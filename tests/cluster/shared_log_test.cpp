// A pool's log in a real etcd, and the replicas that follow it.

#include "etcd_client.hpp"
#include "etcd_keys.hpp"
#include "etcd_log.hpp"
#include "pool/pool.hpp"
#include "pool/replication.hpp"
#include "rows/slice.hpp"
#include "support/etcd_process.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

using outcome = shared_log::page::outcome;

struct two_replicas {
  std::shared_ptr<shared_log> open_log() const {
    return cluster::open_etcd_log(client, address.id, secret);
  }

  replica_ptr open_replica(const std::string& name) {
    return std::make_shared<replica>(pool_label{1, "pool", 1}, directory.path() / name, context,
                                     open_mode::create_if_missing, replica_state{address, secret});
  }

  void catch_up(replica& follower) const {
    for (bool has_more = true; has_more;) {
      const shared_log::page found = open_log()->read(follower.state().applied);
      BOOST_REQUIRE(found.is == outcome::read);
      apply_records(follower, found.records);
      has_more = found.has_more;
    }
  }

  pool_ptr lead(const replica_ptr& stored, std::uint64_t epoch) const {
    const std::shared_ptr<shared_log> log = open_log();
    log->fence(epoch, /*may_create=*/true);
    catch_up(*stored);
    return std::make_shared<pool>(stored, epoch, log);
  }

  static effects put(const std::string& key, std::optional<std::string> value) {
    return {{}, {{column::rows, row_key_of({1, 0}, "p", key), std::move(value)}}};
  }

  static result<etag> write(const pool_ptr& home, write_kind kind, const std::string& row,
                            const write_id& id) {
    return write(home, write_request::of(kind, {"p", row}).value(), id);
  }

  static result<etag> write(const pool_ptr& home, write_request request, const write_id& id) {
    request.id = id;
    slice_write work{std::move(request)};
    slice rows({{{{1, 0}, ""}}, home});
    rows.look_up(work, read_tier::any);
    const promise<etag> written;
    BOOST_REQUIRE(rows.write(work, written));
    return written.get_future().wait();
  }

  const examples::etcd_process server;
  const std::shared_ptr<cluster::etcd> client = cluster::connect_to_etcd({"a", {server.url()}});
  const log_address address{7};
  const log_key secret{1, 2, 3, 4};
  const scratch_directory directory;
  pool_context context{database_resources(16 << 20), stamp_clock(), durability::synced, 1 << 20};
  const replica_ptr first = open_replica("first");
  const replica_ptr second = open_replica("second");
};

BOOST_FIXTURE_TEST_SUITE(shared_logs, two_replicas)

BOOST_AUTO_TEST_CASE(records_of_any_size_are_read_whole_and_in_order) {
  const auto log = open_log();
  log->fence(1, /*may_create=*/true);
  std::mt19937_64 dice = seeded_random();
  std::vector<std::string> written;
  for (const std::size_t bytes : {0, 1, 256 << 10, (256 << 10) + 1, 17 << 20, 5}) {
    std::string& record = written.emplace_back(bytes, '\0');
    std::ranges::generate(record, [&] { return static_cast<char>(dice()); });
    log->append(record);
  }

  std::vector<std::string> read;
  for (log_offset reached; read.size() < written.size();) {
    const shared_log::page found = open_log()->read(reached);
    BOOST_REQUIRE(!found.records.empty());
    for (const shared_log::record& each : found.records) read.push_back(each.bytes);
    reached = found.records.back().after;
  }
  BOOST_TEST((read == written));
}

BOOST_AUTO_TEST_CASE(a_reader_is_told_when_the_log_does_not_go_on_from_where_it_is) {
  const auto log = open_log();
  BOOST_TEST((log->read({}).is == outcome::lost));
  log->fence(1, /*may_create=*/true);
  const log_offset one = log->append("one");
  const log_offset two = log->append("two");
  log->trim(one);
  BOOST_TEST((log->read({}).is == outcome::cut_off));
  BOOST_TEST(log->read(one).records.at(0).bytes == "two");
  BOOST_TEST((open_log()->fence(1, /*may_create=*/false).begin == one));

  // It starts again, as after a restore of etcd.
  log->erase();
  log->fence(1, /*may_create=*/true);
  log->append("uno");
  BOOST_TEST((log->read(two).is == outcome::lost));
  BOOST_TEST((log->read(one).is == outcome::cut_off));
  log->append("dos");
  BOOST_TEST((log->read(one).is == outcome::cut_off));
}

BOOST_AUTO_TEST_CASE(a_record_is_read_only_with_its_key_and_as_it_was_written) {
  const auto failure_of = [](shared_log& log) { return capture_all<void>([&] { log.read({}); }); };
  const auto log = open_log();
  log->fence(1, /*may_create=*/true);
  log->append("a record");
  BOOST_TEST(fails_with(failure_of(*cluster::open_etcd_log(client, address.id, {4, 3, 2, 1})),
                        errc::corruption));

  const cluster::etcd::entry stored =
      client->transact({{}, {cluster::etcd::get_under(cluster::keys::logs)}}).found[0].back();
  for (std::size_t i = 0; i < stored.value.size(); ++i) {
    std::string changed = stored.value;
    changed[i] = static_cast<char>(changed[i] ^ 4);
    client->transact({{}, {cluster::etcd::put(stored.key, changed)}});
    const auto found = capture_all<shared_log::page>([&] { return log->read({}); });
    BOOST_TEST((!found || found->records.empty()), "with byte " << i << " changed");
  }
  client->transact({{}, {cluster::etcd::put(stored.key, stored.value)}});
  BOOST_TEST(log->read({}).records.at(0).bytes == "a record");
}

BOOST_AUTO_TEST_CASE(a_leader_that_has_been_fenced_writes_nothing_more) {
  const pool_ptr old = lead(first, 1);
  old->apply(put("a", "kept")).get();
  const pool_ptr next = lead(second, 2);
  BOOST_TEST(fails_with(old->apply(put("a", "late")).wait(), errc::moved));
  BOOST_TEST(fails_with(old->confirm_leadership().wait(), errc::moved));
  BOOST_TEST(fails_with(capture_all<void>([&] { lead(first, 1); }), errc::moved));

  next->apply(put("b", "new")).get();
  catch_up(*first);
  BOOST_TEST(first->data().get(column::rows, row_key_of({1, 0}, "p", "a")).value() == "kept");
  BOOST_TEST(digest_of(*first, {}, {}) == digest_of(*second, {}, {}));
}

BOOST_AUTO_TEST_CASE(the_next_leader_tells_a_repeat_and_keeps_a_partitions_order) {
  const auto repeat = [](write_id id) { return id.is_repeat = true, id; };
  const write_id refused{9, 0, 1, 1};
  const write_id made{9, 1, 2, 1};
  const pool_ptr old = lead(first, 1);
  BOOST_TEST(fails_with(write(old, write_kind::erase, "a", refused), errc::not_found));
  const etag version = write(old, write_kind::insert, "a", made).value();

  const pool_ptr next = lead(second, 2);
  BOOST_TEST(fails_with(write(next, write_kind::erase, "a", repeat(refused)), errc::unavailable));
  BOOST_TEST(write(next, write_kind::insert, "a", repeat(made)).value() == version);
  BOOST_TEST(!write(next, write_kind::insert, "b", repeat({9, 2, 3, 1})).error());
  BOOST_TEST(fails_with(write(next, write_kind::insert, "a", {9, 1, 4, 1}), errc::already_exists));
  BOOST_TEST(fails_with(write(next, write_kind::insert, "c", {9, 1, 5, /*pool=*/2}), errc::moved));
}

BOOST_AUTO_TEST_CASE(a_repeated_increment_returns_what_its_first_try_left) {
  const auto increment = [](const pool_ptr& home, const write_id& id) {
    const write_request request =
        write_request::of_patch({"p", "r"}, patch().increment("n").create_if_absent()).value();
    write(home, request, id).value();
    return request.returned->to_entities().at(0)->get<int>("n").value();
  };
  const pool_ptr old = lead(first, 1);
  BOOST_TEST(increment(old, {9, 0, 1, 1}) == 1);
  BOOST_TEST(increment(old, {8, 0, 1, 1}) == 2);

  const pool_ptr next = lead(second, 2);
  BOOST_TEST(increment(next, {9, 0, 1, 1, /*is_repeat=*/true}) == 1);
  BOOST_TEST(increment(next, {9, 0, 2, 1}) == 3);
}

BOOST_AUTO_TEST_CASE(a_replica_that_is_rebuilt_beside_writes_ends_as_its_leader_is) {
  std::mt19937_64 dice = seeded_random();
  const pool_ptr leader = lead(first, 1);
  const auto scribble = [&](int rows) {
    for (int i = 0; i < rows; ++i) {
      const std::string value(30'000, static_cast<char>(dice()));
      const bool deletes = dice() % 4 == 0;
      leader
          ->apply(put(std::to_string(dice() % 200), deletes ? std::nullopt : std::optional(value)))
          .get();
    }
  };
  scribble(250);
  const effects stray = put("stray", "of an earlier life");
  second->write({&stray}, /*sync=*/false);

  begin_rebuild(*second, address, read_chunk(*first, address, {}));
  std::size_t chunks = 0;
  for (; second->state().uncopied; ++chunks) {
    catch_up(*second);
    scribble(20);
    store_chunk(*second, read_chunk(*first, address, second->state().uncopied.value()));
    BOOST_TEST(!second->state().is_complete());
  }
  catch_up(*second);
  BOOST_TEST(chunks > 2U);
  BOOST_TEST(second->state().is_complete());
  BOOST_TEST(digest_of(*first, {}, {}) == digest_of(*second, {}, {}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
