#include "chart.hpp"
#include "runner.hpp"
#include "support/server_process.hpp"
#include "workloads.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>

namespace tablecast::bench {
namespace {

constexpr std::size_t quick_repeats = 3;

std::string help_footer(const std::vector<workload>& workloads) {
  std::string text =
      "Workloads, on entities of 1 KiB in ten properties, with every write synced:\n";
  for (const workload& each : workloads) {
    text += fmt::format("  {:<18}{}\n", each.name, each.summary);
  }
  return text + R"(
The systems take turns, each trial in a new directory, and the median trial is shown. Data is
made before the clock starts. rocksdb, sqlite and lmdb get the keys and bytes that tablecast
would store. rocksdb has the faster of tablecast's options and its own defaults, and sqlite the
faster of a table with rowids and one without. control is the same load in another store with
no split, merge or move. Those workloads, hot-spot, ranges-idle, index-lag, index-1gb and
failover make their own repeats, and growth runs once, whatever --repeats says. The workloads
of a cluster also run on mongodb, if the PATH has mongod.)";
}

void warn_of_misleading_conditions(const std::filesystem::path& directory) {
  struct statfs file_system{};
  if (::statfs(directory.c_str(), &file_system) == 0 &&
      (file_system.f_type == TMPFS_MAGIC || file_system.f_type == RAMFS_MAGIC)) {
    fmt::print(stderr, "warning: {} is in memory, where a sync is free; choose a disk with --dir\n",
               directory.string());
  }
#ifndef __OPTIMIZE__
  fmt::print(stderr, "warning: tablecast was built without optimisation\n");
#endif
}

void print_json(const workload_result& measured) {
  for (const auto& [system, figures] : measured.systems) {
    fmt::print(
        R"({{"workload":"{}","system":"{}","ops_per_s":{:.0f},"p50_us":{:.1f},"p99_us":{:.1f})",
        measured.name, system, figures.ops_per_s, figures.p50_us, figures.p99_us);
    for (const auto& [name, figure] : figures.others) fmt::print(R"(,"{}":{:.2f})", name, figure);
    fmt::print("}}\n");
  }
}

void print_table_header() {
  fmt::print("{:<18}{:<21}{:>11}{:>11}{:>11}\n", "workload", "system", "ops_per_s", "p50_us",
             "p99_us");
}

void print_table_rows(const workload_result& measured) {
  for (const auto& [system, figures] : measured.systems) {
    fmt::print("{:<18}{:<21}{:>11.0f}{:>11.1f}{:>11.1f}", measured.name, system, figures.ops_per_s,
               figures.p50_us, figures.p99_us);
    for (const auto& [name, figure] : figures.others) fmt::print("  {} {:.2f}", name, figure);
    fmt::print("\n");
  }
}

int run(int argc, char** argv) {
  std::vector<workload> workloads = all_workloads();
  std::vector<std::string> known_names;
  for (const workload& each : workloads) known_names.push_back(each.name);

  std::vector<std::string> names;
  run_settings settings;
  bool json = false;
  std::filesystem::path chart;
  CLI::App app("Measures tablecast beside RocksDB, SQLite, LMDB and MongoDB.", "tablecast-bench");
  app.footer(help_footer(workloads));
  app.add_option("--workload", names, "Run this workload; may be repeated (default: all)")
      ->check(CLI::IsMember(known_names).description(""))
      ->type_name("NAME");
  app.add_flag("--quick", settings.quick, "Use a tenth of the data, too little to cause a flush");
  app.add_flag("--json", json, "Print JSON Lines");
  app.add_option("--chart", chart, "Also draw the comparisons with RocksDB, as SVG")
      ->type_name("FILE");
  app.add_option("--system", settings.systems, "Run only this system; may be repeated")
      ->type_name("NAME");
  app.add_option("--dir", settings.parent_directory, "Keep the data under here (default: .)")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->type_name("DIR");
  const CLI::Option* repeats =
      app.add_option("--repeats", settings.repeats, "Trials of each system (default: 5; quick: 3)")
          ->check(CLI::Range(1, 1000).description(""))
          ->type_name("N");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& wrong) {
    return app.exit(wrong) == 0 ? 0 : 2;
  }
  if (settings.quick && repeats->empty()) settings.repeats = quick_repeats;
  std::erase_if(workloads, [&](const workload& each) {
    if (names.empty()) return settings.quick && !each.has_quick_form;
    return std::ranges::find(names, each.name) == names.end();
  });
  for (const workload& each : workloads) {
    if (!settings.quick || each.has_quick_form) continue;
    fmt::print(stderr, "tablecast-bench: {} cannot be run with --quick\n", each.name);
    return 2;
  }

  warn_of_misleading_conditions(settings.parent_directory);
  // The results come last, so that on a terminal they are not scattered among the trials.
  std::vector<workload_result> results;
  for (const workload& each : workloads) {
    try {
      results.push_back({each.name, run_workload(each, settings)});
    } catch (const std::exception& failure) {
      fmt::print(stderr, "tablecast-bench: {}: {}\n", each.name, failure.what());
    }
  }
  if (!json) print_table_header();
  for (const workload_result& each : results) (json ? print_json : print_table_rows)(each);
  if (!chart.empty()) draw_chart(results, chart);
  return results.size() == workloads.size() ? 0 : 1;
}

}  // namespace
}  // namespace tablecast::bench

int main(int argc, char** argv) {
  if (const auto status = tablecast::examples::serve_if_asked(argc, argv)) return *status;
  try {
    return tablecast::bench::run(argc, argv);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "tablecast-bench: {}\n", failure.what());
    return 1;
  }
}
