// The store as a guest in its host's process.

#include "rig.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>
#include <iostream>
#include <thread>

namespace tablecast::testing {
namespace {

/// Sends standard output and standard error to a file while `work` runs.
void redirect_output(const std::filesystem::path& file, const std::function<void()>& work) {
  std::cout.flush();
  const std::array saved = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  const int target = creat(file.c_str(), 0600);
  dup2(target, STDOUT_FILENO);
  dup2(target, STDERR_FILENO);
  work();
  std::cout.flush();
  dup2(saved[0], STDOUT_FILENO);
  dup2(saved[1], STDERR_FILENO);
  for (const int descriptor : {target, saved[0], saved[1]}) close(descriptor);
}

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

BOOST_FIXTURE_TEST_SUITE(lifetime_suite, rig)

BOOST_AUTO_TEST_CASE(the_library_prints_nothing_and_installs_no_signal_handler) {
  const scratch_directory elsewhere;
  const auto before = signal_handlers();
  auto during = before;
  error fatal;
  std::atomic<int> restarts = 0;
  stop_periodic_work();
  settings.log = [&](const log_record& record) { restarts += record.event == "restart" ? 1 : 0; };
  redirect_output(elsewhere.path() / "output", [&] {
    const store db = open();
    const table films = db.create_table("films").value();
    clock_throws_once = true;
    fatal = films.insert({"p", "r"}).error();
    eventually([&] { return restarts > 0; });
    during = signal_handlers();
    db.close();
  });
  BOOST_TEST(fatal == errc::unavailable);
  BOOST_TEST(restarts.load() == 1);
  BOOST_TEST((during == before));
  BOOST_TEST(file_size(elsewhere.path() / "output") == 0U);
}

BOOST_AUTO_TEST_CASE(a_callback_can_block_on_the_store_and_close_it) {
  const store db = open();
  const table films = db.create_table("films").value();
  std::promise<error> inner;
  films.async().insert({"p", "outer"}).then([&](const result<etag>& /*outcome*/) {
    const error outcome = films.insert({"p", "inner"}).error();
    db.close();
    inner.set_value(outcome);
  });
  BOOST_TEST(inner.get_future().get() == errc::ok);
  BOOST_TEST(open().open_table("films")->count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(a_callback_can_hold_the_last_handle) {
  {
    const table films = store::open(directory.path())->create_table("films").value();
    films.async().insert({"p", "r"}).then([films](const result<etag>& /*outcome*/) {});
  }
  BOOST_TEST(eventually([&] {
    const auto reopened = store::open(directory.path());
    return reopened && reopened->open_table("films")->get("p", "r");
  }));
}

BOOST_AUTO_TEST_CASE(closing_or_dropping_under_load_ends_every_call_truthfully) {
  for (const errc expected : {errc::closed, errc::table_not_found}) {
    const store db = open();
    const table films = db.ensure_table("films", {.split_points = {"1", "2"}}).value();
    const std::uint64_t before = films.count().value();
    std::atomic<std::uint64_t> written = 0;
    const auto write_until_refused = [&](const std::string& partition) {
      for (int i = 0;; ++i, ++written) {
        const auto outcome =
            films.insert({partition, std::to_string(before) + "-" + std::to_string(i)});
        if (!outcome) return outcome.error();
        std::ignore = films.query_page({}, {.top = 5});
      }
    };
    std::vector<std::future<error>> writers;
    for (const char* partition : {"0", "1", "2"}) {
      writers.push_back(std::async(std::launch::async, write_until_refused, partition));
    }
    BOOST_REQUIRE(eventually([&] { return written > 50; }));
    expected == errc::closed ? db.close() : db.drop_table("films").value();
    for (auto& writer : writers) BOOST_TEST(writer.get() == expected);

    const std::uint64_t after = open().ensure_table("films")->count().value();
    BOOST_TEST(after == (expected == errc::closed ? before + written : 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
