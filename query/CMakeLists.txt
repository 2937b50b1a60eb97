tablecast_add_layer(query
  SOURCES
    continuation.cpp cursor_registry.cpp feed_reader.cpp index_choice.cpp index_page.cpp
    index_planner.cpp index_probe.cpp index_snapshot.cpp live_index.cpp load_meter.cpp loops.cpp
    ordered_query.cpp ordering.cpp page_builder.cpp planner.cpp queries.cpp range_map.cpp
    range_scan.cpp served_table.cpp sorted_matches.cpp stored_rows.cpp table_reader.cpp
    table_snapshot.cpp unapplied_log.cpp verify.cpp view_reader.cpp
  USES storage)
