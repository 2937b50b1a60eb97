#include <tablecast/options.hpp>

#include "toml_file.hpp"

namespace tablecast {
namespace {

using toml_file::section;

void read_pool(section& keys, pool_options& read) {
  keys.text("name", read.name);
  keys.text("directory", read.directory);
  keys.bytes("capacity", read.capacity);
  keys.flag("reserved", read.reserved);
}

void read_balancing(section& keys, balancing_options& read) {
  keys.flag("enabled", read.enabled);
  keys.duration("interval", read.interval);
  keys.count("split_rate", read.split_rate);
  keys.bytes("split_size", read.split_size);
  keys.count("merge_rate", read.merge_rate);
  keys.bytes("merge_size", read.merge_size);
  keys.duration("merge_after", read.merge_after);
  keys.count("busy_rate", read.busy_rate);
  keys.count("busy_percent", read.busy_percent);
  keys.count("full_percent", read.full_percent);
  keys.duration("move_cooldown", read.move_cooldown);
  keys.count("moves_max", read.moves_max);
  keys.count("ranges_max", read.ranges_max);
}

void read_upkeep(section& keys, upkeep_options& read) {
  keys.duration("interval", read.interval);
  keys.duration("index_wait", read.index_wait);
  keys.bytes("backlog_max", read.backlog_max);
  keys.duration("stale_after", read.stale_after);
  keys.duration("unused_after", read.unused_after);
  keys.duration("sweep_interval", read.sweep_interval);
  keys.duration("repair_after", read.repair_after);
  keys.bytes("repair_rate", read.repair_rate);
  keys.bytes("shared_log_max", read.shared_log_max);
}

options read_options(const toml::table& document) {
  options read;
  section::read_whole(document, [&](section& top) {
    top.flag("create_if_missing", read.create_if_missing);
    top.flag("read_only", read.read_only);
    top.choice("durability", read.durability, {"synced", "buffered"});
    top.bytes("memory_budget", read.memory_budget);
    top.duration("timeout", read.timeout);
    top.duration("busy_wait", read.busy_wait);
    top.count("threads", read.threads);
    top.count("page_work", read.page_work);
    top.duration("snapshot_timeout", read.snapshot_timeout);
    top.subsections("pools", [&](section& keys) { read_pool(keys, read.pools.emplace_back()); });
    top.subsection("balancing", [&](section& keys) { read_balancing(keys, read.balancing); });
    top.subsection("upkeep", [&](section& keys) { read_upkeep(keys, read.upkeep); });
  });
  read.validate().value();
  return read;
}

}  // namespace

result<options> options::from_toml(std::string_view text) {
  return detail::capture<options>([&] { return read_options(toml_file::parse_text(text)); });
}

result<options> options::from_toml_file(const std::filesystem::path& file) {
  return detail::capture<options>([&] { return read_options(toml_file::parse(file)); });
}

}  // namespace tablecast
