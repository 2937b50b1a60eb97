// Filters, continuation tokens and stored records.

#include "fuzz/target.hpp"
#include "planner.hpp"
#include "pool/change_log.hpp"
#include "rows/view_totals.hpp"
#include "text.hpp"
#include "wire.hpp"

#include <boost/crc.hpp>

namespace tablecast::fuzz {
namespace {

bool accepts_filter(std::string_view text) {
  const result<filter> parsed = filter::parse(text);
  if (!parsed) return false;
  const std::string shown = to_string(*parsed);
  const auto sent = decode<filter>(encode(*parsed));
  require(to_string(sent) == shown, "a filter survives the network");
  // Its text may nest more deeply than it was written.
  if (const result<filter> again = filter::parse(shown)) {
    require(again->matches(sample_entity()) == parsed->matches(sample_entity()),
            "a filter's text means the same");
  }
  const entity_key key{sample_entity().partition_key, sample_entity().row_key};
  const auto holds_key = [&](const seek& each) { return each.low <= key && key < each.high; };
  require(std::ranges::any_of(plan_seeks(*parsed), holds_key) || !parsed->matches(sample_entity()),
          "a plan reads every match");
  return true;
}

std::vector<std::string> filter_seeds() {
  return {"PartitionKey eq 'p' and (RowKey ge 'a' or not (n lt -5))",
          "large gt 5L and real le 1.5e3 and flag ne false or text eq 'it''s'",
          "time lt datetime'2020-01-02T03:04:05.6Z' and bytes eq X'00ff' or bytes eq binary'00'",
          "id eq guid'0b0e7a52-6c1d-4f0a-9d53-2f6f1c7e8a10' or startswith(PartitionKey,'p')",
          "contains(text,'a') and cast/any(x: x eq 'a') and 3 gt n"};
}

// An input is a token's bytes without their checksum, which no fuzzer would get past.

std::string token_of(std::string body) {
  boost::crc_32_type checksum;
  checksum.process_bytes(body.data(), body.size());
  append_big_endian(body, static_cast<std::uint32_t>(checksum()));
  return to_hex(body);
}

bool accepts_token(std::string_view body) {
  const table rows = sample_store().open_table("rows").value();
  bool is_accepted = false;
  for (const std::string& token : {token_of(std::string(body)), std::string(body)}) {
    for (const error& outcome :
         {rows.query_page({}, {.continuation = token}).error(),
          rows.query_page({}, {.descending = true, .continuation = token}).error(),
          rows.query_page({}, {.continuation = token, .index = "by-n"}).error(),
          rows.view_page("totals", {.continuation = token}).error(),
          rows.read_changes({token}).error()}) {
      require(!outcome || outcome == errc::invalid_continuation || outcome == errc::changes_expired,
              "a token is used or refused as a token");
      is_accepted |= !outcome;
    }
  }
  return is_accepted;
}

std::vector<std::string> token_seeds() {
  const table rows = sample_store().open_table("rows").value();
  std::vector<std::string> seeds = {
      rows.query_page({}, {.page_size = 1})->continuation,
      rows.query_page({}, {.descending = true, .page_size = 1})->continuation,
      rows.query_page({}, {.page_size = 1, .index = "by-n"})->continuation,
      rows.view_page("totals", {.page_size = 1})->continuation,
      rows.read_changes({.from_now = true})->token};
  for (std::string& each : seeds) each = from_hex(each.substr(0, each.size() - 8)).value();
  return seeds;
}

void read_entity(std::string_view bytes) {
  static const index_shape by_cast(describe_index("by-cast", {{"cast[]", "real"}, {"text"}}, false),
                                   {});
  record body;
  body.decode(bytes);
  require(decode<record>(body.encode()).encode() == body.encode(), "a record is written as read");
  std::ignore = to_string(body.to_entity({}).etag);
  std::ignore = by_cast.rows_of({}, bytes);
}

void read_totals(std::string_view bytes) {
  std::ignore = group_totals(std::string(bytes)).to_row({.on = {}, .include = {"real"}});
}

void read_member(std::string_view bytes) {
  group_totals totals(std::nullopt);
  totals.replace(std::nullopt, std::string(bytes));
  read_totals(totals.encode().value());
}

bool accepts_record(std::string_view bytes) {
  entity_key key;
  return std::max(
      {succeeds([&] { read_entity(bytes); }), succeeds([&] { read_totals(bytes); }),
       succeeds([&] { read_member(bytes); }), succeeds([&] { index_entry::decode(bytes); }),
       succeeds([&] { decode<log_entry>(bytes); }), succeeds([&] { decode<move_record>(bytes); }),
       succeeds([&] { decode<index_options>(bytes); }),
       succeeds([&] { decode_row_key(bytes, key); })});
}

std::vector<std::string> record_seeds() {
  const std::string stored = record::of(sample_entity()).encode();
  const std::string key = row_key_of({1, 2}, "p", "r");
  const view_member member{{"p", "r"}, {"group", 1}, {0.5}};
  group_totals totals(std::nullopt);
  totals.replace(std::nullopt, member.encode());
  return {stored,
          key,
          member.encode(),
          totals.encode().value(),
          index_entry{{"p", "r"}, stored}.encode(),
          encode(log_entry{{}, {{key, std::nullopt, stored}}}),
          encode(move_record{{}, move_record::side::handed, {{{1, 2}, "a"}}, 3}),
          encode(index_options{.on = {"n"}, .where = prop("n") > 1 || prop("cast").has("a")})};
}

}  // namespace

const target filters{"filters", accepts_filter, filter_seeds};
const target tokens{"tokens", accepts_token, token_seeds};
const target records{"records", accepts_record, record_seeds};

}  // namespace tablecast::fuzz
