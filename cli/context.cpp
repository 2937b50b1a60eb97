#include "context.hpp"

#include <stdexcept>

namespace tablecast::cli {

store context::open(permissions given) const {
  // Taken as a path, an address would quietly become a directory called "tcp:".
  if (globals_.store.starts_with("tcp://")) {
    throw std::runtime_error("--store takes a directory; this build cannot connect to a server");
  }
  options settings =
      globals_.config ? options::from_toml_file(*globals_.config).value() : options{};
  settings.create_if_missing = settings.create_if_missing && given.may_create;
  settings.balancing.enabled = settings.balancing.enabled && given.may_balance;
  return store::open(globals_.store, settings).value();
}

}  // namespace tablecast::cli
