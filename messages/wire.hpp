#pragma once

// The Cereal forms of values, records and whatever else is both stored and sent.

#include <tablecast/backup.hpp>
#include <tablecast/entity_view.hpp>
#include <tablecast/index.hpp>
#include <tablecast/query.hpp>
#include <tablecast/status.hpp>

#include "archive.hpp"
#include "record.hpp"
#include "requests.hpp"

namespace tablecast {

inline void save(writer& out, const datetime& time) { out(time.time_since_epoch().count()); }

inline void load(reader& in, datetime& time) {
  ticks::rep count = 0;
  in(count);
  time = datetime(ticks(count));
}

inline void save(writer& out, const std::chrono::milliseconds& span) { out(span.count()); }

inline void load(reader& in, std::chrono::milliseconds& span) {
  std::int64_t count = 0;
  in(count);
  span = std::chrono::milliseconds(count);
}

inline void save(writer& out, const etag& version) { out(version.timestamp()); }

inline void load(reader& in, etag& version) {
  datetime timestamp;
  in(timestamp);
  version = etag(timestamp);
}

inline void save(writer& out, const value_view& stored) { out(stored.type, stored.bytes); }

inline void load(reader& in, value_view& stored) {
  in(stored.type, stored.bytes);
  stored.check();
}

// A template, since nearly everything converts to a value.
void save(writer& out, const std::same_as<value> auto& stored) { out(value_view::of(stored)); }

inline void load(reader& in, value& loaded) {
  value_view stored;
  in(stored);
  loaded = stored.copy();
}

void serialize(auto& archive, property_view& property) { archive(property.name, property.value); }
void serialize(auto& archive, record& body) { archive(body.timestamp, body.properties); }
void serialize(auto& archive, entity_key& key) { archive(key.partition_key, key.row_key); }

inline void save(writer& out, const entity_view& sent) { out(sent.stored()); }
void load(reader& in, entity_view& received);

void save(writer& out, const entity& sent);
void load(reader& in, entity& received);

void save(writer& out, const filter& sent);
void load(reader& in, filter& received);

void save(writer& out, const error& sent);
void load(reader& in, error& received);

void serialize(auto& archive, patch::step& step) {
  archive(step.does, step.property, step.operand, step.least, step.most);
}

void save(writer& out, const patch& sent);
void load(reader& in, patch& received);
void save(writer& out, const transaction& sent);
void load(reader& in, transaction& received);

void serialize(auto& archive, table_key& named) { archive(named.table, named.key); }
void serialize(auto& archive, store_transaction::read& seen) { archive(seen.entity, seen.found); }
void serialize(auto& archive, store_transaction::table_operations& group) {
  archive(group.table, group.operations);
}

void save(writer& out, const store_transaction& sent);
void load(reader& in, store_transaction& received);

void serialize(auto& archive, query_options& options) {
  archive(options.select, options.top, options.descending, options.page_size, options.continuation,
          options.index, options.eventual);
  if (has_version(archive, 2)) archive(options.order_by);
}

void serialize(auto& archive, query_request& request) { archive(request.where, request.options); }

void serialize(auto& archive, index_options& index) {
  archive(index.on, index.include, index.include_all, index.where, index.local, index.unique,
          index.per_tenant, index.may_leave_reserved_pools);
}

void serialize(auto& archive, expiry_rule& rule) { archive(rule.property, rule.age); }

void serialize(auto& archive, event& happened) {
  archive(happened.number, happened.time, happened.kind, happened.table, happened.action,
          happened.reason);
}

void serialize(auto& archive, backup_info& made) {
  archive(made.name, made.time, made.bytes, made.copied_bytes, made.pools, made.nodes);
}

void serialize(auto& archive, page<entity>& reply) { archive(reply.entities, reply.continuation); }

}  // namespace tablecast
