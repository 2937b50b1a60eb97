#include "support/server_process.hpp"

#include <tablecast/cluster.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <cstdio>

namespace tablecast::examples {
namespace {

constexpr std::string_view serve_flag = "--serve-parent";

void serve_until_input_ends() {
  fmt::print("listening\n");
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::getchar());
}

void serve(const std::filesystem::path& directory, const std::string& address,
           const std::string& etcd, std::uint32_t copies) {
  if (etcd.empty()) {
    const listener door = store::open(directory)->listen({.address = address}).value();
    return serve_until_input_ends();
  }
  node_options place{
      .name = directory.filename(), .etcd = {}, .address = address, .copies = copies};
  boost::split(place.etcd, etcd, boost::is_any_of(","));
  const store node = open_node(directory, place, {.balancing = {.enabled = false}}).value();
  serve_until_input_ends();
}

}  // namespace

server_process::server_process(const std::filesystem::path& directory, const std::string& etcd,
                               std::uint32_t copies)
    : child_({std::filesystem::read_symlink("/proc/self/exe"), std::string(serve_flag), directory,
              address(), etcd, std::to_string(copies)}) {
  if (child_.read_line().empty()) throw std::runtime_error("the server process did not start");
}

std::optional<int> serve_if_asked(int argc, char** argv) {
  if (argc != 6 || argv[1] != serve_flag) return std::nullopt;
  try {
    serve(argv[2], argv[3], argv[4], static_cast<std::uint32_t>(std::stoul(argv[5])));
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "server: {}\n", failure.what());
    return 1;
  }
}

}  // namespace tablecast::examples
