#pragma once

// What the code in the manual takes for granted.

#include <tablecast/caf.hpp>
#include <tablecast/cluster.hpp>
#include <tablecast/gateway.hpp>
#include <tablecast/tablecast.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/remote_actor.hpp>

#include <deque>
#include <iostream>
#include <set>

using namespace tablecast;
using namespace std::chrono_literals;

extern store db;
extern table accounts, carts, customers, films, orders, sessions;
extern entity account;
extern std::string request_id;
extern caf::event_based_actor* self;
