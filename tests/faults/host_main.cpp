// test-host DIRECTORY SEED PORT HTTP_PORT ETCD CERTIFICATES
// Reads an order and a number from each line, and answers with an error's code and message.

#include "faults/host.hpp"

#include <iostream>

int main(int argc, char** argv) {
  using namespace tablecast::testing;
  const std::vector<std::string> words(argv, argv + argc);
  const auto port_in = [&](int word) {
    return static_cast<std::uint16_t>(std::stoi(words.at(word)));
  };
  const auto served = host_here(
      {words.at(1), std::stoull(words.at(2)), port_in(3), port_in(4), words.at(5), words.at(6)});
  int given = 0;
  for (std::int64_t number = 0; std::cin >> given >> number;) {
    const tablecast::error outcome = served->obey(static_cast<order>(given), number);
    std::cout << static_cast<int>(outcome.code()) << ' ' << outcome.message() << std::endl;
  }
}
