#include <tablecast/gateway.hpp>

#include "router.hpp"

#include <fmt/format.h>

namespace tablecast {

result<gateway> gateway::start(const store& served, const gateway_options& settings) {
  return detail::capture<gateway>([&] {
    const rest::account owner(settings.account, settings.keys);
    auto server = rest::http_server::start(
        std::make_unique<rest::router>(served, owner),
        {settings.address, settings.certificate, settings.certificate_key, settings.idle_timeout,
         settings.connections_max, settings.threads});

    const std::string url = server->url();
    const std::string key = owner.has_development_key()
                                ? fmt::format("AccountKey={};", rest::account::development_key)
                                : "";
    return gateway(
        std::move(server),
        fmt::format("DefaultEndpointsProtocol={0};AccountName={1};{2}TableEndpoint={3}/{1};",
                    url.substr(0, url.find(':')), settings.account, key, url));
  });
}

std::uint16_t gateway::port() const { return server_->port(); }

void gateway::close() const { server_->close(); }

}  // namespace tablecast
