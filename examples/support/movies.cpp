#include "support/movies.hpp"

#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <iterator>
#include <random>
#include <stdexcept>

namespace tablecast::examples {
namespace {

using json = rapidjson::Value;

std::string text_of(const json& text) { return {text.GetString(), text.GetStringLength()}; }

std::vector<std::string> read_list(const json& object, const char* name) {
  const auto member = object.FindMember(name);
  if (member == object.MemberEnd() || member->value.IsNull()) return {};
  const json& list = member->value;
  if (!list.IsArray() || !std::all_of(list.Begin(), list.End(), std::mem_fn(&json::IsString))) {
    throw std::runtime_error(fmt::format("\"{}\" must be an array of strings", name));
  }
  std::vector<std::string> texts;
  std::transform(list.Begin(), list.End(), std::back_inserter(texts), text_of);
  return texts;
}

movie read_movie(const json& object) {
  if (!object.IsObject()) throw std::runtime_error("it must be an object");
  if (!object.HasMember("title") || !object["title"].IsString()) {
    throw std::runtime_error("\"title\" must be a string");
  }
  if (!object.HasMember("year") || !object["year"].IsInt()) {
    throw std::runtime_error("\"year\" must be an integer");
  }
  return {text_of(object["title"]), object["year"].GetInt(), read_list(object, "genres"),
          read_list(object, "cast")};
}

rapidjson::Document read_json(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in || is_directory(file)) {
    const std::error_code cause(in ? EISDIR : errno, std::generic_category());
    throw std::system_error(cause, fmt::format("cannot read {}", file.string()));
  }
  const std::string text(std::istreambuf_iterator<char>(in), {});

  // The iterative parser keeps deep nesting off the stack.
  constexpr auto flags = rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag;
  rapidjson::Document document;
  if (document.Parse<flags>(text.data(), text.size()).HasParseError()) {
    const auto line = 1 + std::ranges::count(text.substr(0, document.GetErrorOffset()), '\n');
    throw std::runtime_error(fmt::format("{}, line {}: not a JSON array of films: {}",
                                         file.string(), line,
                                         rapidjson::GetParseError_En(document.GetParseError())));
  }
  return document;
}

}  // namespace

std::vector<movie> read_movies(const std::vector<std::filesystem::path>& files) {
  std::vector<movie> movies;
  for (const auto& file : files) {
    const rapidjson::Document document = read_json(file);
    if (!document.IsArray() || document.Empty()) {
      throw std::runtime_error(fmt::format("{}: not a JSON array of films", file.string()));
    }
    for (rapidjson::SizeType i = 0; i < document.Size(); ++i) {
      try {
        movies.push_back(read_movie(document[i]));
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

}  // namespace tablecast::examples
