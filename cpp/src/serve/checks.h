// Whether a model can answer what it is asked.
#pragma once

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// `kind` is "user" or "item". With Unknown::kError these throw UnknownIdError, naming one.
Index position_of(Id id, const IdMap& known, const char* kind, Unknown unknown);
Array<Index> positions_of(const IdColumn& ids, const IdMap& known, const char* kind,
                          Unknown unknown, const Team& team);

/// Throws UnknownIdError if any of the ids is unknown.
void require_known(const IdMap& known, const IdMap& asked, const char* kind, const Team& team);
void require_known(const IdMap& known, const IdColumn& asked, const char* kind, const Team& team);

/// Refuses events in place of ratings, unless the model takes them.
void require_ratings(const Model& model, bool are_rated, const char* otherwise);

/// Model::ratings, without which this call is refused.
const Ratings& ratings_of(const Model& model, const char* call);

}  // namespace rankfold
