#pragma once

// Every call of the API. The names are part of the protocol.

#include "admin/backup.hpp"
#include "admin/by_hand.hpp"
#include "admin/check.hpp"
#include "admin/expiry_rules.hpp"
#include "admin/indexes.hpp"
#include "admin/reports.hpp"
#include "client/handlers.hpp"
#include "client/loops.hpp"
#include "client/procedure.hpp"
#include "client/queries.hpp"

namespace tablecast::detail::procedures {

using enum scope;

inline constexpr writing<write_request::of> write{"write"};
inline constexpr writing<write_request::of_transaction> commit{"commit"};

inline constexpr reading<&table_reader::get, entity> get{"get", call_kind::short_read};
inline constexpr reading<&table_reader::get_selected, entity> get_selected{"get_selected",
                                                                           call_kind::short_read};
inline constexpr reading<&table_reader::get_many> get_many{"get_many", call_kind::short_read};
inline constexpr reading<answer_page> query{"query"};
inline constexpr reading<answer_count> count{"count"};
inline constexpr reading<explain_query> explain{"explain", call_kind::short_read};
inline constexpr reading<read_view> view{"view"};
inline constexpr reading<next_query_page> query_loop{"query_loop"};
inline constexpr reading<next_view_page> view_loop{"view_loop"};
inline constexpr reading<read_feed> read_changes{"read_changes"};
inline constexpr reading<handlers::list_indexes> list_indexes{"list_indexes", call_kind::long_read,
                                                              venue::supervisor_if_up};
inline constexpr reading<handlers::wait_for_index> wait_for_index{"wait_for_index"};

inline constexpr reporting<tablecast::renew_cursor> renew_cursor{"renew_cursor", table,
                                                                 privilege::read};
inline constexpr reporting<tablecast::close_cursor> close_cursor{"close_cursor", table,
                                                                 privilege::read};
inline constexpr reporting<handlers::open_table> open_table{"open_table", table, privilege::read};
inline constexpr reporting<handlers::list_tables> list_tables{"list_tables", store,
                                                              privilege::read};
inline constexpr reporting<handlers::annotations> annotations{"annotations", table,
                                                              privilege::read};
inline constexpr reporting<handlers::status> status{"status", store, venue::supervisor_if_up};
inline constexpr reporting<handlers::metrics> metrics{"node_metrics", store};
inline constexpr reporting<handlers::metrics_v1> metrics_v1{"metrics", store};
inline constexpr reporting<handlers::events> events{"events", store, venue::supervisor_if_up};
inline constexpr reporting<report_ranges> ranges{"ranges", table, venue::owner};
inline constexpr reporting<report_lookup_map> get_map{"get_map", store};
inline constexpr reporting<handlers::list_maps> list_maps{"list_maps", store};

inline constexpr changing<handlers::create_table> create_table{"create_table"};
inline constexpr changing<handlers::drop_table> drop_table{"drop_table"};
inline constexpr changing<handlers::annotate> annotate{"annotate"};
inline constexpr changing<handlers::ensure_index> ensure_index{"ensure_index"};
inline constexpr changing<handlers::create_index> create_index{"create_index"};
inline constexpr changing<handlers::drop_index> drop_index{"drop_index"};
inline constexpr changing<handlers::rebuild_index> rebuild_index{"rebuild_index"};
inline constexpr checking<handlers::verify_index> verify_index{"verify_index"};
inline constexpr changing<tablecast::set_feed> set_feed{"set_feed"};
inline constexpr changing<tablecast::set_expiry> set_expiry{"set_expiry"};
inline constexpr changing<by_hand::split> split{"split", table, venue::holder};
inline constexpr changing<by_hand::merge> merge{"merge", table, venue::holder};
inline constexpr changing<by_hand::move> move{"move", table, venue::holder};
inline constexpr changing<by_hand::add_pool> add_pool{"add_pool", store};
inline constexpr changing<by_hand::rebalance> rebalance{"rebalance", store};
inline constexpr changing<by_hand::reserve_pool> reserve_pool{"reserve_pool", store};
inline constexpr changing<by_hand::drain_pool> drain_pool{"drain_pool", store};
inline constexpr changing<by_hand::remove_pool> remove_pool{"remove_pool", store};
inline constexpr changing<by_hand::assign> assign{"assign", store};
inline constexpr changing<by_hand::assign_default> assign_default{"assign_default", store};
inline constexpr changing<back_up> backup{"backup", store};
inline constexpr checking<check_store> check{"check", store};

/// Those that a server answers.
inline constexpr std::tuple all{
    write,          commit,       get,          get_many,       query,
    count,          explain,      view,         read_changes,   list_indexes,
    wait_for_index, open_table,   list_tables,  annotations,    status,
    events,         ranges,       get_map,      list_maps,      create_table,
    drop_table,     annotate,     ensure_index, create_index,   drop_index,
    rebuild_index,  verify_index, set_feed,     set_expiry,     split,
    merge,          move,         add_pool,     rebalance,      reserve_pool,
    drain_pool,     remove_pool,  assign,       assign_default, metrics,
    backup,         check,        get_selected, query_loop,     view_loop,
    renew_cursor,   close_cursor, metrics_v1};

}  // namespace tablecast::detail::procedures
