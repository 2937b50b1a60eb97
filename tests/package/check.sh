#!/usr/bin/env bash
# check.sh BUILD_DIR
# Uses tablecast from outside its checkout, in each way that docs/install.md describes.
set -euo pipefail

build=$(realpath "$1")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$root"/examples/{orders,quickstart} "$root/tests/package/components" .

step() { echo "== $*"; }

fail() {
  echo "check.sh: $*" >&2
  exit 1
}

# expect TEXT COMMAND...
expect() {
  local output
  # CMake wraps its messages, so every run of white space counts as one space.
  output=$("${@:2}" 2>&1 | tr -s '[:space:]' ' ') || true
  [[ $output == *"$1"* ]] || fail "${*:2} should have said \"$1\", but said: $output"
}

# build_project PROJECT FOLDER CMAKE_FLAGS...
build_project() {
  cmake -S "$1" -B "$2" -G Ninja --log-level=WARNING "${@:3}"
  cmake --build "$2" --parallel "${JOBS:-$(nproc)}"
}

step "cmake --install, and find_package with each compiler"
cmake --install "$build" --prefix first >/dev/null
mv first prefix # Nothing may depend on where it was installed.
expect "tablecast 0." prefix/bin/tablecast --version
for compiler in g++ clang++-19; do
  build_project quickstart "with-$compiler" "-DCMAKE_CXX_COMPILER=$compiler" "-DCMAKE_PREFIX_PATH=$PWD/prefix"
  expect Heat "with-$compiler/quickstart"
done

step "the order service"
build_project orders with-orders "-DCMAKE_PREFIX_PATH=$PWD/prefix" -DCMAKE_UNITY_BUILD=ON
ctest --test-dir with-orders --output-on-failure --no-tests=error

step "the components"
build_project components with-components "-DCMAKE_PREFIX_PATH=$PWD/prefix"
expect TableEndpoint with-components/components
expect table_not_found with-components/caf-application

step "a missing dependency"
expect librocksdb-dev cmake -S quickstart -B lacking "-DCMAKE_PREFIX_PATH=$PWD/prefix" \
  -DCMAKE_DISABLE_FIND_PACKAGE_RocksDB=ON

step "a RocksDB that has only its static library"
# This is the system's, with its shared library under a name that nobody looks for.
system_package=$(sed -n 's/^RocksDB_DIR:PATH=//p' "$build/CMakeCache.txt")
package=$PWD/rocksdb${system_package#/usr}
mkdir -p "$package" rocksdb/include
cp -r "$system_package/." "$package"
ln -s /usr/include/rocksdb rocksdb/include
ln -s "$system_package"/../../librocksdb.* "$package/../.."
sed -i s/RocksDB::rocksdb-shared/RocksDB::hidden/g "$package"/RocksDBTargets*.cmake
build_project quickstart with-static "-DCMAKE_PREFIX_PATH=$PWD/prefix" "-DRocksDB_DIR=$package"
expect Heat with-static/quickstart
if ldd with-static/quickstart | grep librocksdb; then fail "the shared RocksDB was linked"; fi

step "a RocksDB that lacks LZ4"
g++ -std=c++20 -x c++ -c -o no_compression.o - <<'END'
#include <rocksdb/convenience.h>
auto rocksdb::GetSupportedCompressions() -> decltype(GetSupportedCompressions()) {
  static const std::vector<CompressionType> none;
  return none;
}
END
rm "$package/../../librocksdb.a"
ar rcs "$package/../../librocksdb.a" no_compression.o
expect "built with LZ4" cmake -S "$root" -B uncompressed "-DRocksDB_DIR=$package"

step "a RocksDB that is too old"
sed -i 's/^set(PACKAGE_VERSION ".*")/set(PACKAGE_VERSION "6.11.4")/' "$package/RocksDBConfigVersion.cmake"
expect "RocksDB 7.8 or later, and found 6.11.4" cmake -S "$root" -B outdated "-DRocksDB_DIR=$package"

step "a RocksDB that lacks a dependency of its own"
echo 'find_dependency(Unheard)' >>"$package/RocksDBConfig.cmake"
expect "dependency Unheard could not be found" cmake -S "$root" -B incomplete "-DRocksDB_DIR=$package"

step "pkg-config"
read -ra flags <<<"$(PKG_CONFIG_PATH=$(dirname "$(find prefix -name tablecast.pc)") pkg-config --cflags --libs tablecast)"
g++ -std=c++20 quickstart/main.cpp "${flags[@]}" -o with-pkg-config
expect Heat ./with-pkg-config

step "the Debian packages"
cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
expect librocksdb dpkg-deb --field packages/tablecast_*.deb Depends
expect /etc/tablecast/tablecast.toml dpkg-deb --info packages/tablecast_*.deb conffiles
for package in packages/*.deb; do dpkg-deb --extract "$package" unpacked; done
[[ -f unpacked/lib/systemd/system/tablecast.service ]] || fail "the package lacks its systemd unit"
unpacked/usr/bin/tablecast --store served --config unpacked/etc/tablecast/tablecast.toml table create films
build_project quickstart with-debian "-DCMAKE_PREFIX_PATH=$PWD/unpacked/usr"
expect Heat with-debian/quickstart

step "FetchContent with clang, and with none but the library's own dependencies"
mkdir origin
tar -C "$root" --exclude='./build*' --exclude=.git --exclude=node_modules -c . | tar -C origin -x
git -C origin init --quiet --initial-branch=main
git -C origin add --all
git -C origin -c user.name=check -c user.email= commit --quiet --message=copy
build_project quickstart fetched -DCMAKE_CXX_COMPILER=clang++-19 "-DTABLECAST_GIT_URL=file://$PWD/origin" \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --no-warn-unused-cli \
  -DCMAKE_DISABLE_FIND_PACKAGE_{CLI11,CURL,pugixml,prometheus-cpp,SQLite3}=ON
expect Heat fetched/quickstart
commands=fetched/compile_commands.json
if jq -r '.[].file' "$commands" | grep -E 'tablecast-(src|build)/(cluster|bench|cli|examples|gateway|tests)/'; then
  fail "more than the library was built"
fi
if jq -r '.[] | select(.file | endswith("quickstart/main.cpp")).command' "$commands" | grep -E ' -[WfO]'; then
  fail "flags have leaked into the user's target"
fi
echo "Every way of using tablecast works."
