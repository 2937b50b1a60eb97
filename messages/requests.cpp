#include "requests.hpp"

#include <tablecast/limits.hpp>

#include "patching.hpp"
#include "record.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>

namespace tablecast {
namespace {

bool takes_condition(write_kind kind) {
  return kind == write_kind::replace || kind == write_kind::merge || kind == write_kind::erase ||
         kind == write_kind::update || kind == write_kind::check;
}

/// Returns the size that the row adds to a transaction.
result<std::size_t> append_row(write_request& request, write_kind kind, const entity& target) {
  if (kind > write_kind::check_absent)
    return error(errc::invalid_argument, "a write has an unknown kind");
  const bool has_body = kind < write_kind::erase;
  const record body = has_body ? record::of(target) : record{};
  auto size = check_entity(target.partition_key, target.row_key, body);
  if (size) {
    request.rows.push_back({kind, target.row_key, takes_condition(kind) ? target.etag : etag::any(),
                            has_body ? body.encode() : std::string()});
  }
  return size;
}

/// The same for an operation, which may also have steps and a condition.
result<std::size_t> append_operation(write_request& request, const transaction::operation& given) {
  result<std::size_t> size = append_row(request, given.kind, given.target);
  if (!size) return size;
  if (given.condition) {
    if (const result<void> usable = given.condition->check(); !usable) return usable.error();
    request.rows.back().condition = given.condition;
  }
  if (!is_patch(given.kind)) return size;
  if (given.steps.size() > limits::patch_steps_max) {
    return error(errc::too_many_operations,
                 fmt::format("a patch holds at most {} changes", limits::patch_steps_max));
  }
  for (const patch::step& each : given.steps) {
    result<std::size_t> added = check_step(each);
    if (!added) return added;
    *size += *added;
  }
  request.rows.back().steps = given.steps;
  return size;
}

/// Azure bounds a batch's request, in which text is UTF-8, whereas `size_of` counts UTF-16.
std::size_t saved_by_utf8(const transaction::operation& write) {
  if (write.kind >= write_kind::erase) return 0;
  std::size_t saved = 0;
  for (const auto& [name, each] : write.target.properties) {
    const auto* text = each.get_if<std::string>();
    if (text != nullptr)
      saved += std::max(2 * utf16_length(*text).value_or(0), text->size()) - text->size();
  }
  return saved;
}

/// Holds a transaction's operations to the limits on their number and size.
class transaction_size {
 public:
  std::size_t operations() const { return operations_.size(); }

  error check_has_room() const {
    if (operations() < limits::transaction_operations_max) return {};
    return {errc::too_many_operations, fmt::format("a transaction holds at most {} operations",
                                                   limits::transaction_operations_max)};
  }

  /// Adds the operation, which must outlive this, to the request.
  error append(write_request& request, const transaction::operation& next) {
    const result<std::size_t> size = append_operation(request, next);
    if (!size) return size.error();
    operations_.push_back(&next);
    bytes_ += *size;
    while (bytes_ > limits::transaction_bytes_max && recounted_ < operations())
      bytes_ -= saved_by_utf8(*operations_[recounted_++]);
    if (bytes_ <= limits::transaction_bytes_max) return {};
    return {errc::transaction_too_large,
            fmt::format("the transaction reaches {} bytes; it must stay under {}", bytes_,
                        limits::transaction_bytes_max + 1)};
  }

