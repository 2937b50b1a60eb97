#include "api/open_store.hpp"
#include "support/background_load.hpp"

namespace tablecast::testing {
namespace {

struct many_films : open_store {
  many_films() {
    films.enable_feed().value();
    films.create_index("by-year", {{"year"}}).value();
    films.create_view("all", {}).value();
    for (const char* genre : {"Comedy", "Drama"}) {
      for (int first = 0; first < 1200; first += 100) {
        transaction group;
        for (int i = first; i < first + 100; ++i)
          group.insert({genre, std::to_string(i), {{"year", i % 4}}});
        films.commit(group).value();
      }
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(erasing_many, many_films)

BOOST_AUTO_TEST_CASE(indexes_views_and_the_feed_follow) {
  feed_query next{.token = films.read_changes({.from_now = true})->token};
  BOOST_TEST(films.erase_all(prop("year") == 0).value() == 600U);
  BOOST_TEST(films.erase_partition("Drama").value() == 900U);
  BOOST_TEST(films.erase_partition("Drama").value() == 0U);

  BOOST_TEST(films.count().value() == 900U);
  BOOST_TEST(films.view_page("all")->entities.at(0).count == 900U);
  BOOST_TEST(db.admin().check()->faults.empty());
  std::size_t deletions = 0;
  for (auto page = *films.read_changes(next); !page.groups.empty();
       page = *films.read_changes(next)) {
    next.token = page.token;
    for (const change_group& group : page.groups) deletions += group.changes.size();
  }
  BOOST_TEST(deletions == 1500U);
}

BOOST_AUTO_TEST_CASE(an_entity_that_stops_matching_meanwhile_stays) {
  std::atomic<int> next = 0;
  std::atomic<std::uint64_t> saved = 0;
  examples::background_load saving(1, [&](std::size_t /*thread*/) {
    const int row = next++;
    if (row < 1200 && films.merge({"Comedy", std::to_string(row), {{"year", 2000}}})) ++saved;
  });
  BOOST_REQUIRE(eventually([&] { return next > 1; }));
  const std::uint64_t erased = films.erase_all(prop("year") < 2000).value();
  saving.stop();
  BOOST_TEST(films.count().value() == saved.load());
  BOOST_TEST(erased + saved == 2400U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
