#include "server_log.hpp"

#include "engine.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast::detail {
namespace {

/// A sink may print a field as it is, so a peer's control characters and stray bytes are escaped.
std::string loggable(std::string_view text) {
  constexpr std::size_t bytes_max = 1024;
  const auto is_printable = [](char each) { return each >= ' ' && each <= '~'; };
  return text.size() <= bytes_max && std::ranges::all_of(text, is_printable) ? std::string(text)
                                                                             : excerpt(text);
}

log_record record_of(const audited_call& asked, std::string_view verb) {
  log_record record{log_level::info, "audit",
                    fmt::format("{} {} {}{}", asked.peer.address, verb, asked.call,
                                asked.table.empty() ? "" : " on " + excerpt(asked.table))};
  const auto add = [&](const char* name, std::string_view text) {
    if (!text.empty()) record.fields.emplace_back(name, loggable(text));
  };
  add("call", asked.call);
  add("table", asked.table);
  add("name", asked.name);
  add("directory", asked.directory);
  add("peer", asked.peer.address);
  if (asked.peer.user) add("user", std::to_string(*asked.peer.user));
  add("certificate", asked.peer.certificate.value_or(""));
  return record;
}

}  // namespace

server_log::server_log(const store& served)
    : hosted_(store_internals::backend_of(served)->hosted()) {
  // Every server makes one of these first.
  if (store_internals::backend_of(served)->is_inherited()) throw exception(inherited_error());
}

void server_log::audit(const audited_call& asked) const { write(record_of(asked, "calls")); }

void server_log::audit_failure(const audited_call& asked, std::string_view code) const {
  log_record record = record_of(asked, fmt::format("gets {} from", code));
  record.fields.emplace_back("error", code);
  write(std::move(record));
}

void server_log::warn_of_connections(std::string problem) const {
  write({log_level::warning, "connections", std::move(problem)});
}

void server_log::write(log_record record) const {
  if (hosted_ == nullptr) return;
  // It fails only once the store has closed.
  std::ignore = hosted_->inspect<void>(
      [&](const node& open) { open.context().log.write(std::move(record)); });
}

}  // namespace tablecast::detail
