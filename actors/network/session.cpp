#include "network/session.hpp"

#include "client/procedures.hpp"
#include "validation.hpp"
#include "wire_calls.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <map>

namespace tablecast::detail {

struct session::job {
  std::string request;
  responder respond;
  call::time_point arrived;
};

struct session::entry {
  procedure_traits traits;

  /// Throws only before the call has begun.
  void (*start)(const service&, const procedure_traits&, const job&,
                const std::atomic<bool>& is_abandoned);
};

namespace {

constexpr std::size_t threads_max = 1024;
constexpr std::size_t calls_max = 1024;
constexpr std::size_t bytes_max = 32 << 20;

/// An index's table counts as its owner.
bool may_see(const access_rules& access, std::string_view table) {
  return access.tables.empty() || std::ranges::any_of(access.tables, [&](const std::string& each) {
           return boost::iequals(each, table.substr(0, table.find('.')), std::locale::classic());
         });
}

void check_allowed(const access_rules& access, const procedure_traits& traits,
                   std::string_view table) {
  if (traits.needs > access.allowed) {
    throw exception(
        errc::forbidden,
        fmt::format("this listener allows only {}, and not {}",
                    access.allowed == privilege::read ? "reading" : "reading and writing",
                    traits.name));
  }
  if (may_see(access, table) || traits.name == procedures::list_tables.traits.name) return;
  throw exception(errc::forbidden,
                  fmt::format("this listener is limited to some tables, and does not allow {}{}",
                              traits.name, table.empty() ? "" : " on " + excerpt(table)));
}

/// To the peer, a store that has closed is only out of reach.
template <class T>
void answer(const result<T>& outcome, const session::responder& respond) {
  respond(outcome.error() == errc::closed ? encode_reply<void>(abandoned_error())
                                          : encode_reply(outcome));
}

template <class T>
void answer(pending<T> started, const session::responder& respond) {
  started.then([respond](const result<T>& outcome) { answer(outcome, respond); });
}

template <class Procedure>
void start(const service& host, const procedure_traits& traits, const session::job& asked,
           const std::atomic<bool>& is_abandoned) {
  using arguments = typename Procedure::arguments;
  request_envelope<arguments> request;
  decode_into(asked.request, request, request_items_max);
  std::string_view table;
  if constexpr (boost::mp11::mp_contains<arguments, std::string>()) {
    if constexpr (std::same_as<boost::mp11::mp_front<arguments>, std::string>) {
      if (traits.concerns == scope::table) table = std::get<0>(request.arguments);
    }
  }
  check_allowed(host.access, traits, table);

  engine& store = *host.store->embedded();
  const auto waited = deadline::clock::now() - asked.arrived;
  const call_context context{
      store.resolve(request.timeout ? deadline(*request.timeout) : deadline()) - waited,
      &is_abandoned};
  auto outcome =
      std::apply([&](const auto&... each) { return Procedure::run(store, context, each...); },
                 request.arguments);
  if constexpr (std::same_as<const Procedure, decltype(procedures::list_tables)>) {
    if (outcome)
      std::erase_if(*outcome, [&](const auto& name) { return !may_see(host.access, name); });
  }
  answer(std::move(outcome), asked.respond);
}

const std::map<std::string_view, session::entry>& entries() {
  static const auto by_name = std::apply(
      []<class... Procedures>(const Procedures&... each) {
        return std::map<std::string_view, session::entry>{
            {each.traits.name, {each.traits, start<Procedures>}}...};
      },
      procedures::all);
  return by_name;
}

}  // namespace

service::service(std::shared_ptr<backend> served, access_rules rules)
    : store(std::move(served)),
      access(std::move(rules)),
      workers(threads_max),
      long_readers(threads_max) {
  if (store->embedded() == nullptr)
    throw exception(errc::invalid_argument, "only an embedded store can be served");
  for (const std::string& table : access.tables) result<void>(check_table_name(table)).value();
}

std::vector<std::string_view> service::call_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, each] : entries()) names.push_back(name);
  return names;
}

void session::belong_to(std::shared_ptr<client_record> client, std::uint64_t connection) {
  client_ = std::move(client);
  connection_ = connection;
  if (client_->latest_connection < connection) client_->latest_connection = connection;
}

bool session::has_room() const { return calls_ < calls_max && bytes_ < bytes_max; }

void session::accept(std::string_view name, std::string request, responder respond) {
  const auto found = entries().find(name);
  if (found == entries().end()) {
    return respond(
        encode_reply<void>(error(errc::incompatible_format, "the server does not know the call " +
                                                                excerpt(name) + "; upgrade it")));
  }
  const entry& called = found->second;
  const std::size_t bytes = request.size();
  ++calls_;
  ++*host_.calls;
  bytes_ += bytes;
  auto settle = [self = shared_from_this(), all_calls = host_.calls, bytes,
                 respond = std::move(respond)](std::string_view reply) {
    --self->calls_;
    self->bytes_ -= bytes;
    respond(reply);
    --*all_calls;
  };

  lane& queue = lanes_.at(static_cast<std::size_t>(called.traits.kind));
  worker_pool& workers =
      called.traits.kind == call_kind::long_read ? host_.long_readers : host_.workers;
  const std::lock_guard lock(mutex_);
  if (queue.running < queue.width) {
    if (workers.post([self = shared_from_this(), &queue] { self->work_through(queue); }))
      ++queue.running;
  }
  if (queue.running == 0)
    return settle(encode_reply<void>(error(errc::busy, "the server has too many calls")));
  queue.jobs.emplace_back(
      [this, &called, asked = job{std::move(request), std::move(settle), deadline::clock::now()}] {
        run(called, asked);
      });
}

void session::work_through(lane& queue) {
  std::unique_lock lock(mutex_);
  while (!queue.jobs.empty()) {
    auto next = std::move(queue.jobs.front());
    queue.jobs.pop_front();
    lock.unlock();
    std::exchange(next, nullptr)();
    lock.lock();
  }
  --queue.running;
}

void session::run(const entry& called, const job& asked) const {
  if (called.traits.is_read()) wait_for_room_();
  std::unique_lock turn(client_->write_turn, std::defer_lock);
  if (called.traits.kind == call_kind::write) turn.lock();
  try {
    if (is_abandoned_) throw exception(abandoned_error());
    if (connection_ < client_->latest_connection)
      throw exception(errc::unavailable, "the client has connected again");
    called.start(host_, called.traits, asked, is_abandoned_);
  } catch (const exception& refusal) {
    asked.respond(encode_reply<void>(refusal.error()));
  } catch (const std::exception& unexpected) {
    const errc code = called.traits.is_read() ? errc::unavailable : errc::outcome_unknown;
    asked.respond(encode_reply<void>(error(code, unexpected.what())));
  }
}

}  // namespace tablecast::detail
