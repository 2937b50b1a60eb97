#pragma once

#include <tablecast/result.hpp>

#include "message.hpp"
#include "server_log.hpp"

#include <stdexcept>
#include <string>
#include <string_view>

namespace tablecast::rest {

/// A refusal in Azure's terms. Its text never holds a key or a signature.
class fault : public std::runtime_error {
 public:
  /// `cause` is what went wrong inside the server, which the client must not be told.
  fault(int status, const char* code, const std::string& text, std::string cause = {})
      : std::runtime_error(text), status_(status), code_(code), cause_(std::move(cause)) {}

  /// `table` is the name that the request gave.
  static fault of(const error& failure, std::string_view table);

  /// The exception that is being handled.
  static fault current(std::string_view table);

  const char* code() const { return code_; }

  /// Logs the cause, if there is one. Call it where the fault becomes a reply.
  fault logged(const detail::server_log& log) const;

  /// For the operation of a batch that has this index.
  fault at(std::size_t index) const {
    return {status_, code_, std::to_string(index) + ":" + what()};
  }

  response to_json(std::string_view request_id) const;
  response to_xml(std::string_view request_id) const;

 private:
  std::string message(std::string_view request_id) const;

  int status_;
  const char* code_;
  std::string cause_;
};

inline fault invalid_input(const std::string& text) { return {400, "InvalidInput", text}; }
inline fault no_such_resource() {
  return {404, "ResourceNotFound", "The specified resource does not exist."};
}
inline fault server_busy() { return {503, "ServerBusy", "The server is busy. Try again later."}; }

inline fault unsupported_verb() {
  return {405, "UnsupportedHttpVerb", "The resource does not support the HTTP verb."};
}

inline fault invalid_parameter(std::string_view name, std::string_view rule) {
  return {400, "InvalidQueryParameterValue",
          "The parameter " + std::string(name) + " " + std::string(rule) + "."};
}

}  // namespace tablecast::rest
