#pragma once

// A coordinator that is restored from a snapshot can go on from there in another way than it did
// before. So each supervisor leaves a mark in the catalog, by which a node tells a later catalog
// from one of another history.

#include "catalog/records.hpp"

#include <cstdint>

namespace tablecast {

/// For the first change in that term, which follows that sequence.
effects::change mark_of_term(std::uint64_t term, std::uint64_t after);

/// Throws `errc::corruption` unless `later` has come from `own`. Both hold a whole catalog.
void check_lineage(const catalog_update& own, const catalog_update& later);

}  // namespace tablecast
