#pragma once

#include <tablecast/layout.hpp>
#include <tablecast/options.hpp>

#include "catalog.hpp"
#include "pool.hpp"
#include "store_directory.hpp"
#include "supervisor/range_map.hpp"
#include "supervisor/supervisor.hpp"
#include "support/worker_pool.hpp"

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>

namespace tablecast {

/// The parts of the outside world that tests replace.
struct surroundings {
  rocksdb::Env* file_system = nullptr;
  stamp_clock::source wall_time = stamp_clock::system_time;
};

/// An open store.
class node {
 public:
  node(const std::filesystem::path& directory, const options& settings, std::size_t threads,
       const surroundings& world);
  ~node();

  range_map map;
  void create_table(std::string_view name, const table_options& layout);
  void drop_table(std::string_view name);

 private:
  void erase(const table_record& table);
  void serve(const table_record& table, std::vector<hosted_range> ranges);

  store_directory directory_;
  pool_context context_;
  catalog catalog_;
  std::shared_ptr<pool> pool_;
  supervisor supervisor_;
  std::atomic<bool> closing_ = false;
  worker_pool janitor_{1};
};

}  // namespace tablecast
