#pragma once

#include "future.hpp"
#include "pool/range.hpp"

#include <optional>
#include <stop_token>

namespace tablecast {

/// Keeps something up to date from a table's change log, for an index actor. Its calls do not
/// overlap, but `checkpoint` may overlap the others.
class follower {
 public:
  virtual ~follower() = default;

  /// Applies the next batch of changes. Yields false if it next needs the log to grow.
  virtual future<bool> step(std::stop_token stop) = 0;

  /// The position after which it awaits changes. Empty if it needs none.
  virtual std::optional<datetime> position() const = 0;

  /// Told of each step's outcome.
  virtual void note_outcome(const error& outcome) = 0;

  /// Stores how far it has come, so that the log can be trimmed.
  virtual future<void> checkpoint() = 0;
};

}  // namespace tablecast
