#pragma once

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// For a call that has its threads already.
Scores evaluate(const Model& model, const Ratings& test, const Team& team);

}  // namespace rankfold
