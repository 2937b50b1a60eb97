// Damage is judged on copies, since the store that the workloads use could not be mended.

#include "faults/fault.hpp"

#include <algorithm>
#include <fstream>

namespace tablecast::testing {
namespace {

namespace fs = std::filesystem;

constexpr int flips_each_cycle = 6;

/// A copy of a store that is not open.
struct store_copy {
  explicit store_copy(const fs::path& original) {
    fs::copy(original, scratch.path(), fs::copy_options::recursive);
  }

  /// Logs, manifests or table files.
  std::vector<fs::path> files_with(std::string_view in_name) const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(scratch.path())) {
      const bool matches = entry.path().filename().string().find(in_name) != std::string::npos;
      if (matches && entry.file_size() > 0) found.push_back(entry);
    }
    std::ranges::sort(found);
    return found;
  }

  /// The shared table twice: by key, and through its index.
  std::vector<entity> read() const {
    const table rows = opened->opened().open_table(shared_table).value();
    std::vector<entity> found;
    for (const char* index : {"", "by-n"}) {
      for (entity each : rows.query({}, {.index = index})) found.push_back(std::move(each));
    }
    return found;
  }

  const examples::scratch_directory scratch;
  const std::unique_ptr<host_in_this_process> opened = host_here({scratch.path()});
};

std::string flip_a_byte(const scene& at, const fs::path& path) {
  // The end of a log is where damage is hardest to tell from a write that was cut short.
  // A segment has zeros after that, and up to a block of padding before them.
  std::fstream file(path);
  const std::size_t size = file_size(path);
  const std::size_t used =
      std::string(std::istreambuf_iterator<char>(file), {}).find_last_not_of('\0') + 1;
  const std::size_t end_bytes = path.extension() == ".log" ? 4096 : 300;
  const bool is_near_end = used > 0 && at.draw(2) == 0;
  const std::size_t place =
      is_near_end ? used - 1 - at.draw(std::min(used, end_bytes)) : at.draw(size);
  const int byte = file.seekg(static_cast<std::streamoff>(place)).get();
  file.seekp(static_cast<std::streamoff>(place)).put(static_cast<char>(byte ^ (1 << at.draw(8))));
  return fmt::format("byte {} of {} in {}", place, size, path.filename().string());
}

void judge(const store_copy& damaged, const std::string& damage, const std::vector<entity>& truth) {
  if (const error refusal = damaged.opened->obey(order::open)) {
    demand(refusal == errc::corruption, "flipping {} gave {}", damage, to_string(refusal));
    return;
  }
  const auto found = detail::capture<std::vector<entity>>([&] { return damaged.read(); });
  if (found) return demand(*found == truth, "flipping {} silently changed the data", damage);
  demand(!damaged.opened->opened().admin().check().value().faults.empty(),
         "flipping {} gave {}, which check does not name", damage, to_string(found.error()));
}

}  // namespace

void faults::flipped_bytes(const scene& at, interlude meanwhile) {
  std::ignore = at.victim.runs->obey(order::crash);
  const store_copy sound(at.victim.directory);
  result<void>(sound.opened->obey(order::open)).value();
  const std::vector<entity> truth = sound.read();
  for (int flip = 0; flip < flips_each_cycle; ++flip) {
    const store_copy damaged(at.victim.directory);
    const auto files = damaged.files_with(std::array{".log", "MANIFEST", ".sst"}[flip % 3]);
    if (!files.empty()) judge(damaged, flip_a_byte(at, files[at.draw(files.size())]), truth);
  }
  meanwhile();
  std::ignore = at.victim.runs->obey(order::mend);
  at.victim.start();
}

}  // namespace tablecast::testing
