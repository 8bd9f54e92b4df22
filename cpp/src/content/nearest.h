// Each item's most similar ones, through the top-N search: no items x items matrix is formed.
#pragma once

#include "rankfold/ratings.h"
#include "support/team.h"

namespace rankfold {

/// Row k has the `count` candidates whose product with query k is greatest, if it is positive,
/// with those products scaled to a sum of 1. If the queries are the candidates, none gets itself.
SparseMatrix nearest(const SharedFactors& queries, const SharedFactors& candidates, int count,
                     const Team& team);

}  // namespace rankfold
