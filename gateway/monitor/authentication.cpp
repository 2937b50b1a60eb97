#include "monitor/authentication.hpp"

#include "local_user.hpp"
#include "secrets.hpp"
#include "text.hpp"

namespace tablecast::rest {
namespace {

/// A bearer token, or the password of basic authentication, which a browser can ask its user for.
std::string token_in(std::string_view authorization) {
  const std::vector<std::string> words = split_list(authorization, ' ');
  if (words.size() != 2) return "";
  if (equals_ignoring_case(words[0], "Bearer")) return words[1];
  if (!equals_ignoring_case(words[0], "Basic")) return "";
  const std::string pair = from_base64(words[1]).value_or("");
  const std::size_t colon = pair.find(':');
  return colon == std::string::npos ? "" : pair.substr(colon + 1);
}

}  // namespace

status_authentication::status_authentication(monitor_options settings)
    : settings_(std::move(settings)) {
  reload();
}

void status_authentication::reload() {
  constexpr std::size_t token_bytes_min = 16;
  if (!takes_token()) return;
  const std::vector<std::string> words = read_secrets(settings_.token_file, "token");
  if (words.size() != 1 || words[0].size() < token_bytes_min) {
    throw exception(errc::invalid_argument,
                    settings_.token_file.string() +
                        " must hold one token of at least 16 characters; `openssl rand -hex 32` "
                        "makes one");
  }
  const std::lock_guard lock(mutex_);
  token_ = words[0];
}

bool status_authentication::has_token(const request& asked) const {
  const std::string given = token_in(asked.headers["Authorization"]);
  const std::lock_guard lock(mutex_);
  return is_same_secret(given, token_);
}

error status_authentication::check(const request& asked) const {
  if (asked.has_admin_certificate || (takes_token() && has_token(asked))) return {};
  if (takes_token())
    return {errc::forbidden, "send the token, as a bearer token or as the password"};
  if (takes_certificate())
    return {errc::forbidden, "show a certificate that may administer every table"};
  const error refusal = check_user(asked.client.user, settings_.allowed_users);
  if (!refusal) return {};
  return {refusal.code(),
          refusal.message() + "; with --status-token-file, a token admits any user"};
}

}  // namespace tablecast::rest
