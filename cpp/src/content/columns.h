// From the columns of a table of users or items to numbers.
#pragma once

#include <vector>

#include "rankfold/content.h"
#include "support/team.h"

namespace rankfold {

/// A level without its weights.
FeatureLevel learn_columns(const Features& features, const Team& team);

/// How many features a column has.
Index width_of(const FeatureLevel::Column& column);

/// A matrix for each column of the level, with a row for each of the ids. It refuses a column that
/// the level lacks, or has as another kind.
std::vector<SparseMatrix> coded_columns(const FeatureLevel& level, const Features& features,
                                        const IdMap& ids, const Team& team);

/// Those that are in any column.
IdMap ids_of(const Features& features, const Team& team);

}  // namespace rankfold
