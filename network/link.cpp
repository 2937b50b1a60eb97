#include "link.hpp"

#include <tablecast/pending.hpp>

namespace tablecast::detail {

outgoing_call outgoing_call::for_bytes(std::string name, call_kind kind, std::string request,
                                       call::time_point due,
                                       std::function<void(result<std::string>)> done) {
  auto caller = std::make_shared<call_returning<std::string>>(due, nullptr);
  pending<std::string>(caller).then(std::move(done));
  return {std::move(name), kind, std::move(request), std::move(caller),
          [](call& ended, std::string_view reply) {
            static_cast<call_returning<std::string>&>(ended).finish(std::string(reply));
          }};
}

void outgoing_call::finish(std::string_view reply) {
  room.reset();  // First, so that a caller that calls again at once finds the room free.
  const error malformed = capture<void>([&] { decode(*caller, reply); }).error();
  if (!malformed) return;
  caller->fail({is_read(kind) ? malformed.code() : errc::outcome_unknown,
                "the server's reply cannot be read: " + malformed.message()});
}

}  // namespace tablecast::detail
