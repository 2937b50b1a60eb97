#include "router.hpp"

#include <tablecast/odata.hpp>

#include "access_policies.hpp"
#include "batch.hpp"
#include "cors.hpp"
#include "entities.hpp"
#include "local_user.hpp"
#include "origin.hpp"
#include "secrets.hpp"
#include "tables.hpp"

namespace tablecast::rest {
namespace {

/// The wait for a thread counts, or each write queued for a stalled store would wait anew.
deadline deadline_of(const address& where, deadline::clock::time_point arrived) {
  constexpr int seconds_max = 30;
  const auto seconds =
      odata::from_text(value_type::int32, where.parameters.find("timeout").value_or("30"));
  if (!seconds || seconds->as<int>() < 0)
    throw invalid_parameter("timeout", "must be a number of seconds");
  const int asked = seconds->as<int>();
  return arrived + std::chrono::seconds(asked == 0 ? seconds_max : std::min(asked, seconds_max));
}

/// Every version gets the same answers.
void check_version(const request& asked) {
  const auto version = asked.headers.find("x-ms-version");
  if (!version || odata::from_text(value_type::datetime, std::string(*version) + "T00:00:00Z"))
    return;
  throw fault(400, "InvalidHeaderValue", "x-ms-version must be a date, such as 2019-02-02.");
}

response serve_service(const operation& call) {
  const field_list& parameters = call.where.parameters;
  if (parameters["restype"] != "service")
    throw fault(400, "InvalidUri", "The URI names no resource on this server.");
  const bool is_stats = parameters["comp"] == "stats";
  if (!is_stats && parameters["comp"] != "properties")
    throw invalid_parameter("comp", "must be properties or stats");
  if (call.method() == "PUT" && !is_stats) {
    return call.audited("set_service_properties", "", [&] {
      call.allowed.require("s", "w");
      return set_service_properties(call.tables, call.asked.body);
    });
  }
  if (call.method() != "GET") throw unsupported_verb();
  call.allowed.require("s", "r");
  if (!is_stats) return get_service_properties(call.tables);
  if (!call.where.is_secondary)
    throw invalid_parameter("comp", "can be stats only at the secondary address");
  return get_service_stats();
}

response serve_access_policies(const operation& call) {
  if (call.where.is != resource::entities || call.where.parameters["comp"] != "acl") {
    throw invalid_parameter("comp", "must be acl, on a table");
  }
  if (call.method() == "PUT") {
    return call.audited("set_access_policies", call.where.table, [&] {
      call.allowed.require_account_key();
      return set_access_policies(call.tables, call.where.table, call.asked.body);
    });
  }
  call.allowed.require_account_key();
  if (call.method() == "GET") return get_access_policies(call.tables, call.where.table);
  throw unsupported_verb();
}

pending<response> serve(const operation& call, const std::string& request_id) {
  if (call.where.is_secondary && call.asked.method != "GET") {
    throw fault(403, "AuthorizationFailure", "The secondary address is for reading only.");
  }
  if (call.where.is == resource::service) return at_once(serve_service(call));
  if (call.where.parameters.find("comp")) return at_once(serve_access_policies(call));
  if (call.where.is == resource::batch) return serve_batch(call, request_id);
  if (call.where.is == resource::tables || call.where.is == resource::table)
    return at_once(serve_tables(call));
  return serve_entities(call);
}

response refusal_for(const request& asked, const fault& refusal, const std::string& request_id) {
  const std::string_view accepted = asked.headers["Accept"];
  const bool wants_xml = accepted.find("xml") != std::string_view::npos &&
                         accepted.find("json") == std::string_view::npos;
  return wants_xml ? refusal.to_xml(request_id) : refusal.to_json(request_id);
}

void add_common_headers(const request& asked, std::string request_id, response& reply) {
  field_list& headers = reply.headers;
  headers.add("Date", to_http_date(now()));
  headers.add("x-ms-request-id", std::move(request_id));
  headers.add("x-ms-version",
              std::string(asked.headers.find("x-ms-version").value_or("2019-02-02")));
  if (const auto id = asked.headers.find("x-ms-client-request-id"))
    headers.add("x-ms-client-request-id", std::string(*id));
  headers.add("Cache-Control", "no-cache");
  headers.add("X-Content-Type-Options", "nosniff");
}

}  // namespace

router::router(store tables, gateway_options settings)
    : tables_(std::move(tables)), settings_(std::move(settings)), owner_(read_account()) {}

std::shared_ptr<const account> router::read_account() const {
  if (settings_.key_file.empty())
    return std::make_shared<account>(settings_.account, settings_.keys);
  if (!settings_.keys.empty())
    throw exception(errc::invalid_argument, "give the keys or a key file, and not both");
  return std::make_shared<account>(settings_.account, read_secrets(settings_.key_file, "key"));
}

void router::check_key_is_private(const account& candidate) const {
  if (!candidate.has_development_key() || (is_on_loopback_ && !settings_.behind_tls_proxy)) return;
  throw exception(
      errc::invalid_argument,
      "everyone knows the development key, so it is allowed only on a loopback address with no "
      "proxy; make one with `openssl rand -base64 32 > keys`, and give it with --key-file keys or "
      "in gateway_options::keys");
}

void router::note_address(bool is_loopback) {
  is_on_loopback_ = is_loopback;
  check_key_is_private(*owner());
  if (is_loopback || settings_.behind_tls_proxy || !settings_.certificate.empty()) return;
  throw exception(errc::invalid_argument,
                  "beyond loopback the gateway needs TLS: give --tls-cert and --tls-key, or "
                  "--behind-tls-proxy if a proxy provides it (certificate, certificate_key and "
                  "behind_tls_proxy in C++)");
}

void router::reload() {
  auto fresh = read_account();
  check_key_is_private(*fresh);
  const std::lock_guard lock(mutex_);
  owner_ = std::move(fresh);
}

std::shared_ptr<const account> router::owner() const {
  const std::lock_guard lock(mutex_);
  return owner_;
}

std::shared_ptr<const account> router::owner_for(const request& asked) const {
  std::shared_ptr<const account> whole = owner();
  if (!whole->has_development_key()) return whole;
  const error refusal = check_user(asked.client.user, settings_.allowed_users);
  if (!refusal) return whole;
  if (auto own = whole->without_development_key())
    return std::make_shared<account>(std::move(*own));
  throw authentication_failed("It cannot use the development key, since " + refusal.message() +
                              ". A key from --key-file works for any user.");
}

workload router::workload_of(const request& asked) const {
  const std::string_view path = std::string_view(asked.target).substr(0, asked.target.find('?'));
  // The host in a whole URL may hold any text.
  const bool names_keys =
      path.starts_with('/') && path.find("(PartitionKey") != std::string_view::npos;
  if (asked.method == "GET") return names_keys ? workload::point_read : workload::other;
  const bool is_about_tables = path.find("/Tables") != std::string_view::npos;
  return is_about_tables || asked.target.find("comp=") != std::string::npos ? workload::other
                                                                            : workload::write;
}

// NOLINTNEXTLINE(cppcoreguidelines-avoid-reference-coroutine-parameters): its connection keeps it.
pending<response> router::answer(const request& asked) const {
  std::string request_id = random_guid();
  const bool is_preflight = asked.method == "OPTIONS";
  address where;
  response reply;
  try {
    const std::shared_ptr<const account> signer = owner_for(asked);
    if (is_preflight) {
      reply = answer_preflight(stored_cors_rules(tables_), asked);
    } else {
      if (is_cross_origin_fetch(asked)) check_cors(stored_cors_rules(tables_), asked);
      where = address::parse(asked.target, asked.headers["Host"], signer->name(), asked.is_secure);
      check_version(asked);
      const grant allowed = authenticate(*signer, tables_, asked, where);
      const operation call{tables_, *signer, asked,
                           where,   allowed, deadline_of(where, asked.arrived)};
      auto serving = serve(call, request_id);
      reply = (co_await std::move(serving)).value();
    }
  } catch (const std::exception&) {
    reply = refusal_for(asked, fault::current(where.table).logged(detail::server_log(tables_)),
                        request_id);
  }
  add_common_headers(asked, std::move(request_id), reply);
  if (!is_preflight) allow_origin(asked, reply);
  co_return reply;
}

// The request has been carried out, so a failure here must not pass for a failure of that.
void router::allow_origin(const request& asked, response& reply) const {
  if (!asked.headers.find("Origin")) return;
  const auto added =
      detail::capture<void>([&] { add_cors_headers(stored_cors_rules(tables_), asked, reply); });
  if (added) return;
  fault(500, "InternalError", "", "a reply lacks its CORS headers: " + added.error().message())
      .logged(detail::server_log(tables_));
}

response router::refuse(const request& asked, const fault& refusal) {
  std::string request_id = random_guid();
  response reply = refusal_for(asked, refusal, request_id);
  add_common_headers(asked, std::move(request_id), reply);
  return reply;
}

}  // namespace tablecast::rest
