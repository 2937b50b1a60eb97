#pragma once

// A procedure is one call of the API: a name for the network, and a plain function or a message
// that carries it out.

#include "engine.hpp"
#include "handlers.hpp"
#include "procedure_traits.hpp"

#include <boost/callable_traits/args.hpp>
#include <boost/callable_traits/return_type.hpp>
#include <boost/mp11/algorithm.hpp>

#include <functional>
#include <string_view>
#include <tuple>

namespace tablecast::detail {

/// The type that can keep an argument beyond the call.
template <class T>
using kept = std::conditional_t<std::same_as<T, std::string_view>, std::string, std::decay_t<T>>;

template <auto Handler>
using parameters_of = boost::callable_traits::args_t<decltype(Handler)>;

template <auto Handler>
using returned_by = boost::callable_traits::return_type_t<decltype(Handler)>;

/// `Parameters` is a tuple.
template <class Result, class Parameters>
struct signature {
  using result_type = Result;
  using parameters = Parameters;
  using arguments = boost::mp11::mp_transform<kept, Parameters>;

  /// Whether it administers the store, and does more than read. A read-only store refuses such a
  /// call, and a server audits it.
  static constexpr bool makes_changes = false;

  /// Whether it may wait, on the thread that runs it, for a disk or for another node.
  constexpr bool may_wait() const { return is_read(traits.kind); }

  procedure_traits traits;
};

/// For `Handler(arguments...)`, which makes a `write_request`. T is its ETag, or else the entity or
/// entities that it returns.
template <auto Handler, class T = etag>
struct writing
    : signature<T, boost::mp11::mp_push_front<parameters_of<Handler>, std::string_view>> {
  constexpr explicit writing(std::string_view name)
      : writing::signature{{name, call_kind::write, privilege::write}} {}

  static result<write_request> request_for(std::string_view /*table*/, const auto&... arguments) {
    return Handler(arguments...);
  }

  static result<T> outcome_of(const result<etag>& written, const returned_rows* left) {
    if constexpr (std::same_as<T, etag>) {
      return written;
    } else if constexpr (std::same_as<T, entity>) {
      return written ? result<T>(left->to_entities().at(0).value()) : written.error();
    } else {
      return written ? result<T>(left->to_entities()) : written.error();
    }
  }

  static pending<T> run(engine& store, const call_context& context, std::string_view table,
                        const auto&... arguments) {
    if constexpr (std::same_as<T, etag>) {
      return store.write(table, Handler(arguments...), context);
    } else {
      result<write_request> request = Handler(arguments...);
      auto convert = [left = request ? request->returned : nullptr](etag written) {
        return outcome_of(written, left.get());
      };
      return store.write(table, std::move(request), context)
          .template transform<T>(std::move(convert));
    }
  }
};

/// For `Handler(const table_reader&, arguments...)`, which returns a T or a `result<T>`.
template <auto Handler, class T = returned_by<Handler>>
struct reading
    : signature<T, boost::mp11::mp_replace_front<parameters_of<Handler>, std::string_view>> {
  constexpr explicit reading(std::string_view name, call_kind kind = call_kind::long_read)
      : reading::signature{{name, kind, privilege::read}} {}

  static constexpr reading of_one_row(std::string_view name) {
    reading made(name, call_kind::short_read);
    made.traits.is_point_read = true;
    return made;
  }

  static result<T> run(engine& store, const call_context& context, std::string_view table,
                       const auto&... arguments) {
    return store.read<T>(table, context, [&](const table_reader& rows) {
      return std::invoke(Handler, rows, arguments...);
    });
  }
};

/// For a multi-get over any tables.
struct reading_tables : signature<found_entities, std::tuple<const std::vector<table_key>&>> {
  constexpr explicit reading_tables(std::string_view name)
      : signature{{name, call_kind::short_read, privilege::read, scope::store}} {}

  static result<found_entities> run(engine& store, const call_context& context,
                                    const std::vector<table_key>& keys) {
    return store.read<found_entities>(context, [&](const node& open, const std::stop_token& stop) {
      return get_from_tables(open.source(), keys, context.due, stop);
    });
  }
};

/// For a transaction across partitions. It keeps no order with other calls, and so travels as a
/// change does.
struct transacting
    : signature<std::vector<etag>, std::tuple<const store_transaction&, request_id_kind>> {
  constexpr explicit transacting(std::string_view name)
      : signature{{name, call_kind::change, privilege::write, scope::store}} {}

  static future<std::vector<etag>> run(engine& store, const call_context& context,
                                       const store_transaction& whole, request_id_kind id_kind) {
    result<transaction_request> request = transaction_request::of(whole);
    if (request) request->id_kind = id_kind;
    return store.commit(std::move(request), context);
  }
};

/// For `Handler(const node& or store_view, arguments...)`, which runs on the caller's thread.
template <auto Handler, class T = returned_by<Handler>>
struct reporting : signature<T, boost::mp11::mp_pop_front<parameters_of<Handler>>> {
  constexpr reporting(std::string_view name, scope concerns, privilege needs)
      : reporting::signature{{name, call_kind::short_read, needs, concerns}} {}

