#pragma once

#include <tablecast/result.hpp>

#include <string>
#include <system_error>

namespace tablecast {

/// The exception that is being handled, as an error.
inline error current_failure() {
  try {
    throw;
  } catch (const exception& thrown) {
    return thrown.error();
  } catch (const std::system_error& failure) {
    return {errc::io_error, failure.what()};
  } catch (const std::exception& unexpected) {
    return {errc::outcome_unknown, unexpected.what()};
  }
}

/// As `capture`, but for any exception.
template <class T>
result<T> capture_all(auto work) try {
  return detail::capture<T>(work);
} catch (const std::exception&) {
  return current_failure();
}

/// Call it while an exception is being handled. Calls `undo`, and throws that exception on, with
/// any failure of `undo` added to its message.
[[noreturn]] void undo_and_rethrow(auto undo) {
  const error first = current_failure();
  const result<void> undone = capture_all<void>(undo);
  if (undone) throw;
  throw exception(first.code(),
                  first.message() + "; tidying up failed too: " + undone.error().message());
}

/// For a step after a change has been stored, whose failure is thus no clean refusal. `state` tells
/// the caller how things then stand.
inline void check_after_storing(const result<void>& step, const std::string& state) {
  if (!step) throw exception(errc::outcome_unknown, state + ": " + step.error().message());
}

}  // namespace tablecast
