// Tenants share a table that nobody has planned: it starts as one range on one of four pools. Three
// neighbouring tenants write in bulk, as fast as they can, and that hot spot jumps. The same load
// runs with the supervisor off and on.

#include <tablecast/tablecast.hpp>

#include "support/background_load.hpp"
#include "support/example.hpp"
#include "support/heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <map>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace tablecast;
using namespace tablecast::examples;
using std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

constexpr int tenants = 32;
constexpr std::array hot_spots = {6, 25, 15};
constexpr int hot_radius = 1;
constexpr std::size_t hot_clients = 32;
constexpr int hot_rows = 100;  // In each transaction. A quiet tenant writes one row.
constexpr auto frame_length = 250ms;

std::string tenant_key(int tenant) { return fmt::format("tenant-{:02}", tenant); }

double percentile_ms(std::vector<seconds> waits, std::size_t percent) {
  std::ranges::sort(waits);
  return waits.empty() ? 0 : 1000 * waits[waits.size() * percent / 100].count();
}

/// Rewrites rows of its own, and remembers what they must hold.
class client {
 public:
  client(table target, std::size_t number, int rows)
      : random(number),
        target_(std::move(target)),
        name_(fmt::format("c{:02}", number)),
        rows_(rows) {}

  void write(int tenant) {
    const int version = ++versions_[tenant];
    transaction group;
    for (int row = 0; row < rows_; ++row) {
      group.insert_or_replace({tenant_key(tenant),
                               row_key(row),
                               {{"version", version}, {"note", std::string(200, 'x')}}});
    }
    target_.commit(group).value();
  }

  void check() const {
    for (const auto& [tenant, version] : versions_) {
      for (int row = 0; row < rows_; ++row) {
        const entity stored = target_.get(tenant_key(tenant), row_key(row)).value();
        expect(stored["version"] == version, "each row holds its last acknowledged write");
      }
    }
  }

  std::mt19937_64 random;

 private:
  std::string row_key(int row) const { return fmt::format("{}-{:02}", name_, row); }

  table target_;
  std::string name_;
  int rows_;
  std::map<int, int> versions_;
};

options settings_for(bool supervised) {
  options settings{.pools = {{"pool-a"}, {"pool-b"}, {"pool-c"}, {"pool-d"}}};
  settings.balancing.enabled = supervised;
  // Both are 30 s by default, which would make for a long wait.
  settings.balancing.merge_after = 3s;
  settings.balancing.move_cooldown = 3s;
  return settings;
}

class simulation {
 public:
  simulation(const std::filesystem::path& directory, bool supervised)
      : store_(store::open(directory, settings_for(supervised)).value()),
        table_(store_.create_table("usage", {.pool = "pool-a"}).value()) {
    for (int i = 0; i < tenants; ++i) picture_.keys.push_back(tenant_key(i));
    for (const pool_options& pool : settings_for(supervised).pools)
      picture_.pools.push_back(pool.name);
    while (hot_.size() < hot_clients) hot_.emplace_back(table_, hot_.size(), hot_rows);
  }

  void run_load(int frames_for_each_spot) {
    background_load hot(hot_clients, [&](std::size_t i) { write_hot(hot_[i]); });
    background_load quiet(1, [&](std::size_t) { write_quiet(); });
    for (const int spot : hot_spots) {
      centre_ = spot;
      fmt::print("{:5.1f} s  the hot spot is around {}\n", elapsed(), tenant_key(spot));
      for (int i = 0; i < frames_for_each_spot; ++i) {
        is_settled_ = i >= frames_for_each_spot / 2;
        watch_frame();
      }
    }
    hot.stop();
    quiet.stop();
    loaded_seconds_ = elapsed();
    fmt::print("{:5.1f} s  the load ends\n", loaded_seconds_);
  }

  void watch_ranges_merge() {
    expect(last_event_ > 0, "the supervisor splits the hot spots");
    while (picture_.frames.back().ranges.size() > 1) {
      expect(elapsed() < loaded_seconds_ + 60, "the ranges merge back once the load has gone");
      watch_frame();
    }
    for (int i = 0; i < 4; ++i) watch_frame();
  }

