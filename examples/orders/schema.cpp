#include "schema.hpp"

#include "model.hpp"

namespace orders {
namespace {

using tablecast::prop;

/// The first release gave each product one `category`, and indexed that. The table stays in use
/// throughout. The index changes last, so a migration that is cut short runs again at the next
/// start, and its filter then skips the products that are done.
void migrate_categories_to_tags(const tablecast::table& products,
                                const tablecast::index_options& by_tag) {
  const auto move_category = [](tablecast::entity& stored) {
    product changed = tablecast::from_entity<product>(stored).value();
    changed.tags.push_back(stored["category"].as<std::string>());
    stored["tags"] = tablecast::entity(changed)["tags"];
    stored["category"] = nullptr;
  };
  products.rewrite(prop("category").exists(), move_category, {.rate = 1000}).value();
  products.replace_index(catalogue_index, by_tag).value();
}

void declare_products(const tablecast::table& products) {
  const tablecast::index_options by_tag{.on = {"tags[]", prop(&product::price).name()}};
  const auto declared = products.ensure_index(catalogue_index, by_tag);
  if (declared.error() == tablecast::errc::already_exists) {
    migrate_categories_to_tags(products, by_tag);
  } else {
    declared.value();
  }
}

void declare_customers(const tablecast::table& customers) {
  const std::string city = prop(&order::ship_to, &address::city).name();
  const std::string total = prop(&order::total).name();
  const tablecast::filter is_sale =
      tablecast::of_kind<order>() &&
      prop(&order::status).in({order_status::placed, order_status::shipped});

  customers.ensure_index(city_index, {.on = {city}}).value();
  customers
      .ensure_view(
          sales_view,
          {.group_by = {city}, .sum = {total}, .where = is_sale, .min = {total}, .max = {total}})
      .value();

  // Only carts have this property, so nothing else expires.
  customers.set_expiry({.property = prop(&cart::expires_at).name()}).value();

  customers.enable_feed().value();
  customers.ensure_consumer(loyalty_consumer).value();
}

}  // namespace

tables open_tables(const tablecast::store& db) {
  tables opened{db, db.ensure_table("products").value(), db.ensure_table("customers").value(),
                db.ensure_table("loyalty").value()};
  declare_products(opened.products);
  declare_customers(opened.customers);
  return opened;
}

}  // namespace orders
