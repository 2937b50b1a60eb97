#include <tablecast/caf_messages.hpp>

#include "wire_calls.hpp"

namespace tablecast::messages {
namespace {

template <class T, class... Listed>
constexpr bool is_one_of = (std::same_as<T, Listed> || ...);

struct any_member {
  template <class T>
  operator T() const {
    return {};
  }
};

template <class Request, class... Members>
constexpr bool takes = requires(Members... each) { std::remove_const_t<Request>{each...}; };

template <class Request>
auto members_of(Request& request) {
  if constexpr (takes<Request, any_member, any_member, any_member, any_member>) {
    auto& [first, second, third, fourth] = request;
    return std::tie(first, second, third, fourth);
  } else if constexpr (takes<Request, any_member, any_member, any_member>) {
    auto& [first, second, third] = request;
    return std::tie(first, second, third);
  } else if constexpr (takes<Request, any_member, any_member>) {
    auto& [first, second] = request;
    return std::tie(first, second);
  } else if constexpr (takes<Request, any_member>) {
    auto& [only] = request;
    return std::tie(only);
  } else {
    return std::tuple();
  }
}

/// The arguments of the request's procedure. Those that declare an index end with `is_view`.
template <class Request>
auto arguments_of(Request& request) {
  if constexpr (is_one_of<std::remove_const_t<Request>, ensure_index, create_index,
                          replace_index>) {
    return std::tuple_cat(members_of(request), std::tuple(false));
  } else if constexpr (is_one_of<std::remove_const_t<Request>, store_commit>) {
    return std::tuple_cat(members_of(request), std::tuple(request_id_kind::given));
  } else {
    return members_of(request);
  }
}

/// None for the calls that take longer the larger the table is, and else the store's own.
template <class Request>
std::optional<std::chrono::microseconds> timeout_of() {
  constexpr bool is_unbounded =
      is_one_of<Request, count, erase_all, rewrite, create_index, replace_index, create_view,
                replace_view, rebuild_index, verify_index, set_expiry>;
  constexpr std::chrono::years never(90);
  if (is_unbounded) return never;
  return std::nullopt;
}

/// A member of an application's message. It keeps what the form for calls leaves out.
template <class T>
struct member {
  T& held;
};

template <class T>
void serialize(auto& archive, member<T>& whole) {
  archive(whole.held);
  if constexpr (std::same_as<const T, const change_group>)
    archive(whole.held.token, whole.held.transaction_id);
  if constexpr (std::same_as<const T, const entity>) {
    projection part = whole.held.projection ? *whole.held.projection : projection();
    archive(part.table, part.select);
    if constexpr (!std::is_const_v<T>) {
      if (!part.select.empty())
        whole.held.projection = std::make_shared<projection>(std::move(part));
    }
  }
}

}  // namespace

template <class Request>
std::string codec<Request>::encode(const Request& sent) {
  return tablecast::encode(
      request_envelope<decltype(arguments_of(sent))>{timeout_of<Request>(), arguments_of(sent)});
}

template <class Request>
std::string codec<Request>::encode(const reply<Request>& sent) {
  return encode_reply<typename Request::result_type>(sent);
}

template <class Request>
result<void> codec<Request>::decode(std::string_view bytes, Request& received) {
  return detail::capture<void>([&] {
    request_envelope<decltype(arguments_of(received))> envelope{{}, arguments_of(received)};
    decode_into(bytes, envelope, request_items_max);
  });
}

template <class Request>
result<void> codec<Request>::decode(std::string_view bytes, reply<Request>& received) {
  return detail::capture<void>(
      [&] { received = decode_reply<typename Request::result_type>(bytes); });
}

template <class T>
std::string member_codec<T>::encode(const T& sent) {
  return tablecast::encode(member<const T>{sent});
}

template <class T>
result<void> member_codec<T>::decode(std::string_view bytes, T& received) {
  return detail::capture<void>([&] {
    T fresh;
    member<T> whole{fresh};
    decode_into(bytes, whole);
    received = std::move(fresh);
  });
}

template struct codec<create_table>;
template struct codec<ensure_table>;
template struct codec<open_table>;
template struct codec<list_tables>;
template struct codec<drop_table>;
template struct codec<write>;
template struct codec<commit>;
template struct codec<commit_returning>;
template struct codec<store_commit>;
template struct codec<update>;
template struct codec<erase_all>;
template struct codec<rewrite>;
template struct codec<get>;
template struct codec<get_view>;
template struct codec<get_many>;
template struct codec<store_get_many>;
template struct codec<query>;
template struct codec<count>;
template struct codec<explain>;
template struct codec<view>;
template struct codec<read_changes>;
template struct codec<ensure_index>;
template struct codec<create_index>;
template struct codec<replace_index>;
template struct codec<ensure_view>;
template struct codec<create_view>;
template struct codec<replace_view>;
template struct codec<drop_index>;
template struct codec<rebuild_index>;
template struct codec<verify_index>;
template struct codec<list_indexes>;
template struct codec<wait_for_index>;
template struct codec<enable_feed>;
template struct codec<disable_feed>;
template struct codec<ensure_consumer>;
template struct codec<drop_consumer>;
template struct codec<list_consumers>;
template struct codec<set_expiry>;

template struct member_codec<entity>;
template struct member_codec<value>;
template struct member_codec<etag>;
template struct member_codec<entity_key>;
template struct member_codec<filter>;
template struct member_codec<change_group>;
template struct member_codec<change_page>;
template struct member_codec<error>;

}  // namespace tablecast::messages
