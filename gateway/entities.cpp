#include "entities.hpp"

namespace tablecast::rest {
namespace {

// Each call is named before it is awaited, since g++ 12 mishandles temporaries in a `co_await`.

pending<response> get_entity(operation call, async_table rows) {
  const json_style style = call.style();
  const entity_key& key = call.where.key;
  if (!call.allowed.covers({key.partition_key, key.row_key})) throw no_such_resource();
  auto reading = rows.get(key.partition_key, key.row_key, call.due);
  const entity found = (co_await std::move(reading)).value();
  response reply = json_response(200, style.level, entity_to_json(style, rows.name(), found));
  reply.headers.add("ETag", to_string(found.etag));
  co_return reply;
}

// A page may have any size, and a client that follows the tokens misses nothing.
constexpr std::size_t small_page_entities = 64;

/// How many of them make a small page, or 0 if they do already.
std::size_t size_of_small_page(const std::vector<entity>& found) {
  constexpr std::size_t bytes_max = 64 << 10;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    bytes += size_of(found[i]).value();
    if (bytes > bytes_max && i > 0) return i;
  }
  return 0;
}

/// It blocks one of the threads for queries. Otherwise the one callback thread would write the JSON
/// of every page.
response query_entities(const operation& call) {
  const table rows = call.tables.open_table(call.where.table, call.due).value();
  const json_style style = call.style();
  const filter wanted = call.where_clause() && call.allowed.keys;
  query_options options;
  options.select = style.select;
  options.page_size = call.page_size();
  options.continuation = call.where.parameters["NextPartitionKey"];
  const auto is_short_of_memory = [&asks = call.asked.is_short_of_memory] {
    return asks && asks();
  };
  if (is_short_of_memory()) options.page_size = std::min(options.page_size, small_page_entities);
  page<entity> found;
  while (options.page_size > 0) {
    found = rows.query_page(wanted, options, call.due).value();
    // Only the store can make the token for a shorter page.
    options.page_size = is_short_of_memory() ? size_of_small_page(found.entities) : 0;
  }
  response reply =
      json_response(200, style.level, entities_to_json(style, rows.name(), found.entities));
  if (!found.continuation.empty()) {
    // The first token says it all, but some clients expect both.
    reply.headers.add("x-ms-continuation-NextPartitionKey", std::move(found.continuation));
    reply.headers.add("x-ms-continuation-NextRowKey", "0");
  }
  return reply;
}

std::string take_key(property_map& properties, const char* name) {
  const auto given = properties.extract(name);
  if (!given)
    throw fault(400, "PropertiesNeedValue",
                std::string("The entity needs a value for ") + name + ".");
  const auto* text = given.mapped().get_if<std::string>();
  if (text == nullptr) throw invalid_input(std::string(name) + " must be a string.");
  return *text;
}

transaction::operation read_insert(const operation& call) {
  call.allowed.require_on_entities(call.where.table, "a");
  std::ignore = call.style();  // A reply that cannot be given must be refused before the write.
  entity target("", "", call.body());
  target.partition_key = take_key(target.properties, "PartitionKey");
  target.row_key = take_key(target.properties, "RowKey");
  return {write_kind::insert, std::move(target)};
}

transaction::operation read_change(const operation& call) {
  const std::string_view method = call.method();
  const auto condition = call.asked.headers.find("If-Match");
  entity target(call.where.key.partition_key, call.where.key.row_key);
  if (condition) {
    const result<etag> expected = etag::parse(*condition);
    if (!expected) throw invalid_input("If-Match must be * or an ETag of this service.");
    target.etag = *expected;
  }
  if (method == "DELETE") {
    call.allowed.require_on_entities(call.where.table, "d");
    if (!condition)
      throw fault(400, "MissingRequiredHeader", "A delete needs the header If-Match.");
    return {write_kind::erase, std::move(target)};
  }
  if (method != "PUT" && method != "MERGE") throw unsupported_verb();
  call.allowed.require_on_entities(call.where.table, condition ? "u" : "au");
  target.properties = call.body();
  // The keys in the URL count.
  target.properties.erase("PartitionKey");
  target.properties.erase("RowKey");
  if (method == "PUT")
    return {condition ? write_kind::replace : write_kind::insert_or_replace, std::move(target)};
  return {condition ? write_kind::merge : write_kind::insert_or_merge, std::move(target)};
}

}  // namespace

transaction::operation read_write(const operation& call) {
  const bool is_insert = call.where.is == resource::entities && call.method() == "POST";
  if (!is_insert && call.where.is != resource::entity) throw unsupported_verb();
  transaction::operation write = is_insert ? read_insert(call) : read_change(call);
  if (call.allowed.covers(write.target)) return write;
  throw fault(403, "AuthorizationFailure",
              "This request is not authorized to write outside its range of keys.");
}

response reply_to_write(const operation& call, transaction::operation write, etag version) {
  response reply{204};
  write.target.etag = version;
  if (write.kind == write_kind::insert) {
    reply = call.created(entity_path(call.where.table, write.target), [&](const json_style& style) {
      return entity_to_json(style, call.where.table, write.target);
    });
  }
  if (write.kind != write_kind::erase) reply.headers.add("ETag", to_string(version));
  return reply;
}

pending<response> serve_entities(operation call) {
  const bool is_read = call.method() == "GET";
  transaction alone;
  if (is_read) {
    call.allowed.require_on_entities(call.where.table, "r");
    if (call.where.is != resource::entity) co_return query_entities(call);
  } else {
    transaction::operation write = read_write(call);
    alone.add(write.kind, std::move(write.target));
  }
  auto opening = call.tables.async().open_table(call.where.table, call.due);
  const async_table rows = (co_await std::move(opening)).value().async();
  if (is_read) {
    auto reading = get_entity(call, rows);
    co_return co_await std::move(reading);
  }
  auto writing = rows.commit(alone, call.due);
  const etag version = (co_await std::move(writing)).value();
  co_return reply_to_write(call, alone.operations().front(), version);
}

}  // namespace tablecast::rest
