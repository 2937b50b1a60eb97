// fuzzer CORPUS [FLAGS] runs libFuzzer on the target that the directory CORPUS is named after.

#include "fuzz/target.hpp"

#include <algorithm>
#include <fstream>

namespace {

const tablecast::fuzz::target* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = *argc > 1 ? (*argv)[1] : "";
  for (const auto* each : tablecast::fuzz::targets) {
    if (each->name == corpus.filename()) chosen = each;
  }
  if (chosen == nullptr) throw std::invalid_argument("no target is called " + corpus.string());
  create_directories(corpus);
  int number = 0;
  for (const std::string& seed : chosen->seeds())
    std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen->accepts({bytes, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
