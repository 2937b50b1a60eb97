// One entity as a command's argument or result. Failures are thrown.
#pragma once

#include "formats/cell.hpp"
#include "formats/listing_format.hpp"

#include <tablecast/entity.hpp>

#include <string>
#include <vector>

namespace tablecast::cli {

/// The members of a JSON object. "-" reads it from standard input.
std::vector<cell> read_json_argument(const std::string& argument);

void print_entity(entity shown, listing_format format);

}  // namespace tablecast::cli
