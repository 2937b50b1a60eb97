#pragma once

#include "operation.hpp"

namespace tablecast::rest {

/// For /T and /T(PartitionKey='p',RowKey='r'). `call` must outlive the coroutine.
pending<response> serve_entities(operation call);

/// The write that is asked for, if the client may make it.
transaction::operation read_write(const operation& call);

response reply_to_write(const operation& call, transaction::operation write, etag version);

}  // namespace tablecast::rest
