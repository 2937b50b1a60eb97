#include "page_builder.hpp"

#include "continuation.hpp"
#include "planner.hpp"

#include <algorithm>
#include <list>
#include <tuple>

namespace tablecast {
namespace {

/// A few milliseconds: enough to be worth a thread's waking, and to keep deadlines sharp.
constexpr std::size_t step_work_max = 8192;

/// What a range's snapshot and first seek cost, counted in entities.
constexpr std::size_t open_work = 16;

/// A range that is being read, and what it has found that is not on the page yet.
struct cursor {
  range_scan scan;
  std::size_t next_batch;  // Doubles with each step, in case the page comes mostly from here.
  std::deque<found_entity> found{};
  std::size_t found_bytes = 0;

  /// Its next entity is larger than its share of the page, so it is read only when its turn comes.
  bool is_parked = false;

  bool is_finished() const { return found.empty() && scan.seeks.empty(); }
};

/// One shard's ranges, one after another. The page is a merge of its lanes.
struct lane {
  shard_seeks unopened;
  std::list<cursor> open{};

  bool is_finished() const { return open.empty() && unopened.seeks.empty(); }
  bool has_entity() const { return !open.empty() && !open.front().found.empty(); }

  /// Its next entity's key if that is known, else the boundary of what it has yet to read.
  std::tuple<const std::string&, const std::string&, bool> head() const {
    if (has_entity()) {
      const entity& next = open.front().found.front().found;
      return {next.partition_key, next.row_key, true};
    }
    const entity_key& bound = (open.empty() ? unopened.seeks : open.front().scan.seeks).boundary();
    return {bound.partition_key, bound.row_key, false};
  }

  entity_key boundary() const {
    const auto [partition_key, row_key, is_entity] = head();
    entity_key key{partition_key, row_key};
    return is_entity ? unopened.seeks.boundary_before(std::move(key)) : key;
  }
};

struct comes_later {
  bool descending;

  bool operator()(const lane* a, const lane* b) const {
    return descending ? a->head() < b->head() : a->head() > b->head();
  }
};

class page_builder {
 public:
  page_builder(const table_reader& table, const query_request& request)
      : table_(table),
        options_(request.options),
        spec_{residual_filter(request.where), request.options.select},
        work_max_(table.store().settings.page_work),
        position_(
            query_position::resume(options_.continuation, table.table(), options_.descending)) {
    result<void>(request.where.root().refusal).value();  // It would match nothing.
    std::ranges::sort(spec_.select);
    const bool resumes = !options_.continuation.empty();
    const direction order = options_.descending ? direction::descending : direction::ascending;
    if (resumes && table.snapshot() != nullptr)
      table.snapshot()->release_passed(table.table(), position_.boundary.partition_key, order);
    for (shard_seeks& planned : table.plan(request.where, order)) {
      if (resumes) planned.seeks.advance_to(position_.boundary);
      lanes_.push_back({std::move(planned)});
    }
    for (lane& each : lanes_) heap_.push_back(&each);
    rebuild_heap();
  }

  std::optional<page<entity>> build(const auto& gives_up) && {
    while (!heap_.empty() && wanted() > 0 && bytes_ < limits::page_bytes_max) {
      if (heap_.front()->has_entity()) {
        take_first();
      } else if (work_ < work_max_ || steps_ < 2) {  // Two steps are sure to make progress.
        if (gives_up(work_)) return std::nullopt;
        step();
      } else {
        break;
      }
    }
    if (!heap_.empty() && position_.wanted(options_) > 0) {
      position_.boundary = heap_.front()->boundary();
      page_.continuation = position_.to_token();
    }
    return std::move(page_);
  }

 private:
  std::size_t wanted() const {
    return std::min(options_.page_size - page_.entities.size(), position_.wanted(options_));
  }

  void rebuild_heap() {
    std::erase_if(heap_, [](const lane* each) { return each->is_finished(); });
    std::ranges::make_heap(heap_, comes_later{options_.descending});
  }

  void take_first() {
    std::ranges::pop_heap(heap_, comes_later{options_.descending});
    lane& first = *heap_.back();
    cursor& source = first.open.front();
    bytes_ += source.found.front().stored_bytes;
    source.found_bytes -= source.found.front().stored_bytes;
    if (page_.entities.empty()) page_.entities.reserve(source.found.size());
    page_.entities.push_back(std::move(source.found.front().found));
    ++position_.returned;
    source.found.pop_front();
    if (source.is_finished()) first.open.pop_front();
    if (first.is_finished()) {
      heap_.pop_back();
    } else {
      std::ranges::push_heap(heap_, comes_later{options_.descending});
    }
  }

