#include "supervisor/supervisor.hpp"

#include "partition/partition_actor.hpp"
#include "support/caf.hpp"
#include "support/failures.hpp"

#include <future>
#include <map>
#include <optional>
#include <unordered_map>

namespace tablecast {

/// Wakes a blocked caller when its last holder lets go of it.
class receipt {
 public:
  receipt() = default;
  ~receipt() { done_.set_value(is_confirmed_); }

  receipt(const receipt&) = delete;
  receipt& operator=(const receipt&) = delete;

  std::future<bool> confirmation() { return done_.get_future(); }
  void confirm() { is_confirmed_ = true; }

 private:
  std::promise<bool> done_;
  bool is_confirmed_ = false;
};

using receipt_ptr = std::shared_ptr<receipt>;

}  // namespace tablecast

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tablecast::receipt_ptr)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tablecast::region)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::vector<tablecast::range_span>)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::vector<tablecast::hosted_range>)

namespace tablecast {
namespace {

using hold_atom = caf::atom_constant<caf::atom("hold")>;
using serve_atom = caf::atom_constant<caf::atom("serve")>;

using supervisor_actor =
    caf::typed_actor<caf::reacts_to<hold_atom, region, std::vector<range_span>, receipt_ptr>,
                     caf::reacts_to<serve_atom, region, std::vector<hosted_range>, receipt_ptr>>;

struct supervisor_state {
  struct child {
    partition_actor actor;
    range_span span;
    bool is_serving = false;
    receipt_ptr awaited_by{};  // Set once it is retiring.
  };

  explicit supervisor_state(supervisor_actor::pointer owner) : self(owner) {}

  void hold(const region& keys, const std::vector<range_span>& spans, const receipt_ptr& caller) {
    const auto first = current.lower_bound(keys.low);
    const auto last = current.lower_bound(keys.high);
    for (auto each = first; each != last; ++each) children.at(each->second).awaited_by = caller;
    current.erase(first, last);
    spawn(keys, spans);
  }

  void spawn(const region& keys, const std::vector<range_span>& spans) {
    std::map<position, range_map::inbox_ptr, std::less<>> inboxes;
    decltype(children) born;
    decltype(current) places;
    insist([&] {
      for (const range_span& span : std::span(spans).subspan(places.size())) {
        const partition_actor actor = spawn_partition_actor(self->system(), *in_actors);
        inboxes[span.first()] = make_inbox(actor, span);
        self->monitor(actor);
        born.emplace(actor.id(), child{actor, span});
        places.emplace(span.first(), actor.id());
      }
    });
    children.merge(born);
    for (const auto& [start, id] : places) current[start] = id;
    map->replace_inboxes(keys, std::move(inboxes));
  }

  /// For the part of a step that changes nothing yet. The caller has already changed the pools, so
  /// the step cannot be refused, and nothing would restart this actor.
  void insist(const std::function<void()>& prepare) const {
    constexpr int attempts_max = 100;
    for (int attempt = 1;; ++attempt) {
      error failure = failure_of([&] {
        prepare();
        (*in_actors)(actor_kind::supervisor);
      });
      if (!failure) return;
      if (attempt == attempts_max) throw exception(std::move(failure));
    }
  }

  /// A range that keeps its span keeps its account and its meter.
  std::vector<range_map::range_ptr> successors(const region& keys,
                                               const std::vector<hosted_range>& ranges) const {
    std::map<range_span, range_map::range_ptr> previous;
    for (const auto& range : map->ranges_in(keys)) previous.emplace(range->span(), range);
    std::vector<range_map::range_ptr> served;
    served.reserve(ranges.size());
    for (const hosted_range& range : ranges) {
      served_range& next = *served.emplace_back(std::make_shared<served_range>(range));
      const auto same = previous.find(range.span());
      if (same == previous.end()) continue;
      next.account = same->second->account;
      next.meter = same->second->meter;
    }
    return served;
  }

  // In this order, a read that finds its generation ended also finds the new one on the map, and a
  // read that does not has missed no write of the new one.
  void serve(const region& keys, const std::vector<hosted_range>& ranges) {
    std::vector<range_map::range_ptr> served;
    insist([&] { served = successors(keys, ranges); });
    for (const auto& old : map->replace_ranges(keys, served)) {
      old->home->commits().end(*old->tenure);
    }
    for (const hosted_range& range : ranges) {
      child& owner = children.at(current.at(range.span().first()));
      owner.is_serving = true;
      self->send(owner.actor, start_atom::value, range);
    }
  }

