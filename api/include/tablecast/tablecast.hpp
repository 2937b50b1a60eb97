#pragma once

// The whole API. Start reading at <tablecast/store.hpp> and <tablecast/table.hpp>.

#include <tablecast/keys.hpp>
#include <tablecast/limits.hpp>
#include <tablecast/store.hpp>
#include <tablecast/table.hpp>
