#include "membership/node_notes.hpp"

#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

// The first two are as format 1 spelt them.
const std::string descriptor_notes = "card/";
constexpr std::string_view election_note = "reign";
constexpr std::string_view own_incarnation_note = "incarnation";
constexpr std::string_view incarnations_note = "peers";

struct stored_incarnation {
  incarnation own;
  bool is_confirmed = true;

  void serialize(auto& archive) { archive(own, is_confirmed); }
};

}  // namespace

void node_notes::load_map(cluster_map& map) const {
  std::vector<node_descriptor> descriptors;
  for (const std::string& each : records_.notes_under(descriptor_notes))
    descriptors.push_back(decode<node_descriptor>(each));
  map.learn(descriptors);
  if (const auto stored = records_.note(election_note)) map.learn(decode<election>(*stored));
}

void node_notes::save_map(const cluster_map& map) {
  for (const std::string& name : map.nodes()) {
    const auto descriptor = map.descriptor_of(name);
    if (saved_descriptors_[name] == descriptor) continue;
    records_.put_note(descriptor_notes + name, encode(*descriptor), /*sync=*/false);
    saved_descriptors_[name] = descriptor;
  }
  const election current = map.supervisor();
  if (current.term == saved_term_) return;
  records_.put_note(election_note, encode(current));
  saved_term_ = current.term;
}

std::map<std::string, incarnation> node_notes::load_incarnations() const {
  const auto stored = records_.note(incarnations_note);
  return stored ? decode<std::map<std::string, incarnation>>(*stored)
                : std::map<std::string, incarnation>();
}

void node_notes::save_incarnations(const std::map<std::string, incarnation>& others) {
  std::string encoded = encode(others);
  if (encoded == saved_incarnations_) return;
  records_.put_note(incarnations_note, encoded);
  saved_incarnations_ = std::move(encoded);
}

incarnation node_notes::begin_run() {
  const auto note = records_.note(own_incarnation_note);
  stored_incarnation stored = note ? decode<stored_incarnation>(*note) : stored_incarnation();
  if (!stored.is_confirmed) return stored.own;
  stored = {{stored.own.number + 1, random_number()}, /*is_confirmed=*/false};
  records_.put_note(own_incarnation_note, encode(stored));
  return stored.own;
}

incarnation node_notes::advance(incarnation confirmed) {
  ++confirmed.number;
  records_.put_note(own_incarnation_note, encode(stored_incarnation{confirmed}));
  return confirmed;
}

}  // namespace tablecast
