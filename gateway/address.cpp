#include "address.hpp"

#include "fault.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace tablecast::rest {
namespace {

constexpr std::string_view secondary_suffix = "-secondary";

fault invalid_uri() { return {400, "InvalidUri", "The URI names no resource on this server."}; }

std::string decoded(std::string_view text, bool plus_is_space) {
  const auto checked = boost::urls::make_pct_string_view(text);
  if (!checked) throw invalid_uri();
  boost::urls::encoding_opts rules;
  rules.space_as_plus = plus_is_space;
  return checked->decode(rules);
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void expect(std::string_view& text, std::string_view prefix) {
  if (!take(text, prefix)) throw invalid_uri();
}

/// Up to the first of the `ends`, which stays.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

std::string take_quoted(std::string_view& text) {
  std::string unquoted;
  expect(text, "'");
  while (true) {
    unquoted += take_until(text, "'");
    expect(text, "'");
    if (!take(text, "'")) return unquoted;
    unquoted += '\'';
  }
}

entity_key take_keys(std::string_view& text) {
  entity_key key;
  const bool is_row_first = text.starts_with("RowKey");
  const auto take_key = [&](bool is_row) {
    expect(text, is_row ? "RowKey=" : "PartitionKey=");
    (is_row ? key.row_key : key.partition_key) = take_quoted(text);
  };
  take_key(is_row_first);
  expect(text, ",");
  while (take(text, " ")) continue;
  take_key(!is_row_first);
  return key;
}

void read_resource(std::string_view path, address& into) {
  if (path.empty()) return;
  into.table = take_until(path, "(/");
  const bool is_catalog = into.table == "Tables";
  into.is = is_catalog ? resource::tables : resource::entities;
  if (into.table == "$batch") into.is = resource::batch;
  if (take(path, "(") && !take(path, ")")) {
    into.is = is_catalog ? resource::table : resource::entity;
    is_catalog ? void(into.table = take_quoted(path)) : void(into.key = take_keys(path));
    expect(path, ")");
  }
  if (!path.empty() && path != "/") throw invalid_uri();
}

field_list read_parameters(std::string_view query) {
  constexpr std::size_t parameters_max = 100;
  field_list parameters;
  while (take(query, "?") || take(query, "&")) {
    if (parameters.fields.size() == parameters_max)
      throw fault(400, "InvalidUri", "The URI has more than 100 parameters.");
    std::string name = decoded(take_until(query, "=&"), true);
    take(query, "=");
    parameters.add(name, decoded(take_until(query, "&"), true));
  }
  return parameters;
}

/// Whether `name` is the account's, and notes if it is that of the account's read-only copy.
bool names_account(std::string_view name, std::string_view account, address& into) {
  if (!take(name, account) || (!name.empty() && name != secondary_suffix)) return false;
  into.is_secondary = !name.empty();
  return true;
}

std::string quoted(const std::string& key) {
  return boost::urls::encode(boost::replace_all_copy(key, "'", "''"),
                             boost::urls::unreserved_chars);
}

}  // namespace

address address::parse(std::string_view target, std::string_view host, std::string_view account,
                       bool is_secure) {
  if (take(target, "http://") || take(target, "https://")) host = take_until(target, "/?");
  address parsed;
  std::string_view path = take_until(target, "?");
  parsed.path = path;
  parsed.parameters = read_parameters(target);
  parsed.base = fmt::format("{}://{}", is_secure ? "https" : "http", host);
  take(path, "/");
  const std::size_t dot = host.find('.');
  if (dot == std::string_view::npos || !names_account(host.substr(0, dot), account, parsed)) {
    const std::string_view first = take_until(path, "/");
    if (!names_account(first, account, parsed)) throw invalid_uri();
    parsed.base.append("/").append(first);
    take(path, "/");
  }
  read_resource(decoded(path, false), parsed);
  return parsed;
}

std::string entity_path(std::string_view table, const entity& named) {
  return fmt::format("{}(PartitionKey='{}',RowKey='{}')", table, quoted(named.partition_key),
                     quoted(named.row_key));
}

}  // namespace tablecast::rest
