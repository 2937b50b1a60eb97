#include "etcd.hpp"

#include "pool/key_layout.hpp"

namespace tablecast::cluster {

etcd::operation etcd::get_under(const std::string& prefix) {
  return {operation::kind::get, prefix, prefix_end(prefix)};
}

etcd::operation etcd::erase_under(const std::string& prefix) {
  return {operation::kind::erase, prefix, prefix_end(prefix)};
}

}  // namespace tablecast::cluster
