// How ratings spread about their scores: Model::uncertainty and Model::ordinal.
#pragma once

#include <optional>
#include <span>

#include "rankfold/model.h"

namespace rankfold {

/// In the ratings' own units, given a further variance. Either position may be kUnknown.
double deviation_of(const Model& model, Index user, Index item, float more_variance);

/// Turns these users' scores into expected ratings. The scores have room for whole runs.
void expect_ratings(const Model& model, std::span<const Index> users, float* scores);

/// The centre of a level is its score; other ratings and scores are joined up by straight lines.
float rating_at(const OrdinalScale& scale, float score);
SparseMatrix as_scores(const std::optional<OrdinalScale>& scale, SparseMatrix ratings);

/// The z for which a standard normal draw lies within z of 0 with this chance.
double half_width(double chance);

/// What becomes of a doubt when a row's number of ratings goes from `before` to `after`.
float narrowed(float doubt, double before, double after);

}  // namespace rankfold
