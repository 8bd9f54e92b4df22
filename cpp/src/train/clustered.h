// The trainers that take a share of the ratings.
#pragma once

#include "rankfold/train.h"
#include "support/cluster.h"

namespace rankfold {

Model fit(const Ratings& train, const SgdOptions& options, const Cluster& cluster,
          const FitContext& context);
Model fit(const Ratings& train, const AlsOptions& options, const Cluster& cluster,
          const FitContext& context);
Model fit(const Ratings& train, const ImplicitAlsOptions& options, const Cluster& cluster,
          const FitContext& context);

}  // namespace rankfold
