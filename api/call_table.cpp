#include "call_table.hpp"

#include "continuation.hpp"
#include "procedures.hpp"
#include "wire_calls.hpp"

#include <boost/mp11/tuple.hpp>

#include <map>

namespace tablecast::detail {
namespace {

template <class Procedure, const auto& Other>
constexpr bool is_procedure = std::same_as<const Procedure&, decltype(Other)>;

/// The index that a read with these arguments cannot do without, if any. A loop's later pages have
/// their snapshot of it.
std::string_view index_named_by(const query_request& request, const cursor_id& loop = {}) {
  return request.options.eventual || loop.number != 0 ? std::string_view() : request.options.index;
}

std::string_view index_named_by(const std::string& view, const view_query& asked,
                                const cursor_id& loop = {}) {
  return asked.eventual || loop.number != 0 ? std::string_view() : view;
}

table_reader open_reader(const node& store, std::string_view table, const call_context& context) {
  return {store.source(), table, context.due, *context.stop};
}

future<void> wait_until_built(const table_reader& table, std::string_view name) {
  const index_record* named = find_index(table.record(), name);
  if (named == nullptr || table.record().find_index(named->id)->state() != index_state::building)
    return ready_future();
  return wait_for_index(table, std::string(name));
}

template <const auto& Called>
class call_of : public decoded_call {
 public:
  explicit call_of(std::string_view request) { decode_into(request, request_, request_items_max); }

  deadline timeout() const override {
    return request_.timeout ? deadline(*request_.timeout) : deadline();
  }

  std::string_view table() const override {
    if constexpr (Called.traits.concerns == scope::table) return std::get<0>(request_.arguments);
    return {};
  }

  boost::container::small_vector<std::string_view, 1> tables() const override {
    boost::container::small_vector<std::string_view, 1> named;
    if constexpr (is<procedures::store_commit>) {
      const store_transaction& whole = std::get<0>(request_.arguments);
      for (const auto& each : whole.tables()) named.emplace_back(each.table);
      for (const auto& each : whole.reads()) named.emplace_back(each.entity.table);
    } else if constexpr (is<procedures::store_get_many>) {
      for (const table_key& each : std::get<0>(request_.arguments)) named.emplace_back(each.table);
    }
    if (named.empty()) named.push_back(table());
    return named;
  }

  table_id followed_table() const override {
    if constexpr (is<procedures::commit> || is<procedures::commit_returning>) {
      const auto& token = std::get<transaction>(request_.arguments).consumer_token();
      if (token) return feed_position::parse(*token).table;
    }
    return no_table;
  }

  destination route() const override { return destination_of(Called.traits, request_.arguments); }

  // What a change is about is the first text among its arguments, after any table.
  std::optional<audited_call> describe_change() const override {
    if constexpr (!procedure::makes_changes) return std::nullopt;
    audited_call found{std::string(Called.traits.name)};
    std::vector<std::string*> blanks = {&found.name};
    if (Called.traits.concerns == scope::table) blanks.push_back(&found.table);
    if (is<procedures::backup>) blanks.push_back(&found.directory);
    boost::mp11::tuple_for_each(request_.arguments, [&]<class Argument>(const Argument& each) {
      if constexpr (std::same_as<Argument, pool_options>) {
        found.name = each.name;
        found.directory = each.directory;
      } else if constexpr (std::same_as<Argument, std::string>) {
        if (blanks.empty()) return;
        *blanks.back() = each;
        blanks.pop_back();
      }
    });
    return found;
  }

  void check_directories(const directory_guard& allowed, const node& store) const override {
    if constexpr (is<procedures::backup>) allowed.check_backup(std::get<0>(request_.arguments));
    if constexpr (is<procedures::remove_node>) {
      const std::filesystem::path& backups = std::get<1>(request_.arguments).restore_from;
      if (!backups.empty()) allowed.check_backup(backups);
    }
    if constexpr (is<procedures::add_pool>)
      allowed.check_pool(std::get<0>(request_.arguments), store.directory());
  }

  result<write_request> request_to_write() const override {
    if constexpr (Called.traits.kind == call_kind::write) {
      return with_arguments([](const auto&... each) { return procedure::request_for(each...); });
    }
    throw std::logic_error("the call is no write");
  }

