#pragma once

#include <tablecast/store.hpp>

namespace orders {

inline constexpr const char* catalogue_index = "catalogue";
inline constexpr const char* city_index = "by-city";
inline constexpr const char* sales_view = "sales-by-city";
inline constexpr const char* loyalty_consumer = "loyalty";

struct tables {
  tablecast::store db;
  tablecast::table products;
  tablecast::table customers;
  tablecast::table loyalty;
};

/// Declares whatever the store lacks, and migrates what an earlier release left. Call it at every
/// start, before the event loop runs: it blocks, and throws `tablecast::exception` on a failure.
tables open_tables(const tablecast::store& db);

}  // namespace orders
