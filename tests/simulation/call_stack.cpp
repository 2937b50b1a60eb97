#include "simulation/call_stack.hpp"

#include "support/child_process.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <boost/algorithm/string/erase.hpp>

#include <array>
#include <span>

namespace tablecast::simulation {

// Coroutines and local functions are not among the symbols that `dladdr` knows.
std::string function_at(const void* code) {
  Dl_info own{};
  Dl_info found{};
  ::dladdr(reinterpret_cast<const void*>(&function_at), &own);
  if (::dladdr(code, &found) == 0 || found.dli_fbase != own.dli_fbase) return "";

  static const examples::child_process symbols({"addr2line", "-Cfpe", own.dli_fname});
  symbols.write_line(fmt::format(
      "{:x}", static_cast<const char*>(code) - static_cast<const char*>(own.dli_fbase) - 1));
  std::string name = symbols.read_line();
  if (!name.starts_with("tablecast::")) return "";
  boost::erase_all(name, "tablecast::");
  boost::erase_all(name, "(anonymous namespace)::");
  return name.substr(0, name.find_first_of("(<[ "));
}

std::string describe_call_stack() {
  std::array<void*, 64> frames{};
  std::string line;
  for (const void* frame : std::span(frames).first(::backtrace(frames.data(), frames.size()))) {
    const std::string name = function_at(frame);
    const bool is_plumbing = name.empty() || name.starts_with("simulation::") ||
                             name.starts_with("detail::condition") ||
                             name.starts_with("detail::readiness") || name == "future";
    if (!is_plumbing) line += (line.empty() ? "" : " < ") + name;
  }
  return line;
}

}  // namespace tablecast::simulation
