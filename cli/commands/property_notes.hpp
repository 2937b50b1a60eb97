#pragma once

// A table has no schema, so a misspelt property or a value of the wrong type is no error: it just
// matches nothing. These look for such mistakes, and report each as a note. Each search reads one
// page at most, and one that fails does not fail the command. Nothing is said of an empty table.

#include <tablecast/table.hpp>

#include <string>
#include <vector>

namespace tablecast::cli {

/// Whether the property can be compared with `example`.
filter has_same_kind(const std::string& name, const value& example);

/// Notes each property or path that no entity has. `COL[]` stands for `COL`.
void note_unknown_properties(const table& source, const std::vector<std::string>& names);

/// Also notes each that is never a number.
void note_unsummable_properties(const table& source, const std::vector<std::string>& names);

/// Notes each property of the filter that no entity has, or that none has in a comparable type.
/// Returns whether there was one of the second sort. Those that `may_be_new` need not exist yet.
bool note_futile_comparisons(const table& source, const filter& where,
                             const std::vector<std::string>& may_be_new = {});

}  // namespace tablecast::cli