  // A successor needs no barrier: the pool's queue shows it the writes still in flight.
  void restart_unless_retired(caf::actor_id ended) {
    const auto known = children.extract(ended);
    if (!known || known.mapped().awaited_by) return;
    const child& lost = known.mapped();
    spawn(lost.span.extent(), {lost.span});
    if (!lost.is_serving) return;
    for (const auto& previous : map->ranges_in(lost.span.extent()))
      serve(lost.span.extent(), {{previous->descriptor, previous->home, previous->rules}});
  }

  supervisor_actor::pointer self;
  range_map* map = nullptr;
  const tripwire* in_actors = nullptr;
  std::unordered_map<caf::actor_id, child> children;
  std::map<position, caf::actor_id> current;  // The children that are not retiring.
};

supervisor_actor::behavior_type supervisor_behavior(
    supervisor_actor::stateful_pointer<supervisor_state> self, range_map* map,
    const tripwire* in_actors) {
  keep_quiet(*self);
  self->state.map = map;
  self->state.in_actors = in_actors;
  self->set_down_handler(
      [self](caf::down_msg& down) { self->state.restart_unless_retired(down.source.id()); });
  return {
      [self](hold_atom, const region& keys, const std::vector<range_span>& spans,
             const receipt_ptr& caller) {
        self->state.hold(keys, spans, caller);
        caller->confirm();
      },
      [self](serve_atom, const region& keys, const std::vector<hosted_range>& ranges,
             const receipt_ptr& caller) {
        self->state.serve(keys, ranges);
        caller->confirm();
      },
  };
}

caf::actor_system_config& configure(caf::actor_system_config& config, std::size_t threads) {
  // Work stealing polls while idle, and can leave a woken actor waiting for 10 ms.
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
  // A range with a full mailbox must let the others have their turn.
  config.set("scheduler.max-throughput", 32);
  return config;
}

}  // namespace

struct supervisor::runtime {
  runtime(range_map& served, std::size_t threads, const tripwire& in_actors)
      : map(served),
        system(configure(config, threads)),
        actor(system.spawn(supervisor_behavior, &served, &in_actors)) {}

  template <class Atom, class Payload>
  void call(Atom verb, const region& keys, Payload payload) {
    auto caller = std::make_shared<receipt>();
    auto confirmation = caller->confirmation();
    caf::anon_send(actor, verb, keys, std::move(payload), std::move(caller));
    if (!confirmation.get()) throw exception(errc::unavailable, "the supervisor has failed");
  }

  range_map& map;
  caf::actor_system_config config;
  caf::actor_system system;
  supervisor_actor actor;
};

// CAF leaves a reference to the system's logger in the thread that constructs the system, and the
// system's destructor waits for every such reference. So that thread must be one that ends.
supervisor::supervisor(range_map& map, std::size_t threads, const tripwire& in_actors)
    : runtime_(std::async(std::launch::async, [&] {
                 return std::make_unique<runtime>(map, threads, in_actors);
               }).get()) {}

supervisor::~supervisor() {
  const region all = region::everything();
  if (!detail::capture<void>([&] { replace(all, {}); })) {
    runtime_->map.replace_inboxes(all, {});
    runtime_->map.replace_ranges(all, {});
  }
  caf::anon_send_exit(runtime_->actor, caf::exit_reason::user_shutdown);
}

// Spawning leaves such a reference too.
void supervisor::with_system(const std::function<void(caf::actor_system&)>& spawn) {
  std::async(std::launch::async, [&] { spawn(runtime_->system); }).get();
}

void supervisor::hold(const region& keys, std::vector<range_span> spans) {
  runtime_->call(hold_atom::value, keys, std::move(spans));
}

void supervisor::serve(const region& keys, std::vector<hosted_range> ranges) {
  runtime_->call(serve_atom::value, keys, std::move(ranges));
}

void supervisor::replace(const region& keys, std::vector<hosted_range> ranges) {
  std::vector<range_span> spans;
  spans.reserve(ranges.size());
  for (const hosted_range& range : ranges) spans.push_back(range.span());
  hold(keys, std::move(spans));
  serve(keys, std::move(ranges));
}

}  // namespace tablecast
