#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::examples {

struct book {
  std::string isbn;  ///< Nine digits and a check digit, which may be X.
  std::string title;
  std::optional<int> year;
};

struct book_list {
  /// In order of ISBN, each once.
  std::vector<book> books;

  // The rows that were left out.
  std::size_t without_isbn = 0;
  std::size_t with_wrong_isbn = 0;
  std::size_t repeated = 0;
};

/// Reads UTF-8 CSV with the columns isbn, title and original_publication_year, as in the
/// goodbooks-10k data set. Throws an error that names the file and the row.
book_list read_books(const std::filesystem::path& file);

/// The same on every call.
book_list generate_books(std::size_t count);

}  // namespace tablecast::examples