  future<void> wait_until_readable(const node& store, const call_context& context) override {
    if constexpr (is<procedures::wait_for_index>) {
      return wait_for_index(open_reader(store, table(), context), std::get<1>(request_.arguments));
    } else if constexpr (is<procedures::get> || is<procedures::get_view>) {
      const entity_key& key = std::get<1>(request_.arguments);
      return open_reader(store, table(), context).await_transactions({&key, 1});
    } else if constexpr (is<procedures::get_many>) {
      return open_reader(store, table(), context)
          .await_transactions(std::get<1>(request_.arguments));
    } else if constexpr (is<procedures::store_get_many>) {
      std::vector<future<void>> ends;
      for (const auto& [name, key] : std::get<0>(request_.arguments))
        ends.push_back(open_reader(store, name, context).await_transactions({&key, 1}));
      return when_all(ends);
    } else if constexpr (is<procedures::query> || is<procedures::query_loop> ||
                         is<procedures::view> || is<procedures::view_loop>) {
      const std::string_view name =
          with_arguments([](const std::string& /*table*/, const auto&... rest) {
            return index_named_by(rest...);
          });
      if (!name.empty()) return wait_until_built(open_reader(store, table(), context), name);
    }
    return ready_future();
  }

  std::optional<std::string> read(engine& store, const call_context& context) override {
    if constexpr (is_read(Called.traits.kind)) return encode_reply(run(store, context));
    throw std::logic_error("the call is no read");
  }

  future<std::string> administer(engine& store, const call_context& context) const override {
    if constexpr (Called.traits.kind == call_kind::change) {
      return run(store, context).template transform<std::string>([](const auto& outcome) {
        return encode_reply(outcome);
      });
    }
    throw std::logic_error("the call does not administer");
  }

 protected:
  using procedure = std::remove_cvref_t<decltype(Called)>;

  template <const auto& Other>
  static constexpr bool is = is_procedure<procedure, Other>;

  auto with_arguments(auto use) const { return std::apply(use, request_.arguments); }

  auto run(engine& store, const call_context& context) const {
    return with_arguments(
        [&](const auto&... each) { return procedure::run(store, context, each...); });
  }

  auto& arguments() { return request_.arguments; }

 private:
  request_envelope<typename procedure::arguments> request_;
};

/// Reads without waiting, and between two reads watches the log.
class feed_call final : public call_of<procedures::read_changes> {
 public:
  using call_of::call_of;

  future<void> wait_until_readable(const node& store, const call_context& context) override {
    if (!until_) {
      const time_point now = steady_now();
      until_ = std::min(deadline(std::exchange(asked().wait, {})).resolve({}),
                        now + ((context.due - now) / 10 * 9));
      return ready_future();
    }
    const table_id id = store.context().map.table(table())->id;
    return store.source().watch_log(id, feed_position::resume(asked().token, id).place.after,
                                    *until_, *context.stop);
  }

  std::optional<std::string> read(engine& store, const call_context& context) override {
    result<change_page> found = run(store, context);
    if (!found || !found->groups.empty() || steady_now() >= until_) return encode_reply(found);
    asked().token = std::move(found->token);
    return std::nullopt;
  }

 private:
  feed_query& asked() { return std::get<1>(arguments()); }

  std::optional<time_point> until_;
};

template <std::size_t Index>
constexpr auto procedure_at = std::get<Index>(procedures::all);

template <std::size_t Index>
std::unique_ptr<decoded_call> decode_call(std::string_view request) {
  if constexpr (procedure_at<Index>.traits.name == procedures::read_changes.traits.name) {
    return std::make_unique<feed_call>(request);
  } else {
    return std::make_unique<call_of<procedure_at<Index>>>(request);
  }
}

template <std::size_t Index>
std::string encode_written(const result<etag>& outcome, const returned_rows* left) {
  return encode_reply(procedure_at<Index>.outcome_of(outcome, left));
}

template <class Interface>
using messages_of = boost::mp11::mp_rename<Interface, boost::mp11::mp_list>;

const std::map<std::string_view, call_entry>& calls_by_name() {
  using namespace boost::mp11;
  static const auto table = [] {
    std::map<std::string_view, call_entry> all;
    mp_for_each<mp_iota<std::tuple_size<decltype(procedures::all)>>>([&](auto index) {
      const procedure_traits& traits = procedure_at<index>.traits;
      all[traits.name] = {traits, decode_call<index>};
      if constexpr (procedure_at<index>.traits.kind == call_kind::write)
        all[traits.name].encode_written = encode_written<index>;
    });

    using messages = mp_flatten<mp_transform<messages_of, node_interfaces>>;
    mp_for_each<mp_transform<mp_identity, messages>>([&]<class Message>(mp_identity<Message>) {
      if constexpr (requires { Message::traits; })
        all[Message::traits.name].receive = &messenger::receive<Message>;
    });
    return all;
  }();
  return table;
}

}  // namespace

const call_entry* find_call(std::string_view name) {
  const auto found = calls_by_name().find(name);
  return found == calls_by_name().end() ? nullptr : &found->second;
}

std::vector<std::string_view> api_call_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, each] : calls_by_name()) {
    if (each.decode != nullptr) names.push_back(name);
  }
  return names;
}

}  // namespace tablecast::detail