  /// For a report that asks around.
  constexpr reporting(std::string_view name, scope concerns, privilege needs, call_target runs_on)
      : reporting::signature{{name, call_kind::long_read, needs, concerns, runs_on}} {}

  constexpr bool may_wait() const { return this->traits.kind == call_kind::long_read; }

  static result<T> run(engine& store, const call_context& /*context*/, const auto&... arguments) {
    return store.inspect<T>(
        [&](const node& open) { return Handler(handlers::store_view{store, open}, arguments...); });
  }
};

/// For `Handler(const node&, arguments...)`, which reads for long, and so runs on a worker.
template <auto Handler, class T = returned_by<Handler>>
struct checking : signature<T, boost::mp11::mp_pop_front<parameters_of<Handler>>> {
  constexpr checking(std::string_view name, scope concerns)
      : checking::signature{
            {name, call_kind::change, privilege::administer, concerns, call_target::supervisor}} {}

  static future<T> run(engine& store, const call_context& context, const auto&... arguments) {
    const auto check = [&store, due = context.due,
                        copies = typename checking::arguments(arguments...)] {
      check_may_start(due);
      const auto look = [&](const node& open) {
        return std::apply([&](const auto&... each) { return Handler(open, each...); }, copies);
      };
      return store.inspect<T>(look).value();
    };
    return store.administer<T>(context,
                               [&](const node& /*open*/) { return store.checks().run(check); });
  }
};

/// For a message to the supervisor or to the host, whose members are the parameters.
template <class Message, class... Parameters>
struct changing : signature<typename Message::reply, std::tuple<Parameters...>> {
  using reply = typename Message::reply;
  static constexpr bool makes_changes = true;

  constexpr explicit changing(std::string_view name, scope concerns = scope::table,
                              call_target runs_on = call_target::supervisor)
      : changing::signature{{name, call_kind::change, privilege::administer, concerns, runs_on}} {}

  static future<reply> run(engine& store, const call_context& context, Parameters... arguments) {
    return store.administer<reply>(context, [&](const node& open) {
      if (open.context().settings.read_only) throw exception(read_only_error());
      return open.context().nodes.ask_here<Message>(kept<Parameters>(arguments)...);
    });
  }
};

/// For `Handler(const table_handle&, const deadline&, arguments...)`, which makes a call of the API
/// that handles put together from others. A CAF application has no handle to do that.
template <auto Handler, privilege Needs = privilege::administer,
          class T = boost::mp11::mp_front<returned_by<Handler>>>
struct composed
    : signature<T, boost::mp11::mp_replace_front<boost::mp11::mp_pop_front<parameters_of<Handler>>,
                                                 std::string_view>> {
  static constexpr bool makes_changes = Needs == privilege::administer;

  constexpr explicit composed(std::string_view name)
      : composed::signature{{name, call_kind::change, Needs}} {}

  // Only the callback thread may hold a handle, since dropping the last one closes the store.
  static future<T> run(engine& /*own*/, const call_context& context, std::string_view table,
                       const auto&... arguments) {
    const promise<T> reply;
    // The reply must not outlast the session, though the callback thread may be busy closing that.
    const auto give_up = [reply] {
      reply.set(error(errc::outcome_unknown, "the store or its listener has closed"));
    };
    const auto on_stop =
        std::make_shared<std::stop_callback<std::function<void()>>>(*context.stop, give_up);
    const auto start = [reply, on_stop, store = context.store->weak_from_this(),
                        name = std::string(table), due = deadline(context.due, *context.stop),
                        arguments...](const result<void>& /*started*/) {
      const std::shared_ptr<backend> open = store.lock();
      if (!open) return;
      Handler(handlers::table_handle{open, name}, due, arguments...)
          .then([reply, on_stop](result<T> outcome) { reply.set(std::move(outcome)); });
    };
    context.store->deliver<pending>(result<void>()).then(start);
    return reply.get_future();
  }
};

}  // namespace tablecast::detail
