#pragma once

// Every call of the API. The names are part of the protocol.

#include "loops.hpp"
#include "procedure.hpp"
#include "queries.hpp"

namespace tablecast::detail::procedures {

using enum scope;
using text = std::string_view;

inline constexpr writing<write_request::of> write{"write"};
inline constexpr writing<write_request::of_transaction> commit{"commit"};
inline constexpr writing<write_request::returning_entities, std::vector<std::optional<entity>>>
    commit_returning{"commit_returning"};
inline constexpr writing<write_request::of_patch, entity> update{"update"};
inline constexpr transacting store_commit{"store_commit"};

inline constexpr auto get = reading<handlers::get, entity>::of_one_row("get");
inline constexpr auto get_view =
    reading<&table_reader::get_view, entity_view>::of_one_row("get_view");
inline constexpr reading<&table_reader::get_many> get_many{"get_many", call_kind::short_read};
inline constexpr reading_tables store_get_many{"store_get_many"};
inline constexpr reading<answer_page> query{"query"};
inline constexpr reading<answer_count> count{"count"};
inline constexpr reading<explain_query> explain{"explain"};
inline constexpr reading<read_view> view{"view"};
inline constexpr reading<next_query_page> query_loop{"query_loop"};
inline constexpr reading<next_view_page> view_loop{"view_loop"};
inline constexpr reading<handlers::read_changes> read_changes{"read_changes"};
inline constexpr reading<handlers::wait_for_index> wait_for_index{"wait_for_index"};

inline constexpr reporting<handlers::renew_cursor> renew_cursor{"renew_cursor", table,
                                                                privilege::read};
inline constexpr reporting<handlers::close_cursor> close_cursor{"close_cursor", table,
                                                                privilege::read};
inline constexpr reporting<handlers::open_table> open_table{"open_table", table, privilege::read};
inline constexpr reporting<handlers::list_tables> list_tables{"list_tables", store,
                                                              privilege::read};
inline constexpr reporting<handlers::annotations> annotations{"annotations", table,
                                                              privilege::read};
inline constexpr reporting<handlers::list_indexes> list_indexes{
    "list_indexes", table, privilege::read, call_target::supervisor_if_up};
inline constexpr reporting<handlers::list_consumers> list_consumers{
    "list_consumers", table, privilege::read, call_target::supervisor_if_up};
inline constexpr reporting<handlers::status> status{"status", store, privilege::administer,
                                                    call_target::supervisor_if_up};
inline constexpr reporting<handlers::events> events{"events", store, privilege::administer,
                                                    call_target::supervisor_if_up};
inline constexpr reporting<handlers::ranges> ranges{"ranges", table, privilege::administer,
                                                    call_target::owner};
inline constexpr reporting<handlers::metrics> metrics{"metrics", store, privilege::administer};
inline constexpr reporting<handlers::get_map> get_map{"get_map", store, privilege::administer};
inline constexpr reporting<handlers::list_maps> list_maps{"list_maps", store,
                                                          privilege::administer};

inline constexpr checking<handlers::verify_index> verify_index{"verify_index", table};
inline constexpr checking<handlers::check> check{"check", store};

inline constexpr changing<tablecast::create_table, text, const table_options&> create_table{
    "create_table"};
inline constexpr changing<tablecast::drop_table, text> drop_table{"drop_table"};
inline constexpr changing<tablecast::annotate, text, text, text> annotate{"annotate"};
inline constexpr changing<tablecast::ensure_index, text, text, const index_options&, bool>
    ensure_index{"ensure_index"};
inline constexpr changing<tablecast::create_index, text, text, const index_options&, bool>
    create_index{"create_index"};
inline constexpr changing<tablecast::replace_index, text, text, const index_options&, bool>
    replace_index{"replace_index"};
inline constexpr changing<tablecast::drop_index, text, text> drop_index{"drop_index"};
inline constexpr changing<tablecast::rebuild_index, text, text> rebuild_index{"rebuild_index"};
inline constexpr changing<tablecast::set_feed, text, std::optional<std::chrono::milliseconds>>
    set_feed{"set_feed"};
inline constexpr changing<tablecast::set_feed, text, std::chrono::milliseconds> enable_feed{
    "enable_feed"};
inline constexpr changing<tablecast::set_feed, text> disable_feed{"disable_feed"};
inline constexpr changing<tablecast::ensure_consumer, text, text, const consumer_options&>
    ensure_consumer{"ensure_consumer"};
inline constexpr changing<tablecast::drop_consumer, text, text> drop_consumer{"drop_consumer"};
inline constexpr changing<tablecast::set_expiry, text, const expiry_rule&> set_expiry{"set_expiry"};

inline constexpr changing<split_range, text, const range_key&> split{"split", table,
                                                                     call_target::holder};
inline constexpr changing<merge_ranges, text, const range_key&> merge{"merge", table,
                                                                      call_target::holder};
inline constexpr changing<move_range, text, const range_key&, text> move{"move", table,
                                                                         call_target::holder};

inline constexpr changing<tablecast::add_pool, const pool_options&> add_pool{"add_pool", store};
inline constexpr changing<tablecast::rebalance> rebalance{"rebalance", store};
inline constexpr changing<tablecast::reserve_pool, text, bool> reserve_pool{"reserve_pool", store};
inline constexpr changing<tablecast::drain_pool, text, bool> drain_pool{"drain_pool", store};
inline constexpr changing<tablecast::remove_pool, text> remove_pool{"remove_pool", store};
inline constexpr changing<assign_keys, text, const std::vector<assignment>&> assign{"assign",
                                                                                    store};
inline constexpr changing<tablecast::assign_default, text, text> assign_default{"assign_default",
                                                                                store};
inline constexpr changing<tablecast::set_copies, std::uint32_t> set_copies{"set_copies", store};
inline constexpr changing<tablecast::drain_node, text, bool> drain_node{"drain_node", store};
inline constexpr changing<tablecast::remove_node, text, const removal_options&> remove_node{
    "remove_node", store};
inline constexpr changing<refound_cluster> refound{"refound", store, call_target::owner};
inline constexpr changing<back_up, text, const backup_options&> backup{"backup", store};

inline constexpr composed<handlers::ensure_table> ensure_table{"ensure_table"};
inline constexpr composed<handlers::ensure_view> ensure_view{"ensure_view"};
inline constexpr composed<handlers::create_view> create_view{"create_view"};
inline constexpr composed<handlers::replace_view> replace_view{"replace_view"};
inline constexpr composed<handlers::erase_all, privilege::write> erase_all{"erase_all"};
inline constexpr composed<handlers::rewrite, privilege::write> rewrite{"rewrite"};

/// Those that a server answers.
inline constexpr std::tuple all{
    write,          commit,       get,          get_view,         get_many,      query,
    count,          explain,      view,         query_loop,       view_loop,     read_changes,
    wait_for_index, renew_cursor, close_cursor, open_table,       list_tables,   annotations,
    list_indexes,   status,       events,       ranges,           metrics,       get_map,
    list_maps,      verify_index, check,        create_table,     drop_table,    annotate,
    ensure_index,   create_index, drop_index,   rebuild_index,    set_feed,      set_expiry,
    split,          merge,        move,         add_pool,         rebalance,     reserve_pool,
    drain_pool,     remove_pool,  assign,       assign_default,   backup,        set_copies,
    drain_node,     remove_node,  refound,      commit_returning, update,        list_consumers,
    replace_index,  enable_feed,  disable_feed, ensure_consumer,  drop_consumer, ensure_table,
    ensure_view,    create_view,  replace_view, erase_all,        rewrite,       store_commit,
    store_get_many};

}  // namespace tablecast::detail::procedures
