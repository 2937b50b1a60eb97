#include "fuzz/target.hpp"
#include "support/scratch_directory.hpp"

namespace tablecast::fuzz {

const entity& sample_entity() {
  static const entity sample("p", "r",
                             {{"n", 1},
                              {"text", "é'\""},
                              {"cast", R"(["a",2,true])"},
                              {"large", std::int64_t{1} << 40},
                              {"real", 0.5},
                              {"flag", true},
                              {"bytes", binary(3)},
                              {"time", datetime()},
                              {"id", guid()}});
  return sample;
}

const store& sample_store() {
  static const examples::scratch_directory directory;
  static const store filled = [] {
    store db =
        store::open(directory.path(),
                    {.durability = durability::buffered, .memory_budget = 16 << 20, .log = {}})
            .value();
    const table rows = db.create_table("rows", {.split_points = {"q"}}).value();
    rows.enable_feed(std::chrono::seconds(10)).value();
    rows.create_index("by-n", {{"n"}}).value();
    rows.create_view("totals", {{"n"}, {"real"}}).value();
    for (const int n : {1, 2, 3, 4}) {
      entity row(n < 3 ? "p" : "q", std::to_string(n), sample_entity().properties);
      row["n"] = n;
      rows.insert(row).value();
    }
    return db;
  }();
  return filled;
}

}  // namespace tablecast::fuzz
