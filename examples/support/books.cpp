#include "support/books.hpp"

#include <tablecast/entity.hpp>

#include <csv.h>
#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <stdexcept>

namespace tablecast::examples {
namespace {

using csv_row = std::vector<std::string>;

constexpr std::size_t isbn_length = 10;

struct csv_rows {
  /// The last is the one being read, and stays empty if the text is well formed.
  std::vector<csv_row> rows{1};
  bool is_malformed = false;
};

csv_rows parse_csv(std::string_view text, char delimiter) {
  const auto end_field = [](void* field, std::size_t size, void* out) {
    static_cast<csv_rows*>(out)->rows.back().emplace_back(static_cast<const char*>(field), size);
  };
  const auto end_row = [](int /*terminator*/, void* out) {
    static_cast<csv_rows*>(out)->rows.emplace_back();
  };
  csv_rows parsed;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  parsed.is_malformed =
      csv_parse(&parser, text.data(), text.size(), end_field, end_row, &parsed) != text.size() ||
      csv_fini(&parser, end_field, end_row, &parsed) != 0;
  csv_free(&parser);
  return parsed;
}

char check_digit(std::string_view digits) {
  std::size_t sum = 0;
  for (std::size_t i = 0; i + 1 < isbn_length; ++i) sum += (i + 1) * (digits[i] - '0');
  return "0123456789X"[sum % 11];
}

/// Puts back the leading zeros that a spreadsheet takes from what looks like a number.
std::optional<std::string> to_isbn(std::string text) {
  std::erase_if(text, [](char each) { return each == '-' || each == ' '; });
  boost::to_upper(text);
  if (text.empty() || text.size() > isbn_length) return std::nullopt;
  text.insert(0, isbn_length - text.size(), '0');
  const bool has_nine_digits = text.find_first_not_of("0123456789") >= isbn_length - 1;
  if (!has_nine_digits || text.back() != check_digit(text)) return std::nullopt;
  return text;
}

/// The data set writes years as 2008.0.
std::optional<int> to_year(std::string_view text) {
  if (text.empty()) return std::nullopt;
  int year = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), year);
  const std::string_view rest(end, text.end());
  if (failure == std::errc() && (rest.empty() || rest == ".0" || rest == ",0" || rest == ".00"))
    return year;
  throw std::runtime_error(fmt::format("the year {:?} is not a whole number such as 2008", text));
}

std::size_t column_of(const csv_row& header, std::string_view name) {
  const auto is_named = [&](const auto& each) {
    return boost::iequals(boost::trim_copy(each), name);
  };
  return std::ranges::find_if(header, is_named) - header.begin();
}

struct columns {
  explicit columns(const csv_row& header)
      : count(header.size()),
        isbn(column_of(header, "isbn")),
        title(column_of(header, "title")),
        year(column_of(header, "original_publication_year")) {}

  bool are_all_there() const { return std::max({isbn, title, year}) < count; }

  std::size_t count;
  std::size_t isbn;
  std::size_t title;
  std::size_t year;
};

void add_book(book_list& list, const columns& at, csv_row cells) {
  for (std::string& cell : cells) boost::trim(cell);
  if (std::ranges::all_of(cells, &std::string::empty)) return;
  while (cells.size() > at.count && cells.back().empty()) cells.pop_back();
  if (cells.size() > at.count || cells.size() <= std::max({at.isbn, at.title, at.year})) {
    throw std::runtime_error(
        fmt::format("it has {} cells, and the header has {}", cells.size(), at.count));
  }
  if (const auto isbn = to_isbn(cells[at.isbn])) {
    // The store would refuse it too, but could not name the row.
    const auto storable = size_of({*isbn, "", {{"title", cells[at.title]}}});
    if (!storable) throw std::runtime_error(storable.error().message());
    list.books.push_back({*isbn, cells[at.title], to_year(cells[at.year])});
  } else {
    ++(cells[at.isbn].empty() ? list.without_isbn : list.with_wrong_isbn);
  }
}

/// Of books with the same ISBN, the first stays.
void sort_and_drop_repeats(book_list& list) {
  std::map<std::string, book> by_isbn;
  for (const book& each : list.books) by_isbn.try_emplace(each.isbn, each);
  list.repeated = list.books.size() - by_isbn.size();
  list.books.clear();
  for (auto& [isbn, each] : by_isbn) list.books.push_back(std::move(each));
}

book_list parse_books(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const auto [rows, is_malformed] = parse_csv(text, delimiter);
    const auto header = std::ranges::find_if(
        rows, [](const csv_row& each) { return columns(each).are_all_there(); });
    if (header == rows.end()) continue;
    if (is_malformed)
      throw std::runtime_error(
          fmt::format("row {}: a quote is misplaced or never closed", rows.size()));

    const columns at(*header);
    book_list list;
    for (auto row = header + 1; row != rows.end(); ++row) {
      try {
        add_book(list, at, *row);
      } catch (const std::runtime_error& flaw) {
        throw std::runtime_error(fmt::format("row {}: {}", row - rows.begin() + 1, flaw.what()));
      }
    }
    if (list.books.empty()) throw std::runtime_error("no row has a valid ISBN of ten characters");
    sort_and_drop_repeats(list);
    return list;
  }
  throw std::runtime_error(
      "not UTF-8 CSV with the columns isbn, title and original_publication_year");
}

}  // namespace

book_list read_books(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in || is_directory(file)) {
    const std::error_code cause(in ? EISDIR : errno, std::generic_category());
    throw std::system_error(cause, fmt::format("cannot read {}", file.string()));
  }
  try {
    return parse_books(std::string(std::istreambuf_iterator<char>(in), {}));
  } catch (const std::runtime_error& flaw) {
    throw std::runtime_error(fmt::format("{}: {}", file.string(), flaw.what()));
  }
}

book_list generate_books(std::size_t count) {
  std::mt19937_64 random;
  book_list list;
  while (list.books.size() < count) {
    const std::string digits = fmt::format("{:09}", random() % 1'000'000'000);
    list.books.push_back({digits + check_digit(digits),
                          fmt::format("Volume {}", list.books.size() + 1),
                          1850 + static_cast<int>(random() % 175)});
  }
  sort_and_drop_repeats(list);
  return list;
}

}  // namespace tablecast::examples
