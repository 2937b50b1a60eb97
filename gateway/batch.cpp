#include "batch.hpp"

#include "entities.hpp"
#include "multipart.hpp"

#include <fmt/format.h>

namespace tablecast::rest {
namespace {

struct inner_request {
  request asked;
  address where{};

  operation within(const operation& batch) const {
    return {batch.tables, batch.owner, asked, where, batch.allowed, batch.due};
  }

  /// A bare path may or may not start with the account.
  void locate(const operation& batch) {
    const std::string& account = batch.owner.name();
    const bool lacks_account = !asked.target.starts_with("http://") &&
                               !asked.target.starts_with("https://") &&
                               !asked.target.starts_with("/" + account + "/");
    const std::string slash = asked.target.starts_with('/') ? "" : "/";
    where = address::parse(lacks_account ? batch.where.base + slash + asked.target : asked.target,
                           batch.asked.headers["Host"], account, batch.asked.is_secure);
    where.base = batch.where.base;
  }

  std::string as_part(response reply) const {
    if (const auto id = asked.headers.find("Content-ID"))
      reply.headers.add("Content-ID", std::string(*id));
    reply.headers.add("X-Content-Type-Options", "nosniff");
    reply.headers.add("Cache-Control", "no-cache");
    reply.headers.add("DataServiceVersion", "3.0;");
    return "Content-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n" +
           reply.head() + reply.body;
  }
};

std::string content_type_for(std::string_view boundary) {
  return fmt::format("multipart/mixed; boundary={}", boundary);
}

response accepted(const std::string& only_part) {
  const std::string boundary = "batchresponse_" + random_guid();
  response reply{202, {}, join_multipart(boundary, {&only_part, 1}) + "\r\n"};
  reply.headers.add("Content-Type", content_type_for(boundary));
  return reply;
}

response accepted_change_set(const std::vector<std::string>& parts) {
  const std::string boundary = "changesetresponse_" + random_guid();
  return accepted(fmt::format("Content-Type: {}\r\n\r\n{}", content_type_for(boundary),
                              join_multipart(boundary, parts)));
}

pending<response> read_one(operation batch, inner_request inner, std::string request_id) {
  inner.locate(batch);
  if (inner.asked.method != "GET" || inner.where.is != resource::entity) {
    throw invalid_input("Outside a change set, a batch can only get one entity.");
  }
  const operation call = inner.within(batch);
  response reply;
  try {
    auto reading = serve_entities(call);
    reply = (co_await std::move(reading)).value();
  } catch (const std::exception&) {
    reply = fault::current(inner.where.table)
                .logged(detail::server_log(batch.tables))
                .to_json(request_id);
  }
  co_return accepted(inner.as_part(std::move(reply)));
}

/// Adds the request's write to the transaction.
void add_write(const operation& batch, inner_request& inner, const inner_request& first,
               transaction& group) {
  inner.locate(batch);
  if (!equals_ignoring_case(inner.where.table, first.where.table))
    throw invalid_input("A batch stays in one table.");
  if (inner.asked.method == "GET") throw invalid_input("A change set holds only writes.");
  transaction::operation write = read_write(inner.within(batch));
  group.add(write.kind, std::move(write.target));
}

pending<response> commit_change_set(operation batch, std::vector<inner_request> inners,
                                    std::string request_id) {
  const auto failed = [&](std::size_t index, const fault& refusal) {
    const fault shown = refusal.logged(detail::server_log(batch.tables)).at(index);
    return accepted_change_set({inners[index].as_part(shown.to_json(request_id))});
  };
  transaction group;
  for (std::size_t i = 0; i < inners.size(); ++i) {
    try {
      add_write(batch, inners[i], inners.front(), group);
    } catch (const std::exception&) {
      co_return failed(i, fault::current(inners[i].where.table));
    }
  }
  const std::string& name = inners.front().where.table;
  auto opening = batch.tables.async().open_table(name, batch.due);
  const result<table> rows = co_await std::move(opening);
  auto writing = rows ? rows->async().commit(group, batch.due) : std::optional<pending<etag>>();
  result<etag> version = rows.error();
  if (writing) version = co_await std::move(*writing);
  if (const error& failure = version.error()) {
    // What no one operation caused fails the batch itself, so that a client tries it again.
    const bool is_operations = failure.operation() || failure == errc::table_not_found ||
                               failure == errc::invalid_table_name;
    if (!is_operations || failure == errc::transaction_too_large) throw fault::of(failure, name);
    co_return failed(failure.operation().value_or(0), fault::of(failure, name));
  }
  std::vector<std::string> parts;
  parts.reserve(inners.size());
  for (std::size_t i = 0; i < inners.size(); ++i) {
    parts.push_back(inners[i].as_part(
        reply_to_write(inners[i].within(batch), group.operations()[i], *version)));
  }
  co_return accepted_change_set(parts);
}

}  // namespace

pending<response> serve_batch(const operation& call, const std::string& request_id) {
  if (call.method() != "POST") throw unsupported_verb();
  const std::vector<mime_part> parts =
      split_multipart(call.asked.headers["Content-Type"], call.asked.body);
  if (parts.size() != 1) throw invalid_input("A batch holds one change set, or one get.");
  const std::string_view content_type = parts[0].headers["Content-Type"];
  if (!is_multipart(content_type))
    return read_one(call, {parse_inner_request(parts[0].body)}, request_id);

  std::vector<inner_request> inners;
  for (const mime_part& each : split_multipart(content_type, parts[0].body))
    inners.push_back({parse_inner_request(each.body)});
  if (inners.empty()) throw invalid_input("The change set is empty.");
  return commit_change_set(call, std::move(inners), request_id);
}

}  // namespace tablecast::rest
