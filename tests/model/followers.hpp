#pragma once

#include "model/scenario.hpp"

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::testing {

/// A disturbance that declares, reshapes, rebuilds, replaces and drops indexes and views at random,
/// and holds them and the change feed against a scan of the table. The history around it checks
/// that scan, and its own queries go through whichever indexes there are. Nothing may write
/// meanwhile.
class follower_model {
 public:
  struct tally {
    std::size_t named_rows = 0;
    std::size_t planned_rows = 0;
    std::size_t range_rows = 0;    ///< Those planned rows for which a range of an index was read.
    std::size_t ordered_rows = 0;  ///< Where an index served `order_by`.
    std::size_t groups = 0;
    std::size_t extremes = 0;
    std::size_t replacements = 0;
    std::size_t changes = 0;
  };

  explicit follower_model(const scenario& setup) : setup_(setup) {}

  void step(const store& tables, random_engine& random);
  const tally& seen() const { return tally_; }

 private:
  struct follower {
    index_options definition;
    condition members;  ///< What `definition.where` means.
    bool is_view = false;
    std::vector<std::string> min{};
    std::vector<std::string> max{};
  };

  follower random_follower(random_engine& random) const;
  void redefine(const table& rows, const std::string& name, random_engine& random);
  void reshape(const admin& layout, const std::string& name, random_engine& random) const;

  condition condition_for(const follower& index, const entity& sample, random_engine& random) const;
  void check_index(const table& rows, const std::string& name, random_engine& random);
  void check_order(const table& rows, const follower& index, const condition& asked,
                   std::vector<entity> matches, random_engine& random);
  void check_view(const table& rows, const std::string& name, random_engine& random);
  void check_feed(const table& rows, random_engine& random);

  const scenario& setup_;
  std::map<std::string, follower> followers_;
  std::optional<std::string> feed_token_;
  std::map<entity_key, entity> replica_;
  tally tally_;
};

}  // namespace tablecast::testing
