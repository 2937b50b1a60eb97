#pragma once

#include "hosted_range.hpp"
#include "partition/write_job.hpp"
#include "support/caf.hpp"
#include "support/tripwire.hpp"

#include <memory>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::shared_ptr<tablecast::write_job>)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tablecast::hosted_range)

namespace tablecast {

using start_atom = caf::atom_constant<caf::atom("start")>;
using write_atom = caf::atom_constant<caf::atom("write")>;
using resume_atom = caf::atom_constant<caf::atom("resume")>;
using retire_atom = caf::atom_constant<caf::atom("retire")>;

/// Owns one range and puts its writes in order.
using partition_actor = caf::typed_actor<
    // Begin to write to this range. Writes that came earlier have been kept, in order.
    caf::reacts_to<start_atom, hosted_range>,
    // The job answers its own caller, from the commit thread.
    caf::reacts_to<write_atom, std::shared_ptr<write_job>>,
    // The pool has caught up.
    caf::reacts_to<resume_atom>,
    // No more writes will come: finish the rest and end.
    caf::reacts_to<retire_atom>>;

partition_actor spawn_partition_actor(caf::actor_system& system, const tripwire& in_actors);

std::shared_ptr<partition_inbox> make_inbox(partition_actor actor, range_span span);

}  // namespace tablecast
