#include "backup/backup_verifier.hpp"

#include "rocks/file_handle.hpp"
#include "rocks/rocksdb_status.hpp"

#include <rocksdb/file_checksum.h>
#include <rocksdb/sst_file_reader.h>

#include <fstream>

namespace tablecast {

error backup_verifier::verify(const std::filesystem::path& backups, const std::string& name) {
  if (!metadata_.contains(backups)) metadata_[backups] = read_backup_metadata(backups);
  const auto listed = detail::capture<backup_metadata>(
      [&] { return find_backup_metadata(metadata_[backups], name, backups); });
  if (!listed) return listed.error();
  for (const auto& [file, expected] : listed->checksums) {
    const result<std::uint32_t>& found = checksum(backups / file);
    if (!found) return found.error();
    if (*found != expected) {
      return {errc::corruption, fmt::format("{} does not have the checksum that {} gives it",
                                            (backups / file).string(), listed->file.string())};
    }
  }
  return {};
}

const result<std::uint32_t>& backup_verifier::checksum(const std::filesystem::path& file) {
  if (const auto known = checksums_.find(file); known != checksums_.end()) return known->second;
  auto found = detail::capture<std::uint32_t>([&] { return compute_checksum(file); });
  check_not_cancelled();  // That must not pass for damage.
  return checksums_.emplace(file, std::move(found)).first->second;
}

std::uint32_t backup_verifier::compute_checksum(const std::filesystem::path& file) const {
  const auto generator =
      rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  read(file, [&](std::string_view piece) { generator->Update(piece.data(), piece.size()); });
  generator->Finalize();
  // A table that was damaged before it was copied has the checksum that the engine listed.
  if (file.extension() == ".sst") verify_table_file(file);
  std::uint32_t crc = 0;
  for (const char byte : generator->GetChecksum())
    crc = (crc << 8) | static_cast<unsigned char>(byte);
  return crc;
}

void backup_verifier::read(const std::filesystem::path& file,
                           const std::function<void(std::string_view)>& take) const {
  std::ifstream in(file, std::ios::binary);
  if (!in && errno == ENOENT) throw exception(errc::corruption, file.string() + " is missing");
  std::string piece(std::size_t{256} << 10, '\0');
  while (in.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    check_not_cancelled();
    take({piece.data(), static_cast<std::size_t>(in.gcount())});
  }
  if (in.bad() || !in.eof()) throw_io_error("read", file);
}

void backup_verifier::check_not_cancelled() const {
  if (is_cancelled()) throw exception(errc::closed, "the store is closing");
}

std::string verify_table_file(const std::filesystem::path& file) {
  rocksdb::SstFileReader table{rocksdb::Options()};
  rocksdb::Status status = table.Open(file);
  if (status.ok()) status = table.VerifyChecksum();
  if (status.ok()) return table.GetTableProperties()->db_session_id;
  if (status.IsIOError()) check(status, "read", file);
  throw exception(errc::corruption,
                  fmt::format("{} is damaged ({})", file.string(), status.ToString()));
}

}  // namespace tablecast
