#include <tablecast/cluster.hpp>
#include <tablecast/gateway.hpp>

#include <iostream>

int main() {
  using namespace tablecast;
  std::cout << gateway::start(store::open("data").value(), {"127.0.0.1:0"})->connection_string()
            << '\n'
            << open_node("node", {.name = "", .etcd = {}}).error() << '\n';
}
