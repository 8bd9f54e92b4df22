// What fold-in tells about one person: a visitor's list, and the reasons for a user's score.
#pragma once

#include <vector>

#include "serve/ranker.h"
#include "solve/fold_in.h"

namespace rankfold {

std::vector<Listed> list_for_visitor(const Ranker& ranker, const FoldIn& fold_in,
                                     const Visitor& visitor, const Query& query, const Team& team);

/// The user and the item may be kUnknown.
Explanation explain(const Model& model, const FoldIn& fold_in, Index user, Index item,
                    const Team& team);

}  // namespace rankfold
