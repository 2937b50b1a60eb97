#pragma once

#include "partition/write_path.hpp"

#include <functional>
#include <vector>

namespace tablecast {

using transaction_completion = std::function<void(result<std::vector<etag>>)>;

/// Starts the transaction on this thread, if all of it is in one pool and nothing holds it up. That
/// spares it the transaction actor, to which it goes after all if a part is refused. Returns false,
/// and leaves its arguments alone, for any other transaction. Never waits.
bool try_one_phase_commit(const node_context& context, write_path& writes, run_transaction& asked,
                          transaction_completion& done);

}  // namespace tablecast
