#include "simulation/connections.hpp"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

namespace tablecast::simulation {

using namespace std::chrono_literals;

/// One end of a connection. Its times are the scheduler's true ones.
class connections::simulated_channel final
    : public channel,
      public std::enable_shared_from_this<simulated_channel> {
 public:
  /// `thread` is the address on which the transport's thread waits.
  simulated_channel(connections& all, const void* thread, network::path outwards, duration patience)
      : all_(all), thread_(thread), out_(std::move(outwards)), patience_(patience) {
    peer_ = {out_.second, ::geteuid()};
  }

  bool is_closed() const { return is_closed_; }
  bool has_owner() const { return owner_ != nullptr; }
  void set_owner(std::shared_ptr<channel_owner> owner) { owner_ = std::move(owner); }

  void pair_with(const std::shared_ptr<simulated_channel>& other) {
    other_ = other;
    other->other_ = weak_from_this();
    arrive({segment::kind::opening});
    other->arrive({segment::kind::opening});
  }

  void send(std::string frame) override {
    if (!is_open_ || is_closed_) return;
    all_.events_.record(frame);
    if (all_.paths_.loses(out_)) return reset();
    transmit({segment::kind::frame, std::move(frame)});
    if (is_paused_) all_.threads_.notify_all(thread_);
  }

  bool is_backed_up() const override { return false; }
  future<void> when_drained() override { return ready_future(); }
  const peer_identity& peer() const override { return peer_; }
  const result<peer_rights>& rights() const override { return rights_; }
  void dismiss() override { dismissed_at_ = now(); }

  void reset() {
    if (const auto other = std::exchange(other_, {}).lock()) {
      other->other_.reset();
      other->break_off();
    }
    break_off();
  }

  /// Tells the peer, after what was sent before.
  void shut_down() { transmit({segment::kind::end}); }

  void close(const error& reason) {
    if (std::exchange(is_closed_, true)) return;
    shut_down();
    if (owner_) std::exchange(owner_, nullptr)->on_closed(reason);
  }

  /// Does what is due.
  void serve() {
    // After a freeze, the timer may come before the bytes that have waited, or after them.
    if (now() >= pulse_due_ && all_.threads_.draw(2) == 0) check_pulse();
    while (can_read() && arrived_.front().due <= now()) {
      const segment next = std::move(arrived_.front());
      arrived_.pop_front();
      if (const auto taken = detail::capture<void>([&] { take(next); }); !taken)
        close(taken.error());
    }
    if (now() >= pulse_due_) check_pulse();
  }

  /// What a cut path has held back comes at the first pulse after its repair, as if sent again.
  duration next_due() {
    return can_read() ? std::min(pulse_due_, arrived_.front().due) : pulse_due_;
  }

 private:
  struct segment {
    enum class kind : std::uint8_t { opening, frame, end };
    kind is;
    std::string bytes{};
    duration due{};
  };

  static constexpr duration heartbeat_interval_max = 500ms;

  duration now() const { return all_.threads_.elapsed(); }
  duration pulse_interval() const { return std::min(patience_ / 4, heartbeat_interval_max); }

  void transmit(segment sent) const {
    if (const auto other = other_.lock()) other->arrive(std::move(sent));
  }

  void arrive(segment sent) {
    if (is_closed_) return;
    sent.due = now() + all_.paths_.latency(in_);
    if (arrived_.empty()) all_.threads_.notify_all(thread_);
    arrived_.push_back(std::move(sent));
  }

  void break_off() {
    arrived_.clear();
    arrive({segment::kind::end});
  }

  bool can_read() {
    if (is_closed_) return false;
    const bool was_paused = std::exchange(is_paused_, is_open_ && !owner_->wants_more());
    if (was_paused) heard_at_ = now();
    return !is_paused_ && !arrived_.empty() && !all_.paths_.is_cut(in_);
  }

  void take(const segment& next) {
    if (next.is == segment::kind::end)
      throw exception(errc::unavailable, "the connection was lost");
    if (next.is == segment::kind::opening) {
      is_open_ = true;
      return owner_->on_open(shared_from_this());
    }
    heard_at_ = now();
    for (std::string_view rest = next.bytes; !rest.empty() && !is_closed_;) {
      const auto head = basp::header::decode(rest);
      if (!has_greeted_ || head.is != basp::operation::heartbeat)
        owner_->on_frame({head, rest.substr(basp::header_bytes, head.payload_bytes)});
      has_greeted_ = true;
      rest.remove_prefix(basp::header_bytes + head.payload_bytes);
    }
  }

  void check_pulse() {
    pulse_due_ = now() + pulse_interval();
    if (!is_paused_ && heard_at_ < now() - patience_)
      return close({errc::unavailable, std::string(silence_prefix)});
    if (dismissed_at_ && *dismissed_at_ < now() - patience_)
      return close({errc::unavailable, "the peer is not admitted"});
    if (has_greeted_) send(basp::heartbeat());
  }

  connections& all_;
  const void* const thread_;
  const network::path out_;
  const network::path in_{out_.second, out_.first};
  const duration patience_;
  peer_identity peer_;
  const result<peer_rights> rights_ = peer_rights();

  std::shared_ptr<channel_owner> owner_;
  std::weak_ptr<simulated_channel> other_;
  std::deque<segment> arrived_;
  bool is_open_ = false;
  bool has_greeted_ = false;
  bool is_paused_ = false;
  bool is_closed_ = false;
  duration heard_at_ = now();
  duration pulse_due_ = now() + pulse_interval();
  std::optional<duration> dismissed_at_;
};

class connections::simulated_transport final : public transport {
 public:
  simulated_transport(connections& all, process& owner, duration patience)
      : all_(all), process_(owner), patience_(patience) {
    all_.transports_.push_back(this);
  }

