#pragma once

#include <tablecast/filter.hpp>
#include <tablecast/transaction.hpp>

#include "node.hpp"
#include "procedure_traits.hpp"
#include "requests.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace tablecast::detail {

/// How a call has come to a node.
enum class routing : std::uint8_t {
  plain,   ///< The node passes it on to the one that can carry it out.
  direct,  ///< A node that cannot carry it out answers `errc::moved`.

  /// The same, for a write that is sent behind another to its partition. It is refused if that one
  /// was, which keeps the two in order.
  behind,
};

/// What comes before the name of such a call.
inline constexpr std::string_view direct_prefix = "direct.";
inline constexpr std::string_view behind_prefix = "behind.";

/// What comes after that, for a write whose request starts with a `write_id`.
inline constexpr std::string_view identified_prefix = "once.";

/// Returns the request that has it in front.
std::string put_write_id(const write_id& id, std::string_view request);

/// Removes it from the request, and its prefix from the name, if they have one.
std::optional<write_id> take_write_id(std::string& name, std::string& request);

/// Removes any prefix from the name.
routing take_routing(std::string& name);

/// `errc::moved` unless the node can show that its answer would be current.
error refusal_of_direct_call(const node& receiver);

/// The same for all the calls about one partition.
std::string stream_key_of(std::string_view table, std::string_view partition);

/// What a call is about, as far as its way through a cluster goes.
struct destination {
  call_target runs_on = call_target::owner;
  std::string table{};
  std::optional<std::string> partition{};
  std::string node{};  ///< If only that one can carry it out.

  /// Any node can then answer it from its copy of a reference table.
  bool is_eventual = false;

  /// It has a request id, and so may be sent again whatever became of it.
  bool is_repeatable = false;

  std::string stream_key() const { return stream_key_of(table, partition.value_or("")); }

  void note(const entity& target) { partition = target.partition_key; }
  void note(const entity_key& key) { partition = key.partition_key; }
  void note(const transaction& group);
  void note(const store_transaction& whole);
  void note(const filter& where);
  void note(const query_request& request) {
    note(request.where);
    is_eventual = request.options.eventual;
  }
  void note(const cursor_id& cursor) { node = cursor.node; }
  void note(const auto& /*other*/) {}
};

/// `arguments` is a tuple.
destination destination_of(const procedure_traits& traits, const auto& arguments) {
  destination found{traits.runs_on};
  const auto note_all = [&]<class First>(const First& first, const auto&... rest) {
    if constexpr (std::convertible_to<First, std::string_view>) {
      if (traits.concerns == scope::table) found.table = first;
    } else {
      found.note(first);
    }
    (found.note(rest), ...);
  };
  if constexpr (std::tuple_size_v<std::remove_cvref_t<decltype(arguments)>> != 0)
    std::apply(note_all, arguments);
  return found;
}

}  // namespace tablecast::detail
