// Model::time_effects, after the fit.
#pragma once

#include <span>
#include <vector>

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

struct TimeGain {
  float score = 0;
  float variance = 0;  // As in Uncertainty.
};

/// For each pair. Its time may be NaN, and `times` null, if not known.
std::vector<TimeGain> time_gains(const Model& model, std::span<const Index> users,
                                 std::span<const Index> items, const double* times);

/// Fits the bins of these users, which rise, to what the rest of the model leaves of their ratings.
void refit_bins(Model& model, std::span<const Index> users, const Team& team);

}  // namespace rankfold
