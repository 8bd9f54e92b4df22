#pragma once

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// For a call that has its threads already.
Scores evaluate(const Model& model, const Ratings& test, const Team& team);

inline float bias_or_zero(const Parameters& side, Index index) {
  return index == kUnknown ? 0 : side.biases[index];
}

}  // namespace rankfold
