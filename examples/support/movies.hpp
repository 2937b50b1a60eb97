#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace tablecast::examples {

/// A film as its source gives it. Titles repeat, and either list may be empty or repeat an entry.
struct movie {
  std::string title;
  int year = 0;
  std::vector<std::string> genres;
  std::vector<std::string> cast;
};

/// Reads files that each hold a JSON array of objects with `title` and `year`, and optionally
/// `genres` and `cast`, as those of https://github.com/prust/wikipedia-movie-data do.
/// Throws an error that names the file and the place in it.
std::vector<movie> read_movies(const std::vector<std::filesystem::path>& files);

/// Made-up films, the same on every run, with the oddities of real ones: remakes, missing genres,
/// and titles that are not legal keys.
std::vector<movie> generate_movies(std::size_t count);

/// A JSON array, which a filter or an index can look into.
std::string to_json(const std::vector<std::string>& names);

}  // namespace tablecast::examples
