#pragma once

#include "supervisor/catalog_writer.hpp"

#include <cstdint>
#include <string>

namespace tablecast {

/// Creates and drops tables, and gives them shards and annotations.
class table_definitions final : public table_messages {
 public:
  table_definitions(const node_context& context, catalog_writer& catalog)
      : context_(context), catalog_(catalog) {}

  future<std::string> handle(create_table asked) override;
  future<void> handle(drop_table asked) override;
  future<std::uint64_t> handle(add_shard asked) override;
  future<void> handle(annotate asked) override;

 private:
  const node_context context_;
  catalog_writer& catalog_;
};

}  // namespace tablecast
