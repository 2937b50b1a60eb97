// The other process of the network tests.
//
//     test-peer serve DIRECTORY ADDRESS    prints its port, and serves until its input ends
//     test-peer watch ADDRESS              waits for changes to the table "rows"

#include <tablecast/tablecast.hpp>

#include <iostream>
#include <limits>

int main(int count, char** arguments) try {
  using namespace std::chrono_literals;
  if (count == 3) {
    const tablecast::store db = tablecast::store::connect(arguments[2], {.patience = 1s}).value();
    db.open_table("rows")->read_changes({.from_now = true, .wait = 1h}, 1h).value();
    return 0;
  }
  const tablecast::store db = tablecast::store::open(arguments[2]).value();
  const tablecast::listener served = db.listen({.address = arguments[3], .patience = 1s}).value();
  std::cout << served.port() << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
