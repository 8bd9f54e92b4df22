#pragma once

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// For a call that has its threads already.
Scores evaluate(const Model& model, const Ratings& test, const Team& team);

/// What a pair's biases are added to.
inline float base_of(const Model& model, Index user, Index item) {
  const int known = (user != kUnknown) + (item != kUnknown);
  return known == 2 || (known == 1 && model.fold_in.biases) ? model.offset : model.mean;
}

inline float bias_or_zero(const Parameters& side, Index index) {
  return index == kUnknown ? 0 : side.biases[index];
}

}  // namespace rankfold
