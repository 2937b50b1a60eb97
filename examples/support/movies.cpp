#include "support/movies.hpp"

#include "json_value.hpp"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <iterator>
#include <random>
#include <stdexcept>
#include <utility>

namespace tablecast::examples {
namespace {

using kind = json_value::kind;

std::vector<std::string> read_list(const json_value& film, std::string_view name) {
  const json_value& list = film[name];
  if (list.is == kind::null) return {};
  const auto is_string = [](const json_value& each) { return each.is == kind::string; };
  if (list.is != kind::array || !std::ranges::all_of(list.items, is_string)) {
    throw std::runtime_error(fmt::format("\"{}\" must be an array of strings", name));
  }
  std::vector<std::string> texts;
  std::ranges::transform(list.items, std::back_inserter(texts), &json_value::text);
  return texts;
}

int read_year(const json_value& film) {
  const std::string_view digits = film["year"].text;
  int year = 0;
  const auto [end, flaw] = std::from_chars(digits.begin(), digits.end(), year);
  if (film["year"].is != kind::number || flaw != std::errc() || end != digits.end()) {
    throw std::runtime_error("\"year\" must be an integer of at most 32 bits");
  }
  return year;
}

movie read_movie(const json_value& film) {
  if (film.is != kind::object) throw std::runtime_error("it must be an object");
  if (film["title"].is != kind::string) throw std::runtime_error("\"title\" must be a string");
  return {film["title"].text, read_year(film), read_list(film, "genres"), read_list(film, "cast")};
}

json_value read_json(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in || is_directory(file)) {
    const std::error_code cause(in ? EISDIR : errno, std::generic_category());
    throw std::system_error(cause, fmt::format("cannot read {}", file.string()));
  }
  auto parsed = parse_json(std::string(std::istreambuf_iterator<char>(in), {}));
  if (!parsed) {
    throw std::runtime_error(fmt::format("{}, {}", file.string(), parsed.error().message()));
  }
  return std::move(*parsed);
}

}  // namespace

std::vector<movie> read_movies(const std::vector<std::filesystem::path>& files) {
  std::vector<movie> movies;
  for (const auto& file : files) {
    const json_value films = read_json(file);
    if (films.is != kind::array || films.items.empty()) {
      throw std::runtime_error(fmt::format("{}: not a JSON array of films", file.string()));
    }
    for (std::size_t i = 0; i < films.items.size(); ++i) {
      try {
        movies.push_back(read_movie(films.items[i]));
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
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> out(text);
  out.StartArray();
  for (const std::string& each : names)
    out.String(each.data(), static_cast<rapidjson::SizeType>(each.size()));
  out.EndArray();
  return text.GetString();
}

}  // namespace tablecast::examples
