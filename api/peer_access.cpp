#include "peer_access.hpp"

#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace tablecast::detail {
namespace {

/// An index's table counts as its owner.
bool covers(const access_rules& access, std::string_view table) {
  return access.tables.empty() || std::ranges::any_of(access.tables, [&](const std::string& each) {
           return boost::iequals(each, table.substr(0, table.find('.')), std::locale::classic());
         });
}

/// `holder` is what the rules belong to.
void check_within(const access_rules& access, std::string_view holder,
                  const procedure_traits& traits, std::string_view table) {
  if (traits.needs > access.allowed) {
    throw exception(
        errc::forbidden,
        fmt::format("this {} allows only {}, and not {}", holder,
                    access.allowed == privilege::read ? "reading" : "reading and writing",
                    traits.name));
  }
  // The list is filtered instead.
  if (covers(access, table) || traits.name == "list_tables") return;
  throw exception(errc::forbidden,
                  fmt::format("this {} is limited to some tables, and does not allow {}{}", holder,
                              traits.name, table.empty() ? "" : " on " + excerpt(table)));
}

}  // namespace

void peer_access::check(const procedure_traits& called, std::string_view table) const {
  check_within(listener, "listener", called, table);
  check_within(certificate.access, "certificate", called, table);
}

void peer_access::check_is_node(std::string_view call, const peer_identity& peer) const {
  if (certificate.is_node) return;
  throw exception(
      errc::forbidden,
      fmt::format(
          R"(only nodes may call {}, and the access file does not give allow = "node" to {})", call,
          excerpt(peer.certificate.value_or(""))));
}

bool peer_access::may_see(std::string_view table) const {
  return covers(listener, table) && covers(certificate.access, table);
}

}  // namespace tablecast::detail
