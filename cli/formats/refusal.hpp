#pragma once

#include <tablecast/result.hpp>

#include <string>
#include <utility>

namespace tablecast::cli {

/// For input that cannot be read as it stands.
inline error refusal(std::string reason) { return {errc::invalid_argument, std::move(reason)}; }

}  // namespace tablecast::cli