  cursor& open_next(lane& from) {
    work_ += open_work;
    return from.open.emplace_back(
        cursor{table_.open_next(from.unopened), 1 + (wanted() / heap_.size())});
  }

  /// Reading a later range early is wasted unless the page gets that far. It is likely to if it has
  /// already crossed a range, or if matches are too rare to fill it.
  bool should_read_ahead() const {
    return has_finished_range_ ||
           (steps_ > 0 && page_.entities.size() * work_max_ < options_.page_size * work_);
  }

  /// The first is the one that the page is waiting for.
  std::vector<cursor*> choose_cursors() {
    std::vector<cursor*> chosen;
    for (lane* each : heap_) {
      if (each->has_entity()) continue;
      if (!chosen.empty() && !each->open.empty() && each->open.front().is_parked) continue;
      chosen.push_back(each->open.empty() ? &open_next(*each) : &each->open.front());
    }
    const std::size_t threads = table_.store().settings.threads;
    if (lanes_.size() > 1 || !should_read_ahead()) return chosen;
    lane& only = lanes_.front();
    // A step ends with its slowest thread, so a long search gives each several ranges to even that
    // out.
    const std::size_t open_max = threads * std::clamp<std::size_t>(work_ / step_work_max, 1, 4);
    while (only.open.size() < open_max && !only.unopened.seeks.empty()) open_next(only);
    // The ranges that are open go on for as long as the page could take what they have found.
    std::size_t entities = 0;
    std::size_t bytes = bytes_;
    for (cursor& ahead : only.open) {
      entities += ahead.found.size();
      bytes += ahead.found_bytes;
      if (entities >= wanted() || bytes >= limits::page_bytes_max) break;
      if (!ahead.scan.seeks.empty() && !ahead.is_parked && &ahead != chosen.front())
        chosen.push_back(&ahead);
    }
    return chosen;
  }

  void step() {
    table_.check_may_go_on();
    const std::vector<cursor*> chosen = choose_cursors();
    const std::size_t work_left = work_max_ - std::min(work_max_, work_);
    scan_quota shared;
    shared.work = std::clamp<std::size_t>(work_left / chosen.size(), 1, step_work_max);
    shared.bytes = limits::page_bytes_max / std::max(heap_.size(), chosen.size());

    std::atomic<std::size_t> work_done = 0;
    data_source& store = table_.store();
    store.helpers.for_each_index(chosen.size(), store.settings.threads, [&](std::size_t index) {
      cursor& each = *chosen[index];
      scan_quota quota = shared;
      quota.entities = std::min(each.next_batch, wanted());
      quota.must_advance = index == 0;
      each.next_batch = 2 * quota.entities;
      const scan_progress progress = each.scan.step(spec_, quota, each.found);
      each.found_bytes += progress.bytes;
      each.is_parked = progress.is_out_of_bytes;
      work_done += progress.work;
    });
    work_ += work_done;
    ++steps_;
    has_finished_range_ |= chosen.front()->scan.seeks.empty();
    for (lane* each : heap_) each->open.remove_if(std::mem_fn(&cursor::is_finished));
    rebuild_heap();
  }

  const table_reader& table_;
  const query_options& options_;
  scan_spec spec_;
  const std::size_t work_max_;

  query_position position_;
  std::deque<lane> lanes_;
  std::vector<lane*> heap_;  // The unfinished lanes, with the next in key order on top.

  page<entity> page_;
  std::size_t bytes_ = 0;
  std::size_t work_ = 0;
  std::size_t steps_ = 0;
  bool has_finished_range_ = false;
};

}  // namespace

page<entity> build_page(const table_reader& table, const query_request& request) {
  return page_builder(table, request).build([](std::size_t /*work*/) { return false; }).value();
}

std::optional<page<entity>> build_page_unless(const table_reader& table,
                                              const query_request& request,
                                              const std::function<bool(std::size_t)>& gives_up) {
  return page_builder(table, request).build(gives_up);
}

}  // namespace tablecast
