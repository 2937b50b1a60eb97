#pragma once

#include <functional>

namespace tablecast {

/// If set, it is called while this thread waits for another node, and throws to give up. A thread
/// sets it if one that waits for it to end may hold a lock that the other node needs.
inline thread_local std::function<void()> check_thread_wanted;

}  // namespace tablecast
