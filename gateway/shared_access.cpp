// Shared access signatures, of a table and of the account.

#include "access_policies.hpp"
#include "authorization.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/case_conv.hpp>

namespace tablecast::rest {
namespace {

std::optional<std::uint32_t> ipv4_of(const std::string& text) {
  in_addr parsed{};
  if (inet_pton(AF_INET, text.c_str(), &parsed) != 1) return std::nullopt;
  return ntohl(parsed.s_addr);
}

void check_origin(const request& asked, const field_list& token) {
  const std::string_view protocols = token["spr"];
  if (!protocols.empty() && protocols != "https" && protocols != "https,http") {
    throw authentication_failed("Its spr must be https or https,http.");
  }
  if (protocols == "https" && !asked.is_secure) {
    throw fault(403, "AuthorizationProtocolMismatch",
                "This request is not authorized to use this protocol.");
  }
  if (token["sip"].empty()) return;
  const std::vector<std::string> bounds = split_list(token["sip"], '-');
  if (bounds.empty() || bounds.size() > 2 || !ipv4_of(bounds.front()) || !ipv4_of(bounds.back())) {
    throw authentication_failed(
        "Its sip must be an IPv4 address, or two with a dash between them.");
  }
  const auto peer = ipv4_of(asked.peer);
  if (peer < ipv4_of(bounds.front()) || peer > ipv4_of(bounds.back())) {
    throw fault(403, "AuthorizationSourceIPMismatch",
                "This request is not authorized from the address " + asked.peer + ".");
  }
}

void check_terms(const access_terms& terms) {
  const auto start = terms.start.empty() ? datetime() : parse_datetime(terms.start);
  const auto expiry = parse_datetime(terms.expiry);
  if (!start || !expiry || terms.permissions.empty()) {
    throw authentication_failed(
        "It needs permissions and an expiry, and its times must be in ISO 8601.");
  }
  if (now() < *start || now() >= *expiry)
    throw authentication_failed("Its signature is not valid at this time.");
}

access_terms terms_in(const field_list& token) {
  return {std::string(token["st"]), std::string(token["se"]), std::string(token["sp"])};
}

access_terms with_policy(const store& tables, const field_list& token) {
  access_terms terms = terms_in(token);
  if (token["si"].empty()) return terms;
  const std::optional<access_terms> stored = find_access_policy(tables, token["tn"], token["si"]);
  if (!stored) throw authentication_failed("The table has no stored access policy of that name.");
  for (const auto field :
       {&access_terms::start, &access_terms::expiry, &access_terms::permissions}) {
    if (!(terms.*field).empty() && !((*stored).*field).empty()) {
      throw invalid_parameter("si",
                              "names a policy that sets a field which the signature also sets");
    }
    terms.*field += (*stored).*field;
  }
  return terms;
}

/// `beyond` is `gt` or `lt`, and `within` the same with equality.
filter bound(std::string_view partition_key, std::string_view row_key, comparison beyond,
             comparison within) {
  if (partition_key.empty() && row_key.empty()) return {};
  if (partition_key.empty())
    throw authentication_failed("A bound on RowKey needs one on PartitionKey.");
  filter partitions("PartitionKey", within, partition_key);
  if (row_key.empty()) return partitions;
  return partitions &&
         (filter("PartitionKey", beyond, partition_key) || filter("RowKey", within, row_key));
}

grant read_table_access(const account& owner, const store& tables, const field_list& token) {
  const std::string table = boost::to_lower_copy(std::string(token["tn"]), std::locale::classic());
  const std::string resource = fmt::format("/table/{}/{}", owner.name(), table);
  const std::array<std::string_view, 12> fields = {
      token["sp"],  token["st"], token["se"],  resource,     token["si"],  token["sip"],
      token["spr"], token["sv"], token["spk"], token["srk"], token["epk"], token["erk"]};
  owner.check_signature(fmt::to_string(fmt::join(fields, "\n")), token["sig"]);
  access_terms terms = with_policy(tables, token);
  check_terms(terms);
  if (!are_table_permissions(terms.permissions))
    throw authentication_failed("Its sp must be drawn from raud, in that order.");
  return {std::move(terms.permissions), "o", table,
          bound(token["spk"], token["srk"], comparison::gt, comparison::ge) &&
              bound(token["epk"], token["erk"], comparison::lt, comparison::le)};
}

grant read_account_access(const account& owner, const field_list& token) {
  std::string text = owner.name() + "\n";
  for (const char* name : {"sp", "ss", "srt", "st", "se", "sip", "spr", "sv"})
    text.append(token[name]).append("\n");
  if (token["sv"] >= "2020-12-06") text.append(token["ses"]).append("\n");
  owner.check_signature(text, token["sig"]);
  if (token.find("si"))
    throw authentication_failed("An account SAS cannot name a stored access policy.");
  check_terms(terms_in(token));
  if (token["ss"].find('t') == std::string_view::npos) {
    throw fault(403, "AuthorizationServiceMismatch",
                "This request is not authorized to use this service.");
  }
  return {std::string(token["sp"]), std::string(token["srt"])};
}

}  // namespace

grant read_shared_access(const account& owner, const store& tables, const request& asked,
                         const field_list& token) {
  if (token["sv"] < "2015-04-05")
    throw authentication_failed("Its sv must be 2015-04-05 or later.");
  // A line feed in a field would let the signed text be read as other fields.
  for (const auto& [name, text] : token.fields) {
    if (!name.starts_with('$') && text.find('\n') != std::string::npos)
      throw authentication_failed("It holds a line feed.");
  }
  grant given = token.find("tn") ? read_table_access(owner, tables, token)
                                 : read_account_access(owner, token);
  check_origin(asked, token);
  return given;
}

}  // namespace tablecast::rest