 private:
  boost::container::static_vector<const transaction::operation*, limits::transaction_operations_max>
      operations_;
  std::size_t bytes_ = 0;
  std::size_t recounted_ = 0;  // Few transactions are large enough to need it.
};

error duplicate_entity_error(const entity& target) {
  return {errc::duplicate_entity, fmt::format("entity {} is in the transaction twice",
                                              describe_key(target.partition_key, target.row_key))};
}

using row_key_set = boost::unordered_flat_set<std::string_view>;

error check_belongs(const write_request& request, const entity& target, row_key_set& seen) {
  if (target.partition_key != request.partition_key) {
    return {errc::mixed_partitions,
            fmt::format("a transaction stays in one partition, but {} follows {}",
                        excerpt(target.partition_key), excerpt(request.partition_key))};
  }
  return seen.insert(target.row_key).second ? error() : duplicate_entity_error(target);
}

transaction_request::part& part_for(transaction_request& request, const std::string& table,
                                    const std::string& partition_key) {
  for (transaction_request::part& each : request.parts) {
    if (each.writes.partition_key == partition_key &&
        boost::iequals(each.table, table, std::locale::classic()))
      return each;
  }
  return request.parts.emplace_back(
      transaction_request::part{table, {partition_key, {}, /*is_transaction=*/true}});
}

error add_operation(transaction_request& request, const std::string& table,
                    const transaction::operation& next, transaction_size& size) {
  if (error refusal = size.check_has_room()) return refusal;
  transaction_request::part& part = part_for(request, table, next.target.partition_key);
  if (std::ranges::count(part.writes.rows, next.target.row_key, &row_write::row_key) > 0)
    return duplicate_entity_error(next.target);
  part.operations.emplace_back(size.operations());
  return size.append(part.writes, next);
}

error add_read(transaction_request& request, const store_transaction::read& seen) {
  const auto& [partition_key, row_key] = seen.entity.key;
  transaction_request::part& part = part_for(request, seen.entity.table, partition_key);
  entity target(partition_key, row_key);
  target.etag = seen.found.value_or(etag::any());
  const write_kind kind = seen.found ? write_kind::check : write_kind::check_absent;
  if (const auto size = append_row(part.writes, kind, target); !size) return size.error();
  std::ranges::rotate(part.writes.rows, part.writes.rows.end() - 1);
  part.operations.emplace(part.operations.begin());
  return {};
}

void check_outline(const store_transaction& whole) {
  if (whole.reads().size() > limits::transaction_reads_max) {
    throw exception(
        errc::too_many_operations,
        fmt::format("a transaction reads at most {} entities", limits::transaction_reads_max));
  }
  if (const auto& id = whole.request_id()) {
    require(!id->empty() && id->size() <= limits::request_id_bytes_max,
            fmt::format("a request id has from 1 to {} bytes", limits::request_id_bytes_max));
  }
  for (const auto& [table, group] : whole.tables())
    require(!group.consumer_token(), "only table::commit can advance a consumer");
}

}  // namespace

result<write_request> write_request::of(write_kind kind, const entity& target) {
  write_request request{target.partition_key, {}, false};
  if (const auto size = append_row(request, kind, target); !size) return size.error();
  return request;
}

result<write_request> write_request::of_transaction(const transaction& group) {
  const auto& operations = group.operations();
  const std::optional<std::string>& token = group.consumer_token();
  if (operations.empty() && !token)
    return error(errc::invalid_argument, "the transaction is empty");

  write_request request{operations.empty() ? "" : operations[0].target.partition_key, {}, true};
  request.consumer_token = token;
  request.rows.reserve(std::min(operations.size(), limits::transaction_operations_max));
  row_key_set seen(request.rows.capacity());
  transaction_size size;
  for (const transaction::operation& each : operations) {
    const std::size_t index = size.operations();
    if (const error full = size.check_has_room()) return request.blame(index, full);
    if (const error stray = check_belongs(request, each.target, seen))
      return request.blame(index, stray);
    if (const error wrong = size.append(request, each)) return request.blame(index, wrong);
  }
  return request;
}

result<transaction_request> transaction_request::of(const store_transaction& whole) {
  if (const auto sound = detail::capture<void>([&] { check_outline(whole); }); !sound)
    return sound.error();
  transaction_request request{.parts = {}, .request_id = whole.request_id()};
  request.parts.reserve(2);
  transaction_size size;
  for (const auto& [table, group] : whole.tables()) {
    for (const transaction::operation& each : group.operations()) {
      if (const error refusal = add_operation(request, table, each, size))
        return error(refusal.code(), refusal.message(), request.operations);
      ++request.operations;
    }
  }
  for (const store_transaction::read& each : whole.reads()) {
    if (error refusal = add_read(request, each)) return refusal;
  }
  if (request.parts.empty()) return error(errc::invalid_argument, "the transaction is empty");
  return request;
}

error transaction_request::part::blame(const error& refusal) const {
  const std::optional<std::size_t> row = refusal.operation();
  if (row && !operations.at(*row)) {
    return {errc::conflict,
            fmt::format("in table {}, entity {} has changed since it was read", table,
                        describe_key(writes.partition_key, writes.rows[*row].row_key))};
  }
  const auto first = std::ranges::find_if(operations, &std::optional<std::size_t>::has_value);
  return {refusal.code(),
          row ? fmt::format("in table {}, {}", table, refusal.message()) : refusal.message(),
          row                         ? operations[*row]
          : first != operations.end() ? *first
                                      : std::nullopt};
}

void transaction_request::part::record_results(etag version, std::vector<etag>& results) const {
  for (std::size_t row = 0; row < writes.rows.size(); ++row) {
    const write_kind kind = writes.rows[row].kind;
    if (!is_check(kind) && kind != write_kind::erase) results[operations[row].value()] = version;
  }
}

std::size_t transaction_request::bytes() const {
  constexpr std::size_t overhead_bytes = 1024;
  std::size_t total = 0;
  for (const part& each : parts) total += overhead_bytes + each.writes.bytes();
  return total;
}

result<write_request> write_request::returning_entities(const transaction& group) {
  result<write_request> request = of_transaction(group);
  if (!request) return request;
  request->returned = std::make_shared<returned_rows>();
  for (const row_write& row : request->rows)
    request->returned->keys.push_back({request->partition_key, row.row_key});
  return request;
}

std::vector<std::optional<entity>> returned_rows::to_entities() const {
  std::vector<std::optional<entity>> entities(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto& stored = records.at(i)) entities[i] = entity_of(keys[i], *stored);
  }
  return entities;
}

