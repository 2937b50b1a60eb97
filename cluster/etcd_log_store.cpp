#include "etcd_log_store.hpp"

#include "etcd_keys.hpp"
#include "etcd_log.hpp"
#include "platform.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <map>
#include <mutex>

namespace tablecast::cluster {
namespace {

using namespace std::chrono_literals;

/// Time enough to read the catalog page by page, at one revision.
constexpr auto history_kept = 5s;

/// One etcd that has logs.
struct log_host {
  std::shared_ptr<etcd> client;
  time_point opened_at;

  // For `maintain` alone.
  std::deque<std::pair<time_point, etcd::revision>> revisions{};
  etcd::revision compacted = 0;
};

/// etcd keeps every erased record until it is told to compact.
void compact(log_host& host) {
  host.revisions.emplace_back(steady_now(),
                              host.client->transact({{}, {etcd::get(keys::identity)}}).at);
  etcd::revision old = host.compacted;
  for (; host.revisions.front().first + history_kept < steady_now(); host.revisions.pop_front())
    old = host.revisions.front().second;
  // A restored etcd has gone back.
  if (old != host.compacted && old <= host.revisions.back().second) host.client->compact(old);
  host.compacted = old;
}

std::optional<problem> weakness_of(const std::string& name, const etcd::member_count& members) {
  const std::size_t quorum = (members.all / 2) + 1;
  if (members.answering > quorum) return std::nullopt;
  const std::string subject = "members of " + name;
  if (members.answering < quorum)
    return problem{subject, "it has no leader, or most of them are down", /*stops_writes=*/true};
  return problem{subject,
                 fmt::format("{} of {} answer, so it could not survive the loss of one{}",
                             members.answering, members.all, members.all < 3 ? "; run three" : "")};
}

void maintain_one(log_host& host, const std::string& name, bool reads_alarms,
                  std::vector<problem>& found) {
  if (auto weakness = weakness_of(name, host.client->count_members()))
    found.push_back(std::move(*weakness));
  compact(host);
  if (!reads_alarms) return;
  for (const std::string& alarm : host.client->alarms())
    found.push_back({name, "it has the alarm " + alarm, /*stops_writes=*/true});
}

class etcd_log_store final : public log_store {
 public:
  etcd_log_store(node_options place, etcd_connector connect)
      : place_(std::move(place)), connect_(std::move(connect)) {
    // A wrong URL is then refused as the node starts.
    client_for({});
    client_for(place_.log_etcd);
  }

  std::unique_ptr<shared_log> open(const log_address& log, const log_key& key) override {
    return open_etcd_log(client_for(log.etcd), log.id, key);
  }

  std::vector<problem> maintain() override {
    std::vector<problem> found;
    for (const auto& each : hosts_in_use()) {
      // The coordinator reports the alarms of its own.
      const bool is_own = each.first.empty();
      const std::string name = is_own ? "etcd" : fmt::format("etcd {}", fmt::join(each.first, ","));
      const result<void> kept =
          detail::capture<void>([&] { maintain_one(*each.second, name, !is_own, found); });
      if (!kept) found.push_back({"logs in " + name, kept.error().message()});
    }
    return found;
  }

 private:
  using url_list = std::vector<std::string>;

  std::shared_ptr<etcd> client_for(const url_list& urls) {
    const std::lock_guard lock(mutex_);
    if (!hosts_.contains(urls)) {
      node_options settings = place_;
      if (!urls.empty()) settings.etcd = urls;
      hosts_[urls] = std::make_shared<log_host>(log_host{connect_(settings), {}});
    }
    log_host& host = *hosts_.at(urls);
    host.opened_at = steady_now();
    return host.client;
  }

  /// A standby opens its log for each read, and a leader keeps its own.
  std::map<url_list, std::shared_ptr<log_host>> hosts_in_use() {
    const std::lock_guard lock(mutex_);
    std::erase_if(hosts_, [](const auto& each) {
      return !each.first.empty() && each.second->client.use_count() == 1 &&
             each.second->opened_at + (2 * history_kept) < steady_now();
    });
    return hosts_;
  }

  const node_options place_;
  const etcd_connector connect_;
  std::mutex mutex_;
  std::map<url_list, std::shared_ptr<log_host>> hosts_;
};

}  // namespace

std::shared_ptr<log_store> make_etcd_log_store(node_options place, etcd_connector connect) {
  return std::make_shared<etcd_log_store>(std::move(place), std::move(connect));
}

}  // namespace tablecast::cluster
