// This must not see wire.hpp: CAF would prefer its `serialize` functions to our `inspect`.

#include <tablecast/caf.hpp>

#include "basp.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/make_type_erased_value.hpp>

#include <typeindex>

namespace tablecast {
namespace {

void add_type(caf::actor_system_config& config, std::type_index type, std::string_view name,
              caf::type_erased_value_ptr (*make)()) {
  const std::string full_name = std::string(basp::type_prefix).append(name);
  config.type_names_by_rtti.emplace(type, full_name);
  config.value_factories_by_name.emplace(full_name, make);
  config.value_factories_by_rtti.emplace(type, make);
}

/// CAF's `add_message_type` would also compile a vector and a stream of each.
template <class T>
void add_type(caf::actor_system_config& config, std::string_view name) {
  add_type(config, typeid(T), name, &caf::make_type_erased_value<T>);
}

template <class... Requests>
struct interface {
  static void add_types(caf::actor_system_config& config) {
    (add_type<Requests>(config, Requests::name), ...);
    (add_type<messages::reply<Requests>>(config,
                                         std::string(Requests::name).append(basp::reply_suffix)),
     ...);
  }
};

}  // namespace

void add_message_types(caf::actor_system_config& config) {
  messages::with_requests<interface>::add_types(config);
  // The dots keep these apart from the names of calls.
  add_type<messages::credit>(config, "subscription.credit");
  add_type<messages::changes>(config, "subscription.changes");
  add_type<messages::subscription_ended>(config, "subscription.ended");
  add_type<store_actor>(config, "type.store_actor");
  add_type<subscription_actor>(config, "type.subscription_actor");
  add_type<entity>(config, "type.entity");
  add_type<value>(config, "type.value");
  add_type<etag>(config, "type.etag");
  add_type<entity_key>(config, "type.entity_key");
  add_type<filter>(config, "type.filter");
  add_type<change_group>(config, "type.change_group");
  add_type<change_page>(config, "type.change_page");
  add_type<error>(config, "type.error");
}

}  // namespace tablecast
