// The features of the users or the items, in a fit.
//
// Those who have ratings get theirs through the trainer's priors. But there the features explain
// only what who-rated-what does not, which is too little for those who have no ratings. They get a
// regression of their own, on the finished model.
#pragma once

#include <vector>

#include "effects/priors.h"
#include "rankfold/content.h"
#include "solve/side.h"

namespace rankfold {

class Traits {
 public:
  Traits(const Ratings& train, Role role, const Features& features, const Team& team);

  /// For Priors.
  FeatureGroups groups() const;
  /// The model with its FeatureLevel, and with those who have only features. If the trainer drew
  /// the biases to 0, they now go to the regression's as far as their ratings let them.
  Model added_to(Model model, bool biases_lack_priors = false) const;

 private:
  Role role_;
  const Features& features_;
  const Team& team_;
  FeatureLevel level_;
  std::vector<SparseMatrix> columns_;  // With a row for each rated id.
};

}  // namespace rankfold
