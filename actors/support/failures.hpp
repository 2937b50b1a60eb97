#pragma once

#include <tablecast/result.hpp>

#include <exception>
#include <functional>
#include <system_error>

namespace tablecast {

/// As `capture`, and also for what <filesystem> and <thread> throw.
template <class T>
result<T> capture_system_errors(auto work) try {
  return detail::capture<T>(work);
} catch (const std::system_error& failure) {
  return error(errc::io_error, failure.what());
}

/// Returns whatever the work throws as an error. For work that is safe to do again.
inline error failure_of(const std::function<void()>& work) {
  try {
    return detail::capture<void>(work).error();
  } catch (const std::exception& unexpected) {
    return {errc::unavailable, unexpected.what()};
  }
}

/// Does the rest of a change that is already stored, so that a failure is no clean refusal. `state`
/// tells the caller how things then stand.
inline void finish_stored(const std::string& state, const std::function<void()>& rest) {
  if (const error failure = failure_of(rest))
    throw exception(errc::outcome_unknown, state + ": " + failure.message());
}

/// For work that is tried again later anyway.
inline void ignoring_failure(const std::function<void()>& work) { std::ignore = failure_of(work); }

}  // namespace tablecast
