#pragma once

#include <tablecast/filter.hpp>
#include <tablecast/transaction.hpp>

#include "client/procedure_traits.hpp"
#include "requests.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace tablecast::detail {

/// A call whose name has one of these before it is never passed on: a node that cannot carry it out
/// answers `errc::moved`. The second is for a write that is sent behind another to its partition,
/// and is refused if that one was, which keeps the two in order.
inline constexpr std::string_view direct_prefix = "direct.";
inline constexpr std::string_view behind_prefix = "behind.";

/// What a call is about, as far as its way through a cluster goes.
struct destination {
  venue runs_on = venue::owner;
  std::string table{};
  std::optional<std::string> partition{};
  std::string node{};  ///< If only that one can carry it out.

  /// The same for all the calls about one partition.
  std::string stream_key() const;

  void note(const entity& target) { partition = target.partition_key; }
  void note(const entity_key& key) { partition = key.partition_key; }
  void note(const transaction& group);
  void note(const filter& where);
  void note(const query_request& request) { note(request.where); }
  void note(const cursor_id& cursor) { node = cursor.node; }
  void note(const auto& /*other*/) {}
};

/// `arguments` is a tuple.
destination destination_of(const procedure_traits& traits, const auto& arguments) {
  destination found{traits.runs_on};
  const auto note_all = [&]<class First>(const First& first, const auto&... rest) {
    if constexpr (std::convertible_to<First, std::string_view>) {
      if (traits.concerns == scope::table) found.table = first;
    }
    (found.note(rest), ...);
  };
  if constexpr (std::tuple_size_v<std::remove_cvref_t<decltype(arguments)>> != 0)
    std::apply(note_all, arguments);
  return found;
}

}  // namespace tablecast::detail
