#include <tablecast/store.hpp>

#include "admin/tables.hpp"
#include "client/engine.hpp"

namespace tablecast {
namespace {

// A worker must never hold a handle: dropping the last one would make it close the store, and wait
// for itself. So workers return a table's name, and the caller's thread makes the handle.
template <class Named>
auto to_table(Named named, const std::shared_ptr<detail::engine>& engine) {
  return detail::transform<table>(std::move(named), [engine](std::string name) -> result<table> {
    return table(engine, std::move(name));
  });
}

}  // namespace

result<store> store::open(const std::filesystem::path& directory, const options& settings) {
  return detail::capture<store>([&] {
    settings.validate().value();
    try {
      return store(std::make_shared<detail::engine>(directory, settings));
    } catch (const std::system_error& failure) {
      throw exception(errc::io_error, failure.what());
    }
  });
}

void store::close() const { engine()->close(); }

template <template <class> class Reply>
Reply<table> basic_store<Reply>::create_table(std::string_view name, const table_options& layout,
                                              deadline due) const {
  auto creating =
      engine_->administer<std::string>(due, [name = std::string(name), layout](node& open) {
        if (tablecast::ensure_table(open, name, layout)) return name;
        throw exception(errc::table_exists, "table " + excerpt(name) + " already exists");
      });
  return to_table(engine_->deliver<Reply>(std::move(creating)), engine_);
}

template <template <class> class Reply>
Reply<table> basic_store<Reply>::ensure_table(std::string_view name, const table_options& layout,
                                              deadline due) const {
  // So that it does not wait behind a move.
  const auto exists = [&](const node& open) { return open.map.table(name)->name; };
  if (auto found = engine_->inspect<std::string>(exists)) {
    return to_table(engine_->deliver<Reply>(std::move(found)), engine_);
  }
  auto ensuring =
      engine_->administer<std::string>(due, [name = std::string(name), layout](node& open) {
        tablecast::ensure_table(open, name, layout);
        return open.map.table(name)->name;
      });
  return to_table(engine_->deliver<Reply>(std::move(ensuring)), engine_);
}

template <template <class> class Reply>
Reply<table> basic_store<Reply>::open_table(std::string_view name, deadline /*due*/) const {
  auto found =
      engine_->inspect<std::string>([&](const node& open) { return open.map.table(name)->name; });
  return to_table(engine_->deliver<Reply>(std::move(found)), engine_);
}

template <template <class> class Reply>
Reply<std::vector<std::string>> basic_store<Reply>::list_tables(deadline /*due*/) const {
  return engine_->deliver<Reply>(engine_->inspect<std::vector<std::string>>([](const node& open) {
    std::vector<std::string> names;
    for (const auto& each : open.map.tables()) {
      if (!each->owner) names.push_back(each->name);
    }
    return names;
  }));
}

template <template <class> class Reply>
Reply<void> basic_store<Reply>::drop_table(std::string_view name, deadline due) const {
  return engine_->deliver<Reply>(
      engine_->administer<void>(due, [name = std::string(name)](node& open) {
        tablecast::drop_table(open, open.map.table(name)->id);
      }));
}

template class basic_store<result>;
template class basic_store<pending>;

}  // namespace tablecast
