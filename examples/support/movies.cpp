#include "support/movies.hpp"

#include <fmt/format.h>
#include <boost/json/src.hpp>  // Compiles Boost.JSON into this file, so there is nothing to link.

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <random>
#include <stdexcept>
#include <utility>

namespace tablecast::examples {
namespace {

namespace json = boost::json;

std::vector<std::string> read_list(const json::object& film, std::string_view name) {
  const json::value* list = film.if_contains(name);
  if (!list || list->is_null()) return {};
  if (!list->is_array() || !std::ranges::all_of(list->get_array(), &json::value::is_string)) {
    throw std::runtime_error(fmt::format("\"{}\" must be an array of strings", name));
  }
  return json::value_to<std::vector<std::string>>(*list);
}

movie read_movie(const json::value& element) {
  const json::object* film = element.if_object();
  if (!film) throw std::runtime_error("it must be an object");
  const json::value* title = film->if_contains("title");
  if (!title || !title->is_string()) throw std::runtime_error("\"title\" must be a string");
  const json::value* year = film->if_contains("year");
  if (!year || !year->is_int64() || !std::in_range<int>(year->get_int64())) {
    throw std::runtime_error("\"year\" must be an integer of at most 32 bits");
  }
  return {json::value_to<std::string>(*title), json::value_to<int>(*year),
          read_list(*film, "genres"), read_list(*film, "cast")};
}

json::value read_json(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in || is_directory(file)) {
    const std::error_code cause(in ? EISDIR : errno, std::generic_category());
    throw std::system_error(cause, fmt::format("cannot read {}", file.string()));
  }
  const std::string text(std::istreambuf_iterator<char>(in), {});

  json::parser parser;
  json::error_code flaw;
  const std::size_t parsed_bytes = parser.write(text, flaw);
  if (flaw) {
    const auto line = 1 + std::ranges::count(text.substr(0, parsed_bytes), '\n');
    throw std::runtime_error(fmt::format("{}, line {}: not a JSON array of films: {}",
                                         file.string(), line, flaw.message()));
  }
  return parser.release();
}

}  // namespace

std::vector<movie> read_movies(const std::vector<std::filesystem::path>& files) {
  std::vector<movie> movies;
  for (const auto& file : files) {
    const json::value document = read_json(file);
    const json::array* films = document.if_array();
    if (!films || films->empty()) {
      throw std::runtime_error(fmt::format("{}: not a JSON array of films", file.string()));
    }
    for (std::size_t i = 0; i < films->size(); ++i) {
      try {
        movies.push_back(read_movie((*films)[i]));
      } catch (const std::runtime_error& flaw) {
        throw std::runtime_error(fmt::format("{}, film {}: {}", file.string(), i + 1, flaw.what()));
      }
    }
  }
  return movies;
}

std::vector<movie> generate_movies(std::size_t count) {
  constexpr std::array openings = {"Star",   "Silent", "Last",   "Crimson", "Winter",   "Paper",
                                   "Hidden", "Iron",   "Golden", "Broken",  "Nobody's", "24/7"};
  constexpr std::array subjects = {"Harbour", "Orchard", "Signal", "Café",   "Voyage", "Witness",
                                   "Garden",  "Empire",  "Letter", "Circus", "Bridge", "Lantern"};
  constexpr std::array endings = {"", " II", " III", " Returns", " at Dawn", ": Why Now?", " #9"};
  constexpr std::array genres = {"Drama",  "Comedy",  "Action",  "Thriller",
                                 "Horror", "Romance", "Western", "Science Fiction"};
  constexpr std::array forenames = {"Ada", "Bruno", "Chidi", "Dana", "Emil", "Farah", "Goro"};
  constexpr std::array surnames = {"Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan"};

  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937 random;
  const auto pick = [&](const auto& list) -> std::string { return list[random() % list.size()]; };

  std::vector<movie> movies(count);
  for (movie& made : movies) {
    made.title = pick(openings) + ' ';
    made.title += pick(subjects);
    made.title += pick(endings);
    made.year = 1990 + static_cast<int>(random() % 30);
    made.genres.resize(random() % 50 == 0 ? 0 : 1 + (random() % 2));
    for (auto& genre : made.genres) genre = pick(genres);
    made.cast.resize(random() % 4);
    for (auto& name : made.cast) {
      name = pick(forenames) + ' ';
      name += pick(surnames);
    }
  }
  return movies;
}

std::string to_json(const std::vector<std::string>& names) {
  return json::serialize(json::value_from(names));
}

}  // namespace tablecast::examples
