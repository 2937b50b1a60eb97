#include "fault.hpp"

#include <tablecast/limits.hpp>

#include "entity_json.hpp"
#include "log_throttle.hpp"
#include "xml.hpp"

#include <fmt/format.h>

namespace tablecast::rest {
namespace {

// The SDKs look for these words, the misspelling included.
fault of_table_name(std::string_view table, const error& failure) {
  if (equals_ignoring_case(table, "tables")) return invalid_input(failure.message());
  if (table.size() < limits::table_name_length_min ||
      table.size() > limits::table_name_length_max) {
    return {400, "OutOfRangeInput",
            "The specified resource name length is not within the permissible limits."};
  }
  return {400, "InvalidResourceName", "The specifed resource name contains invalid characters."};
}

}  // namespace

fault fault::of(const error& failure, std::string_view table) {
  const std::string& text = failure.message();
  switch (failure.code()) {
    case errc::not_found: return no_such_resource();
    case errc::already_exists:
      return {409, "EntityAlreadyExists", "The specified entity already exists."};
    case errc::unique_violation: return {409, "EntityAlreadyExists", text};
    case errc::etag_mismatch:
      return {412, "UpdateConditionNotSatisfied",
              "The update condition specified in the request was not satisfied."};
    case errc::table_not_found:
      return {404, "TableNotFound", "The table specified does not exist."};
    case errc::table_exists:
      return {409, "TableAlreadyExists", "The table specified already exists."};
    case errc::invalid_table_name: return of_table_name(table, failure);
    case errc::invalid_key:
    case errc::invalid_value: return {400, "OutOfRangeInput", text};
    case errc::key_too_long:
    case errc::value_too_large: return {400, "PropertyValueTooLarge", text};
    case errc::invalid_property_name: return {400, "PropertyNameInvalid", text};
    case errc::property_name_too_long: return {400, "PropertyNameTooLong", text};
    case errc::too_many_properties: return {400, "TooManyProperties", text};
    case errc::entity_too_large: return {400, "EntityTooLarge", text};
    case errc::transaction_too_large: return {413, "RequestBodyTooLarge", text};
    case errc::duplicate_entity: return {400, "InvalidDuplicateRow", text};
    case errc::mixed_partitions: return {400, "CommandsInBatchActOnDifferentPartitions", text};
    case errc::invalid_argument:
    case errc::invalid_filter:
    case errc::invalid_continuation:
    case errc::too_many_operations:
    case errc::limit_reached: return invalid_input(text);
    case errc::forbidden: return {403, "AuthorizationFailure", text};
    case errc::disk_full:
      return {507, "InsufficientStorage",
              "The server's disk is full. Reads and deletes still work."};
    case errc::busy:
    case errc::unavailable:
    case errc::moved:
    case errc::closed: return server_busy();
    case errc::timed_out:
    case errc::outcome_unknown:
      return {500, "OperationTimedOut", "The operation could not be completed in time."};
    // Their messages name the server's files.
    default:
      return {500, "InternalError",
              fmt::format("The store failed with {}.", to_string(failure.code())), text};
  }
}

fault fault::current(std::string_view table) {
  try {
    throw;
  } catch (const fault& thrown) {
    return thrown;
  } catch (const tablecast::exception& thrown) {
    return of(thrown.error(), table);
  } catch (const std::exception& thrown) {
    return {500, "InternalError", "The server met an internal error.", thrown.what()};
  }
}

fault fault::logged(const detail::server_log& log) const {
  // A damaged file can fail every request.
  static log_throttle throttle(std::chrono::seconds(1));
  if (!cause_.empty() && throttle.try_acquire()) log.write({log_level::error, "request", cause_});
  return *this;
}

std::string fault::message(std::string_view request_id) const {
  return fmt::format("{}\nRequestId:{}\nTime:{}", what(), request_id, to_string(now()));
}

response fault::to_json(std::string_view request_id) const {
  response reply = json_response(
      status_, metadata::minimal,
      fmt::format(R"({{"odata.error":{{"code":"{}","message":{{"lang":"en-US","value":{}}}}}}})",
                  code_, json_string(message(request_id))));
  reply.headers.add("x-ms-error-code", code_);
  return reply;
}

response fault::to_xml(std::string_view request_id) const {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("error");
  root.append_attribute("xmlns") = "http://schemas.microsoft.com/ado/2007/08/dataservices/metadata";
  add_text(root, "code", code_);
  add_text(root, "message", message(request_id));
  response reply = xml_response(status_, document);
  reply.headers.add("x-ms-error-code", code_);
  return reply;
}

}  // namespace tablecast::rest
