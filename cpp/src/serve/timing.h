// Model::time_effects, after the fit.
#pragma once

#include <span>

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

struct TimeGain {
  float score = 0;
  float variance = 0;  // As in Uncertainty.
};

/// The user and the item may be kUnknown, and the time NaN.
TimeGain time_gain(const Model& model, Index user, Index item, double time);

/// Fits the bins of these users, which rise, to what the rest of the model leaves of their ratings.
void refit_bins(Model& model, std::span<const Index> users, const Team& team);

}  // namespace rankfold
