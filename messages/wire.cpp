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
    if (op > comparison::contains) throw_malformed("a filter has an unknown comparison");
    return {std::move(property), op, operand.copy()};
  }
  if (kind == node_kind::any_element) {
    std::string variable;
    in(property, variable);
    return filter::any_element(std::move(property), std::move(variable),
                               load_filter(in, depth + 1));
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

void save(writer& out, const transaction& sent) {
  out.put_length(sent.operations().size());
  for (const auto& [kind, target] : sent.operations()) out(kind, target);
}

void load(reader& in, transaction& received) {
  received = {};
  for (auto count = in.take_count(); count > 0; --count) {
    write_kind kind{};
    entity target;
    in(kind, target);
    received.add(kind, std::move(target));
  }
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
