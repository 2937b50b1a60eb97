#include "local_user.hpp"

#include "unique_fd.hpp"

#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace tablecast {
namespace {

union socket_address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

error lookup_failure(int cause) {
  if (cause == ENOTCONN || cause == ENOENT) return {errc::forbidden, "the kernel has no such peer"};
  const bool may_pass = cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
  return {may_pass ? errc::unavailable : errc::forbidden,
          "sock_diag failed: " + std::generic_category().message(cause)};
}

std::size_t checked_call(ssize_t outcome) {
  if (outcome < 0) throw exception(lookup_failure(errno));
  return static_cast<std::size_t>(outcome);
}

socket_address address_from(decltype(::getpeername)& get, int connected_socket) {
  socket_address address{.v6 = {}};
  socklen_t size = sizeof address;
  checked_call(get(connected_socket, &address.any, &size));
  return address;
}

/// The kernel looks IPv4-mapped addresses up as IPv4, so the two ends' families may differ.
inet_diag_req_v2 query_for(const socket_address& source, const socket_address& target) {
  inet_diag_req_v2 query{};
  query.sdiag_family = static_cast<std::uint8_t>(source.any.sa_family);
  query.sdiag_protocol = IPPROTO_TCP;
  query.idiag_states = ~0U;
  std::ranges::fill(query.id.idiag_cookie, INET_DIAG_NOCOOKIE);
  if (source.any.sa_family == AF_INET) {
    query.id.idiag_sport = source.v4.sin_port;
    query.id.idiag_dport = target.v4.sin_port;
    query.id.idiag_src[0] = source.v4.sin_addr.s_addr;
    query.id.idiag_dst[0] = target.v4.sin_addr.s_addr;
  } else {
    query.id.idiag_sport = source.v6.sin6_port;
    query.id.idiag_dport = target.v6.sin6_port;
    std::memcpy(query.id.idiag_src, &source.v6.sin6_addr, sizeof(in6_addr));
    std::memcpy(query.id.idiag_dst, &target.v6.sin6_addr, sizeof(in6_addr));
  }
  return query;
}

inet_diag_msg ask_kernel(const inet_diag_req_v2& query) {
  const unique_fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  checked_call(kernel.get());
  const struct {
    nlmsghdr head;
    inet_diag_req_v2 body;
  } request{{sizeof(nlmsghdr) + sizeof query, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0}, query};
  checked_call(::send(kernel.get(), &request, sizeof request, 0));

  // The kernel answers within `send`. Only a privileged process could send in its place.
  struct {
    nlmsghdr head;
    union {
      inet_diag_msg found;
      nlmsgerr failure;
    };
  } reply{};
  const std::size_t size = checked_call(::recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT));
  if (reply.head.nlmsg_type == NLMSG_ERROR) throw exception(lookup_failure(-reply.failure.error));
  if (reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY || size < sizeof reply)
    throw exception(lookup_failure(EBADMSG));
  return reply.found;
}

}  // namespace

result<std::uint32_t> user_of_peer(int connected_socket) {
  return detail::capture<std::uint32_t>([&] {
    const inet_diag_req_v2 query = query_for(address_from(::getpeername, connected_socket),
                                             address_from(::getsockname, connected_socket));
    const inet_diag_msg found = ask_kernel(query);
    // A closed socket has no inode, and soon claims to be root's. For one that is gone, the kernel
    // reports whichever listens on its port.
    if (found.idiag_inode == 0 || found.id.idiag_dport != query.id.idiag_dport)
      throw exception(lookup_failure(ENOTCONN));
    // This throws if the connection has been reset, after which its ports could be another's.
    address_from(::getpeername, connected_socket);
    return found.idiag_uid;
  });
}

error check_user(const result<std::uint32_t>& user, std::span<const std::uint32_t> others) {
  if (!user)
    return {user.error().code(), "the peer's user is not known: " + user.error().message()};
  if (*user == 0 || *user == ::geteuid() || std::ranges::count(others, *user) > 0) return {};
  return {errc::forbidden,
          fmt::format("user {0} is neither the server's own nor root; start the server with "
                      "--allow-user {0} (allowed_users in C++)",
                      *user)};
}

}  // namespace tablecast