  ~simulated_transport() override {
    simulated_transport::stop();
    std::erase(all_.transports_, this);
  }

  const process& owner() const { return process_; }
  const std::vector<std::shared_ptr<simulated_channel>>& channels() const { return channels_; }

  std::uint16_t listen(const endpoint& where, owner_factory make_owner,
                       std::function<void(std::string)> /*warn*/) override {
    make_owner_ = std::move(make_owner);
    return port_ = where.port;
  }

  void stop_listening() override { port_ = 0; }

  void connect(const endpoint& where, std::shared_ptr<channel_owner> owner) override {
    const std::string& machine = all_.machines_.at(where.port);
    const auto near = add_channel(machine);
    near->set_owner(std::move(owner));
    const auto server =
        std::ranges::find(all_.transports_, where.port, &simulated_transport::port_);
    if (server == all_.transports_.end() || is_stopping_) return near->reset();
    near->pair_with((*server)->add_channel(process_.machine));
  }

  void stop() override {
    port_ = 0;
    is_stopping_ = true;
    all_.threads_.notify_all(this);
    all_.threads_.join_thread(thread_);
  }

 private:
  std::shared_ptr<simulated_channel> add_channel(const std::string& peer) {
    all_.threads_.notify_all(this);
    return channels_.emplace_back(std::make_shared<simulated_channel>(
        all_, this, network::path{process_.machine, peer}, patience_));
  }

  void run() {
    while (!is_stopping_) {
      for (const auto& each : std::vector(channels_)) {
        if (!each->has_owner()) each->set_owner(make_owner_());
        each->serve();
      }
      std::erase_if(channels_, [](const auto& each) { return each->is_closed(); });
      // Serving one channel can change when another is due.
      duration due = all_.threads_.elapsed() + 1h;
      for (const auto& each : channels_) due = std::min(due, each->next_due());
      all_.threads_.wait(this, process_.origin + due);
    }
    while (!channels_.empty()) {
      for (const auto& each : std::exchange(channels_, {}))
        each->close({errc::unavailable, "the connection was closed"});
    }
  }

  connections& all_;
  process& process_;
  const duration patience_;
  std::uint16_t port_ = 0;
  owner_factory make_owner_;
  std::vector<std::shared_ptr<simulated_channel>> channels_;
  bool is_stopping_ = false;
  const std::uint64_t thread_ = all_.threads_.start_thread_in(process_, [this] { run(); });
};

std::unique_ptr<transport> connections::make_transport(process& owner,
                                                       std::chrono::milliseconds patience) {
  return std::make_unique<simulated_transport>(*this, owner, patience);
}

void connections::abandon(const process& dead, bool tells_peers) {
  std::erase_if(transports_, [&](const simulated_transport* each) {
    if (&each->owner() != &dead) return false;
    for (const auto& end : each->channels()) {
      if (tells_peers) end->shut_down();
    }
    return true;
  });
}

bool connections::reset_one(const std::string& machine) {
  std::vector<std::shared_ptr<simulated_channel>> ends;
  for (const simulated_transport* each : transports_) {
    if (each->owner().machine == machine)
      ends.insert(ends.end(), each->channels().begin(), each->channels().end());
  }
  if (!ends.empty()) ends[threads_.draw(ends.size())]->reset();
  return !ends.empty();
}

}  // namespace tablecast::simulation
