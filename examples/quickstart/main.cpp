#include <tablecast/tablecast.hpp>

#include <iostream>

int main() {
  auto db = tablecast::store::open("data").value();
  auto films = db.ensure_table("films").value();
  films.insert_or_replace({"Drama", "Heat", {{"year", 1995}}}).value();  // On disk when it returns.
  for (const auto& film : films.query(tablecast::prop("year") >= 1990)) std::cout << film << '\n';
}
