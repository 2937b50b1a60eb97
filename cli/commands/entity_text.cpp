#include "commands/entity_text.hpp"

#include "formats/json.hpp"
#include "formats/listing.hpp"
#include "import/text_file.hpp"

namespace tablecast::cli {
namespace {

/// Stops just past the limit, which is enough for the parser to refuse the text.
std::string read_standard_input() {
  text_file input("-", "");
  std::string text;
  while (!input.at_end() && text.size() <= json_row_bytes_max)
    input.take_line(text, json_row_bytes_max);
  return text;
}

}  // namespace

std::vector<cell> read_json_argument(const std::string& argument) {
  return parse_json_cells(argument == "-" ? read_standard_input() : argument).value();
}

void print_entity(entity shown, listing_format format) {
  const row fields = flatten(std::move(shown));
  std::vector<column> columns;
  for (const field& each : fields) columns.push_back({each.name});
  listing one(format, std::move(columns));
  one.add(fields);
  one.finish();
}

}  // namespace tablecast::cli
