// How ratings spread about their scores: Model::uncertainty and Model::ordinal.
#pragma once

#include <span>

#include "rankfold/model.h"

namespace rankfold {

/// In the ratings' own units, given a further variance. Either position may be kUnknown.
double deviation_of(const Model& model, Index user, Index item, float more_variance);

/// Turns these pairs' scores into expected ratings. The scores have room for whole runs.
void expect_ratings(const Model& model, std::span<const Index> users, std::span<const Index> items,
                    float* scores);

/// The z for which a standard normal draw lies within z of 0 with this chance.
double half_width(double chance);

/// A row's doubt, when only this share is left of what it has beyond the usual. The rest is mostly
/// about the other side, and stays.
float narrowed(const Uncertainty& all, float doubt, double share);

}  // namespace rankfold