result<write_request> write_request::of_patch(const entity_key& key, const patch& changes) {
  result<write_request> request =
      returning_entities(transaction().update(key.partition_key, key.row_key, changes));
  if (!request) return error(request.error().code(), request.error().message());
  request->is_transaction = false;
  return request;
}

std::size_t write_request::bytes() const {
  std::size_t total = 0;
  for (const row_write& row : rows)
    total += partition_key.size() + row.row_key.size() + row.bytes();
  return total;
}

std::size_t bytes_of(const std::vector<patch::step>& steps) {
  std::size_t total = 0;
  for (const patch::step& each : steps)
    total += sizeof each + each.property.size() + value_view::of(each.operand).bytes.size();
  return total;
}

error write_request::blame(std::size_t index, const error& failure) const {
  return is_transaction ? error(failure.code(), failure.message(), index) : failure;
}

error check_page_size(std::size_t page_size) {
  if (page_size >= 1 && page_size <= limits::page_entities_max) return {};
  return {errc::invalid_argument, fmt::format("page_size is {}; it must be from 1 to {}", page_size,
                                              limits::page_entities_max)};
}

error query_request::check() const {
  if (const auto usable = where.check(); !usable) return usable.error();
  if (error refusal = check_page_size(options.page_size)) return refusal;
  return check_select(options.select);
}

error check_select(const std::vector<std::string>& select) {
  if (select.size() > limits::selected_properties_max) {
    return {errc::invalid_argument, fmt::format("select names {} properties; the limit is {}",
                                                select.size(), limits::selected_properties_max)};
  }
  for (const auto& name : select) {
    if (const auto units = check_property_name(name); !units) return units.error();
  }
  return {};
}

}  // namespace tablecast
