#include <tablecast/monitor.hpp>

#include "http_server.hpp"
#include "monitor/documents.hpp"
#include "page_files.hpp"

#include <boost/asio/ip/address.hpp>
#include <boost/url/parse.hpp>

#include <algorithm>

namespace tablecast {
namespace rest {
namespace {

constexpr const char* json_type = "application/json";

response reply(int status, std::string type, std::string_view body) {
  response made{status, {}, std::string(body)};
  made.headers.add("Content-Type", std::move(type) + "; charset=utf-8");
  made.headers.add("Cache-Control", "no-store");
  made.headers.add("X-Content-Type-Options", "nosniff");
  made.headers.add("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
  return made;
}

bool names_loopback(std::string_view authority) {
  const auto parsed = boost::urls::parse_authority(authority);
  if (!parsed) return false;
  boost::system::error_code failure;
  const auto address = boost::asio::ip::make_address(parsed->host_address(), failure);
  return failure ? equals_ignoring_case(parsed->host(), "localhost") : address.is_loopback();
}

class status_site final : public site {
 public:
  explicit status_site(store watched) : watched_(std::move(watched)) {}

  void note_address(bool is_loopback) override { is_on_loopback_ = is_loopback; }
  workload workload_of(const request& /*asked*/) const override { return workload::other; }

  pending<response> answer(const request& asked) const override {
    const auto made = detail::capture<response>([&] { return route(asked); });
    return at_once(made ? *made : reply(503, "text/plain", made.error().message() + "\n"));
  }

 private:
  response route(const request& asked) const {
    // Or any web page could read it, by having its own name resolve to loopback.
    if (is_on_loopback_ && !names_loopback(asked.headers["Host"]))
      return reply(403, "text/plain", "Use a loopback address or localhost as the host.\n");
    if (asked.method != "GET" && asked.method != "HEAD") {
      response refusal = reply(405, "text/plain", "These pages can only be read.\n");
      refusal.headers.add("Allow", "GET, HEAD");
      return refusal;
    }

    const std::string path = asked.target.substr(0, asked.target.find('?'));
    if (path == "/") return reply(200, "text/html", page_html);
    if (path == "/page.css") return reply(200, "text/css", page_css);
    if (path == "/page.js") return reply(200, "text/javascript", page_js);
    if (path == "/status.json") return reply(200, json_type, status_document(watched_.admin()));
    if (path == "/metrics")
      return reply(200, "text/plain; version=0.0.4", prometheus_text(watched_).value());
    if (path == "/health") return health();
    return reply(404, "text/plain", "There are /, /metrics and /health.\n");
  }

  response health() const {
    const auto metrics = watched_.admin().metrics(std::chrono::seconds(5));
    const std::vector<problem> problems =
        metrics ? metrics->problems
                : std::vector<problem>{{"store", metrics.error().message(), true}};
    const bool is_healthy = std::ranges::none_of(problems, &problem::stops_writes);
    return reply(is_healthy ? 200 : 503, json_type, health_document(is_healthy, problems));
  }

  const store watched_;
  bool is_on_loopback_ = true;
};

}  // namespace
}  // namespace rest

result<monitor> monitor::start(const store& watched, const monitor_options& settings) {
  return detail::capture<monitor>([&] {
    return monitor(
        rest::http_server::start(std::make_unique<rest::status_site>(watched), {settings.address}));
  });
}

std::string monitor::url() const { return server_->url() + "/"; }

void monitor::close() const { server_->close(); }

}  // namespace tablecast
