#pragma once

// What a message needs if it is to go to another node: `traits`, and a Cereal form. One that is
// about a table also has `subject()`.

#include "protocol/node_wire.hpp"
#include "system/actor.hpp"

#include <chrono>
#include <cstdint>
#include <limits>
#include <string_view>

namespace tablecast {

/// What a node makes sure of before it handles a message from another.
enum class need : std::uint8_t {
  nothing,
  confirmation,  ///< That it is no old copy of the node; see `membership_status::refusal`.
  definitions,   ///< Also that it has the sender's definitions, and serves the subject by them.
  catalog,       ///< Also that it has the sender's progress of indexes.
};

struct message_traits {
  std::string_view name;  ///< It is part of the protocol.
  need needs = need::definitions;
  std::chrono::seconds timeout{10};
};

inline constexpr std::chrono::seconds no_timeout = std::chrono::years(100);

/// As a subject, these two stand for none and for all of the tables.
inline constexpr table_id no_table = 0;
inline constexpr table_id every_table = std::numeric_limits<table_id>::max();

/// Orders the batches of one index, so that one which was given up on cannot land on a later one.
struct fencing_token {
  std::uint64_t term = 0;
  datetime sequence{};

  auto operator<=>(const fencing_token&) const = default;
  void serialize(auto& archive) { archive(term, sequence); }
};

}  // namespace tablecast
