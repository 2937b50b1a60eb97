// Succeeds if RocksDB has LZ4, with which every store's table files are compressed.

#include <rocksdb/convenience.h>

#include <cstdio>

int main() {
  for (const rocksdb::CompressionType each : rocksdb::GetSupportedCompressions()) {
    if (each == rocksdb::kLZ4Compression) return 0;
  }
  std::puts("LZ4 is not among its compressions.");
  return 1;
}
