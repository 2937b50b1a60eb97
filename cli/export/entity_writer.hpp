#pragma once

#include "files.hpp"
#include "formats/file_format.hpp"

#include <tablecast/entity.hpp>

namespace tablecast::cli {

/// Writes entities in a form that `import` reads back with every type and value.
class entity_writer {
 public:
  static std::unique_ptr<entity_writer> make(file_format format, output_file& out);

  virtual ~entity_writer() = default;
  virtual void add(entity next) = 0;
  virtual void finish() = 0;
};

}  // namespace tablecast::cli
