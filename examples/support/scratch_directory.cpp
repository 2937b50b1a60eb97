#include "support/scratch_directory.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace tablecast::examples {

scratch_directory::scratch_directory(const std::filesystem::path& parent) {
  std::string name = parent / "tablecast-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    const std::error_code cause(errno, std::generic_category());
    throw std::system_error(cause, "cannot make a directory in " + parent.string());
  }
  path_ = name;
}

scratch_directory::~scratch_directory() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace tablecast::examples
