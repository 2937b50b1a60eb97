#pragma once

// Actors, their messages and their addresses. CAF runs them, but it is slow to compile, so only
// actor_system.cpp and the partition actor include it.
//
// A message is a struct that names its `reply`. An actor's handler returns a future of that, and
// may be a coroutine. While one is suspended, the actor takes other messages.

#include "future.hpp"

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

namespace tablecast {

/// An actor's state. Only the actor itself touches it.
class actor {
 public:
  virtual ~actor() = default;

  /// The actor ends once this has been called, and none of its coroutines is left.
  virtual void on_stop() { stop_.request_stop(); }

 protected:
  std::stop_token stopping() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
};

/// Thread-safe, and safe to keep after its actor has ended.
class mailbox {
 public:
  virtual ~mailbox() = default;

  /// Has the actor call `delivery`, or drops that if the actor has ended.
  virtual void post(std::function<void()> delivery) = 0;

  /// Ends once the actor's state has been destroyed.
  virtual future<void> stop() = 0;
};

template <class Message>
class handler {
 public:
  virtual future<typename Message::reply> handle(Message message) = 0;

 protected:
  ~handler() = default;
};

/// The interface of whatever takes these messages.
template <class... Messages>
class handles : public handler<Messages>... {
 protected:
  ~handles() = default;
};

/// The way to an interface of an actor. Thread-safe.
template <class Interface>
class address {
 public:
  address() = default;
  address(std::shared_ptr<mailbox> box, Interface& target)
      : mailbox_(std::move(box)), target_(&target) {}

  /// For a thread-safe target that is no actor. Its handlers run on the sender's thread.
  explicit address(Interface& target) : target_(&target) {}

  explicit operator bool() const { return target_ != nullptr; }

  /// The reply is `errc::closed` if the actor has ended.
  template <class Message, class Reply = typename Message::reply>
  future<Reply> ask(Message message) const {
    if (!mailbox_) return deliver<Message>(*target_, std::move(message));
    const promise<Reply> reply;
    ask(std::move(message), reply);
    return reply.get_future();
  }

  /// For a sender that must be ready for the reply before the actor can give it.
  template <class Message>
  void ask(Message message, promise<typename Message::reply> reply) const {
    mailbox_->post(
        [target = target_, reply = std::move(reply), message = std::move(message)]() mutable {
          deliver<Message>(*target, std::move(message)).then(std::move(reply));
        });
  }

  future<void> stop() const { return mailbox_->stop(); }

 private:
  template <class Message, class Reply = typename Message::reply>
  static future<Reply> deliver(handler<Message>& target, Message message) try {
    return target.handle(std::move(message));
  } catch (const std::exception&) {
    return future<Reply>(current_failure());
  }

  std::shared_ptr<mailbox> mailbox_;
  Interface* target_ = nullptr;
};

}  // namespace tablecast
