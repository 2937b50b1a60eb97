#pragma once

#include "catalog/catalog.hpp"
#include "protocol/node_context.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace tablecast {

/// What a node remembers of its cluster across restarts, in its catalog's notes. The calls block,
/// and must not overlap.
class node_notes {
 public:
  explicit node_notes(catalog& records) : records_(records) {}

  /// Teaches the map what was last saved.
  void load_map(cluster_map& map) const;

  /// Stores what has changed on it.
  void save_map(const cluster_map& map);

  /// The latest that each other node has shown.
  std::map<std::string, incarnation> load_incarnations() const;
  void save_incarnations(const std::map<std::string, incarnation>& others);

  /// The incarnation with which this run asks to be confirmed. Until one has been, every run asks
  /// with the same, so that an old copy cannot catch up by being started again and again.
  incarnation begin_run();

  /// Stores, and returns, the one after `confirmed`.
  incarnation advance(incarnation confirmed);

 private:
  catalog& records_;
  std::map<std::string, std::shared_ptr<const node_descriptor>> saved_descriptors_;
  std::uint64_t saved_term_ = 0;
  std::string saved_incarnations_;
};

}  // namespace tablecast
