#pragma once

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// For a call that has its threads already.
Scores evaluate(const Model& model, const Ratings& test, const Team& team);

/// Throws UnknownIdError, naming one of them, if any of the ids is unknown.
void require_known(const IdMap& known, const IdColumn& asked, const char* kind, const Team& team);

}  // namespace rankfold
