#include "wire.hpp"

#include <tablecast/limits.hpp>
#include "shared_bytes.hpp"

#include "filter_node.hpp"

namespace tablecast {
namespace {

using node_kind = filter::node::kind;

/// Stands for a filter that could not be built, so that its receiver can answer with the reason.
constexpr auto refused_kind = node_kind{0xff};

filter load_filter(reader& in, std::size_t depth) {
  if (depth > limits::filter_depth_max) throw_malformed("a filter nests too deeply");
  node_kind kind{};
  in(kind);
  if (kind == refused_kind) {
    std::string reason;
    in(reason);
    throw exception(errc::invalid_filter, std::move(reason));
  }
  std::string property;
  if (kind == node_kind::compare) {
    comparison op{};
    value_view operand;
    in(property, op, operand);
    if (op > comparison::exists) throw_malformed("a filter has an unknown comparison");
    return {std::move(property), op, operand.copy()};
  }
  if (kind == node_kind::any_element) {
    std::string variable;
    in(property, variable);
    return element_filter(std::move(property), std::move(variable), load_filter(in, depth + 1));
  }
  if (kind == node_kind::member) in(property);
  std::vector<filter> operands;
  for (auto count = in.take_count(); count > 0; --count) {
    operands.push_back(load_filter(in, depth + 1));
  }
  if (kind == node_kind::all_of) return filter::all_of(operands);
  if (kind == node_kind::any_of) return filter::any_of(operands);
  if (kind == node_kind::negation && operands.size() == 1) return !operands[0];
  if (kind == node_kind::member && operands.size() == 3)
    return member_filter(std::move(property), operands[0], operands[1], operands[2]);
  throw_malformed("a filter has an unknown operator");
}

}  // namespace

void load(reader& in, entity_view& received) {
  shared_bytes copy = shared_bytes::copy_of(in.take(in.take_length()));
  record().decode(copy.bytes);  // So that the view's own calls cannot fail.
  received = {std::move(copy.owner), copy.bytes};
}

void save(writer& out, const entity& sent) {
  out(sent.partition_key, sent.row_key, record::of(sent));
}

void load(reader& in, entity& received) {
  entity_key key;
  record body;
  in(key, body);
  received = body.to_entity(std::move(key));
}

void save(writer& out, const patch& sent) { out(sent.steps(), sent.condition(), sent.creates()); }

void load(reader& in, patch& received) {
  std::vector<patch::step> steps;
  filter condition;
  bool creates = false;
  in(steps, condition, creates);
  received = patch().only_if(condition);
  for (patch::step& each : steps) received.add(std::move(each));
  if (creates) received.create_if_absent();
}

void save(writer& out, const transaction& sent) {
  out.put_length(sent.operations().size());
  for (const auto& each : sent.operations())
    out(each.kind, each.target, each.steps, each.condition);
  out(sent.consumer_token());
}

void load(reader& in, transaction& received) {
  received = {};
  for (auto count = in.take_count(); count > 0; --count) {
    transaction::operation next{};
    in(next.kind, next.target);
    if (has_version(in, 2)) in(next.steps, next.condition);
    received.add(std::move(next));
  }
  std::optional<std::string> token;
  if (has_version(in, 2)) in(token);
  if (token) received.advance(std::move(*token));
}

void save(writer& out, const store_transaction& sent) {
  out(sent.tables(), sent.reads(), sent.request_id());
}

void load(reader& in, store_transaction& received) {
  std::vector<store_transaction::table_operations> tables;
  std::vector<store_transaction::read> reads;
  std::optional<std::string> request_id;
  in(tables, reads, request_id);
  received = {};
  for (auto& [table, operations] : tables) received.add(std::move(table), std::move(operations));
  for (auto& [key, found] : reads) received.if_unchanged(std::move(key), found);
  if (request_id) received.request_id(std::move(*request_id));
}

void save(writer& out, const filter& sent) {
  const filter::node& node = sent.root();
  if (node.refusal) return void(out(refused_kind, node.refusal.message()));
  out(node.is);
  if (node.is == node_kind::compare) {
    out(node.property, node.op, value_view::of(node.operand));
  } else if (node.is == node_kind::any_element) {
    out(node.property, node.variable, node.operands[0]);
  } else if (node.is == node_kind::member) {
    out(node.property, node.operands);
  } else {
    out(node.operands);
  }
}

void load(reader& in, filter& received) { received = load_filter(in, 0); }

void save(writer& out, const error& sent) { out(sent.code(), sent.message(), sent.operation()); }

void load(reader& in, error& received) {
  errc code{};
  std::string message;
  std::optional<std::size_t> operation;
  in(code, message, operation);
  received = error(code, std::move(message), operation);
}

}  // namespace tablecast