  void check() const {
    for (const client& each : hot_) each.check();
    quiet_.check();
  }

  void print_figures(std::string_view label) const {
    fmt::print("{:<12}{:>13.0f}{:>12.1f}{:>8.1f}{:>14.1f}{:>8.1f}\n", label,
               static_cast<double>(rows_in_all_) / loaded_seconds_, percentile_ms(waits_, 50),
               percentile_ms(waits_, 99), percentile_ms(settled_waits_, 50),
               percentile_ms(settled_waits_, 99));
  }

  const heat_map& picture() const { return picture_; }

 private:
  void write_hot(client& writer) {
    const int offset = std::binomial_distribution(2 * hot_radius)(writer.random) - hot_radius;
    const int tenant = centre_ + offset;
    writer.write(tenant);
    rows_in_frame_[tenant] += hot_rows;
    rows_in_all_ += hot_rows;
  }

  void write_quiet() {
    int tenant = centre_;
    while (std::abs(tenant - centre_) <= hot_radius)
      tenant = static_cast<int>(quiet_.random() % tenants);
    const auto began = steady_clock::now();
    quiet_.write(tenant);
    waits_.emplace_back(steady_clock::now() - began);
    if (is_settled_) settled_waits_.push_back(waits_.back());
    ++rows_in_frame_[tenant];
    ++rows_in_all_;
    std::this_thread::sleep_for(5ms);
  }

  /// Waits for the frame to end, records it, and prints what the supervisor did in it.
  void watch_frame() {
    std::this_thread::sleep_until(started_ + (frame_length * (picture_.frames.size() + 1)));
    heat_map::frame& frame = picture_.frames.emplace_back();
    for (auto& rows : rows_in_frame_)
      frame.rates.push_back(rows.exchange(0) / seconds(frame_length).count());
    frame.ranges = store_.admin().ranges(table_.name()).value();
    for (const event& each : store_.admin().events(last_event_).value()) {
      fmt::print("{:5.1f} s    {} ({})\n", elapsed(), each.action, each.reason);
      expect(each.kind != event_kind::failure, "the supervisor carries out what it decides");
      last_event_ = each.number;
    }
    std::fflush(stdout);
  }

  double elapsed() const { return seconds(steady_clock::now() - started_).count(); }

  store store_;
  table table_;
  std::vector<client> hot_;
  client quiet_{table_, hot_clients, 1};
  std::atomic<int> centre_ = hot_spots[0];
  std::atomic<bool> is_settled_ = false;

  steady_clock::time_point started_ = steady_clock::now();
  double loaded_seconds_ = 0;
  std::atomic<std::uint64_t> rows_in_all_ = 0;
  std::array<std::atomic<int>, tenants> rows_in_frame_{};
  std::vector<seconds> waits_;
  std::vector<seconds> settled_waits_;
  std::uint64_t last_event_ = 0;
  heat_map picture_{{}, {}, frame_length};
};

void compare(const invocation& given) {
  const auto file = given.files.empty() ? "hotspot.svg" : given.files.front();
  const int frames_for_each_spot = given.quick ? 2 : 32;

  print_heading("Supervisor off");
  simulation off(given.directory / "off", false);
  off.run_load(frames_for_each_spot);
  off.check();

  print_heading("Supervisor on");
  simulation on(given.directory / "on", true);
  on.run_load(frames_for_each_spot);
  if (!given.quick) on.watch_ranges_merge();
  on.check();

  print_heading("Throughput, and the milliseconds that a quiet tenant waits for a write");
  fmt::print("supervisor  rows a second    all: p50     p99  settled: p50     p99\n");
  off.print_figures("off");
  on.print_figures("on");
  fmt::print("\"Settled\" is the second half of each hot spot's time.\n");
  fmt::print("The four pools share one disk and {} cores, so a move adds no hardware.\n",
             std::thread::hardware_concurrency());

  std::ofstream out(file);
  out << to_svg(on.picture()) << std::flush;
  if (!out) throw std::runtime_error("cannot write " + file.string());
  fmt::print("The heat map is in {}.\n", file.string());
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "example-hotspot [--quick] [OUTPUT.svg]", compare, 1);
}
