#pragma once

#include <tablecast/table.hpp>

#include "measurement.hpp"

#include <cstddef>
#include <functional>
#include <vector>

namespace tablecast::bench {

/// The load of `insert-64`, which other workloads put on other tables.
inline constexpr std::size_t concurrent_inserts = 100'000;
inline constexpr std::size_t inserts_in_flight = 64;

/// Fills an empty table, and checks it. The rate includes the time that `settle` then takes.
measurement insert_concurrently(const table& target, const std::vector<entity>& entities,
                                const std::function<void()>& settle = {},
                                std::size_t in_flight = inserts_in_flight);

}  // namespace tablecast::bench
