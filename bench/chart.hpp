#pragma once

#include "measurement.hpp"

#include <filesystem>

namespace tablecast::bench {

/// Writes an SVG with each system's rate as a multiple of RocksDB's, for the workloads that have
/// it.
void draw_chart(std::span<const workload_result> results, const std::filesystem::path& file);

}  // namespace tablecast::bench
