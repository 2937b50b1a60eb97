// A lending library's film catalogue. A genre is a partition and a title is a row, so one genre's
// films are read together and can change together. A film is filed under each of its genres.

#include <tablecast/tablecast.hpp>

#include "support/bulk_insert.hpp"
#include "support/example.hpp"
#include "support/movies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

struct film {
  std::string partition_key;  // The genre.
  std::string row_key;
  std::string title;
  int year = 0;
  std::optional<std::string> star{};
  std::string cast{};  // A JSON array of names.
  int votes = 0;
  bool on_loan = false;
  tablecast::etag version{};
};
BOOST_DESCRIBE_STRUCT(film, (),
                      (partition_key, row_key, title, year, star, cast, votes, on_loan, version))

/// Kept in its film's partition, so that one transaction can write both.
struct loan {
  std::string partition_key;
  std::string row_key;
  std::string borrower;
};
BOOST_DESCRIBE_STRUCT(loan, (), (partition_key, row_key, borrower))

template <>
struct tablecast::mapping<film> {
  static constexpr auto kind = "film";
};

template <>
struct tablecast::mapping<loan> {
  static constexpr auto kind = "loan";
};

namespace {

using namespace tablecast;
using namespace tablecast::examples;

constexpr std::size_t shown_max = 4;

/// The rows for the movies, in key order. The store's answers are checked against them.
std::vector<film> catalogue_of(const std::vector<movie>& movies) {
  std::map<entity_key, film> rows;
  for (const movie& each : movies) {
    std::set<std::string> genres(each.genres.begin(), each.genres.end());
    if (genres.empty()) genres.insert("Unclassified");
    for (const std::string& genre : genres) {
      // Real titles hold `/` and `?`, which keys cannot. They also repeat, even within a year.
      entity_key key{escape_key(genre), escape_key(each.title)};
      for (int repeat = 2; rows.contains(key); ++repeat) {
        key.row_key = escape_key(fmt::format("{} ({})", each.title, repeat));
      }
      film& row = rows[key] = {key.partition_key, key.row_key, each.title, each.year};
      if (!each.cast.empty()) row.star = each.cast.front();
      row.cast = to_json(each.cast);
    }
  }
  std::vector<film> catalogue;
  for (auto& [key, row] : rows) catalogue.push_back(std::move(row));
  return catalogue;
}

/// A film of the largest genre, and if possible one whose title had to be escaped.
const film& choose_feature(const std::vector<film>& catalogue) {
  std::map<std::string, int> genre_sizes;
  for (const film& row : catalogue) ++genre_sizes[row.partition_key];
  return *std::ranges::max_element(catalogue, {}, [&](const film& row) {
    return std::pair(genre_sizes[row.partition_key], escape_key(row.title) != row.title);
  });
}

film reread(const table& films, const film& row) {
  return films.get<film>(row.partition_key, row.row_key).value();
}

void print_film(const film& row) {
  fmt::print("    {:<16} {}  {:<44} {}\n", unescape_key(row.partition_key).value(), row.year,
             row.title, row.star.value_or("-"));
}

void show_get(const table& films, const film& feature) {
  print_heading("Get a film by its keys");
  const film found = reread(films, feature);
  fmt::print("PartitionKey \"{}\", RowKey \"{}\":\n", found.partition_key, found.row_key);
  print_film(found);
  fmt::print("Its ETag is {}\n", to_string(found.version));
  expect(found.title == feature.title && found.year == feature.year && found.star == feature.star,
         "a film is read as it was written");
}

result<etag> lend(const table& films, film wanted, const std::string& borrower) {
  wanted.on_loan = true;
  const loan record{wanted.partition_key, make_key("loan", borrower), borrower};
  return films.commit(transaction().insert(record).replace(wanted));
}

void show_transaction(const table& films, const film& feature) {
  print_heading("An entity group transaction: all or nothing");
  const film on_shelf = reread(films, feature);
  fmt::print("Ann and Bob both see \"{}\" on the shelf.\n", on_shelf.title);
  fmt::print("Each commits two writes: insert a loan, and mark the film as lent.\n");

  lend(films, on_shelf, "Ann").value();
  fmt::print("  Ann: committed\n");
  const error refusal = lend(films, on_shelf, "Bob").error();
  expect(refusal == errc::etag_mismatch && refusal.operation() == 1, "Bob's second write fails");
  fmt::print("  Bob: {}\n", to_string(refusal));

  const auto in_genre = prop(&loan::partition_key) == feature.partition_key;
  const std::vector<loan> loans = films.query<loan>(in_genre).collect().value();
  expect(loans.size() == 1 && loans[0].borrower == "Ann", "only Ann's loan is stored");
  expect(reread(films, feature).on_loan, "the film is marked as lent");
  fmt::print("Bob's insert was not applied either: the only loan is {}'s.\n", loans[0].borrower);
}

void show_conflict(const table& films, const film& feature) {
  print_heading("An ETag conflict, and the update that retries");
  film seen = reread(films, feature);
  fmt::print("Ann and Bob both read {} votes, add one, and replace the film.\n", seen.votes);
  ++seen.votes;
  films.replace(seen).value();
  fmt::print("  Ann: replaced\n");
  const error refusal = films.replace(seen).error();
  expect(refusal == errc::etag_mismatch, "a stale ETag is refused");
  fmt::print("  Bob: {}\n", to_string(refusal));

  constexpr int voters = 20;
  std::vector<pending<film>> votes;
  for (int i = 0; i < voters; ++i) {
    votes.push_back(films.async().update<film>(feature.partition_key, feature.row_key,
                                               [](film& latest) { ++latest.votes; }));
  }
  for (auto& vote : votes) vote.wait().value();
  const int total = reread(films, feature).votes;
  expect(total == seen.votes + voters, "no vote is lost");
  fmt::print("update() reads again after a conflict: {} more vote at once, and the film has {}.\n",
             voters, total);
}

/// Prints a query's plan and first films, and checks them all against a plain search.
void show_query(const table& films, const std::vector<film>& catalogue, const filter& where,
                const std::function<bool(const film&)>& is_wanted) {
  const query_plan plan = films.explain(where).value();
  const std::vector<film> found = films.query<film>(where).collect().value();
  fmt::print("\n{}\n  plan:  {}: {}\n  found: {}\n", to_string(where), to_string(plan.access),
             fmt::join(plan.seeks, "; "), found.size());

  for (std::size_t i = 0; i < std::min(found.size(), shown_max); ++i) print_film(found[i]);
  if (found.size() > shown_max) fmt::print("    ...\n");

  std::vector<film> wanted;
  std::ranges::copy_if(catalogue, std::back_inserter(wanted), is_wanted);
  const auto keys = [](const film& row) { return std::tie(row.partition_key, row.row_key); };
  expect(std::ranges::equal(found, wanted, {}, keys, keys), "a query finds the matching films");
}

void show_queries(const table& films, const std::vector<film>& catalogue, const film& feature) {
  print_heading("Queries: a condition on the keys becomes a seek");
  const std::string& genre = feature.partition_key;
  const filter in_genre = prop(&film::partition_key) == genre;

  show_query(films, catalogue, in_genre && prop(&film::row_key).starts_with("S"),
             [&](const film& f) { return f.partition_key == genre && f.row_key.starts_with("S"); });

  show_query(films, catalogue, in_genre && prop(&film::year) == feature.year,
             [&](const film& f) { return f.partition_key == genre && f.year == feature.year; });

  // OData text works too. With no condition on the keys, every row is read.
  show_query(films, catalogue, filter::parse("year ge 1995 and startswith(title,'Star')").value(),
             [](const film& f) { return f.year >= 1995 && f.title.starts_with("Star"); });
}

/// The actor with the most rows, and how many. A film has a row for each of its genres.
std::pair<std::string, std::size_t> busiest_actor(const std::vector<movie>& movies) {
  std::map<std::string, std::size_t> rows;
  for (const movie& each : movies) {
    const std::size_t genres = std::set(each.genres.begin(), each.genres.end()).size();
    for (const std::string& name : std::set(each.cast.begin(), each.cast.end())) {
      rows[name] += std::max<std::size_t>(genres, 1);
    }
  }
  if (rows.empty()) return {"Nobody", 0};
  return *std::ranges::max_element(rows, {}, [](const auto& each) { return each.second; });
}

void show_index(const table& films, const std::vector<movie>& movies) {
  print_heading("Films by actor: an index that copies the title and the year");
  const auto [actor, rows] = busiest_actor(movies);
  const filter with_actor = prop("cast").has(actor);
  const std::vector<entity> scanned = films.query(with_actor).collect().value();

  films.create_index("by-actor", {.on = {"cast[]"}, .include = {"title", "year", "cast"}}).value();
  const query_options listed{.select = {"title", "year"}};
  const query_plan plan = films.explain(with_actor, listed).value();
  fmt::print("{}\n  title and year: {}\n  whole films:    {}\n", to_string(with_actor),
             plan.reasons.at(0), films.explain(with_actor).value().reasons.at(0));
  expect(plan.index == "by-actor", "the planner chooses the index");

  const std::vector<entity> found = films.query(with_actor, listed).collect().value();
  const auto shown = [](const entity& row) {
    return std::tie(row.partition_key, row.properties.at("year"), row.properties.at("title"));
  };
  expect(found.size() == rows && std::ranges::equal(found, scanned, {}, shown, shown),
         "the index finds what the scan found");
  fmt::print("  found: {}\n", found.size());
  for (std::size_t i = 0; i < std::min(found.size(), shown_max); ++i) {
    const auto [genre, year, title] = shown(found[i]);
    fmt::print("    {:<16} {}  {}\n", unescape_key(genre).value(), to_string(year),
               to_string(title));
  }
  if (found.size() > shown_max) fmt::print("    ...\n");

  const film premiere{.partition_key = "Drama",
                      .row_key = make_key("premiere", "1"),
                      .title = "Premiere",
                      .year = 2030,
                      .cast = to_json({actor})};
  films.insert(premiere).value();
  expect(films.count(with_actor).value() == rows + 1, "the index follows an insert");
  films.erase(premiere).value();
  expect(films.count(with_actor).value() == rows, "the index follows a delete");
  fmt::print("A new film is found at once, and is gone as soon as it is deleted.\n");
}

void show_view(const table& films, const std::vector<film>& catalogue) {
  print_heading("Films a genre: a view that keeps count");
  // The filter leaves out the loans, which share the films' partitions.
  films
      .create_view("by-genre",
                   {.group_by = {"PartitionKey"}, .sum = {"year"}, .where = of_kind<film>()})
      .value();

  using tally = std::map<std::string, std::pair<std::uint64_t, double>>;
  tally kept;
  for (const view_row& genre : films.view("by-genre")) {
    const auto& key = genre.group[0].as<std::string>();
    const total& years = genre.totals.at("year");
    kept[key] = {genre.count, years.sum};
    fmt::print("    {:<16} {:>5} films, on average from {:.0f}\n", unescape_key(key).value(),
               genre.count, years.average());
  }

  tally recounted;
  for (const film& row : catalogue) {
    auto& [count, years] = recounted[row.partition_key];
    ++count;
    years += row.year;
  }
  expect(kept == recounted, "the view equals a recount");
}

void run_catalogue(const invocation& given) {
  const auto movies = given.files.empty() ? generate_movies(1000) : read_movies(given.files);
  const std::vector<film> catalogue = catalogue_of(movies);
  const film& feature = choose_feature(catalogue);

  store library = store::open(given.directory).value();
  table films = library.create_table("films").value();

  print_heading("Load the catalogue: genre as partition, title as row");
  const std::size_t commits = bulk_insert(films, {catalogue.begin(), catalogue.end()});
  fmt::print("{} {}films became {} rows, one for each of their genres, in {} transactions.\n",
             movies.size(), given.files.empty() ? "generated " : "", catalogue.size(), commits);

  show_get(films, feature);
  show_transaction(films, feature);
  show_conflict(films, feature);
  show_queries(films, catalogue, feature);
  show_index(films, movies);
  show_view(films, catalogue);

  print_heading("Close the store and open it again");
  const film before = reread(films, feature);
  library.close();
  library = store::open(given.directory).value();
  films = library.open_table("films").value();
  const std::uint64_t rows = films.count<film>().value();
  const film after = reread(films, feature);
  expect(rows == catalogue.size() && after.version == before.version, "nothing has changed");
  fmt::print("All {} rows are there, and \"{}\" has {} votes.\n", rows, after.title, after.votes);
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "example-films [MOVIES.json]...", run_catalogue);
}
