#include "cluster/etcd.hpp"

#include "key_layout.hpp"

namespace tablecast::cluster {

etcd::operation etcd::get_under(const std::string& prefix) {
  return {operation::kind::get, prefix, prefix_end(prefix)};
}

}  // namespace tablecast::cluster
