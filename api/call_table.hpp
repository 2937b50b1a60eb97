#pragma once

// The one table of all that a server answers: the procedures of the API, and the messages between
// nodes.

#include "destination.hpp"
#include "directory_guard.hpp"
#include "engine.hpp"
#include "procedure_traits.hpp"
#include "server_log.hpp"

#include <boost/container/small_vector.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::detail {

/// A call of the API that has been decoded.
class decoded_call {
 public:
  virtual ~decoded_call() = default;

  virtual deadline timeout() const = 0;

  /// Empty if it concerns the whole store.
  virtual std::string_view table() const = 0;

  /// All that it reads or writes. It has an empty one if it concerns the whole store.
  virtual boost::container::small_vector<std::string_view, 1> tables() const = 0;

  /// The table whose consumer it advances, or else `no_table`.
  virtual table_id followed_table() const = 0;

  virtual destination route() const = 0;

  /// Empty unless it changes a definition or the layout.
  virtual std::optional<audited_call> describe_change() const = 0;

  /// Throws if it names a directory that is not allowed.
  virtual void check_directories(const directory_guard& allowed, const node& store) const = 0;

  // The call's kind says which of the rest carry it out. The replies are encoded.

  virtual result<write_request> request_to_write() const = 0;

  /// Ends once `read` should have nothing to wait for. It takes no thread meanwhile.
  virtual future<void> wait_until_readable(const node& store, const call_context& context) = 0;

  /// Blocks. Empty if the call is to wait, and then to read again.
  virtual std::optional<std::string> read(engine& store, const call_context& context) = 0;

  virtual future<std::string> administer(engine& store, const call_context& context) const = 0;
};

/// Makes the reply to a write. The rows are null unless it returns them.
using write_encoder = std::string (*)(const result<etag>& outcome, const returned_rows* left);

/// Exactly one of `decode` and `receive` is set.
struct call_entry {
  procedure_traits traits{};

  /// For a procedure. Throws if the request is malformed.
  std::unique_ptr<decoded_call> (*decode)(std::string_view request) = nullptr;

  /// For a message from another node.
  future<std::string> (messenger::*receive)(std::string request) = nullptr;

  write_encoder encode_written = nullptr;
};

/// Null if there is none.
const call_entry* find_call(std::string_view name);

/// The names of the procedures.
std::vector<std::string_view> api_call_names();

}  // namespace tablecast::detail
