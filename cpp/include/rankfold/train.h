// The trainers.
#pragma once

#include <functional>

#include "rankfold/content.h"
#include "rankfold/execution.h"
#include "rankfold/model.h"
#include "rankfold/options.h"
#include "rankfold/ratings.h"

namespace rankfold {

struct FitContext : Execution {
  /// If set, training stops early and returns the epoch that scored best on these ratings.
  const Ratings* validation = nullptr;
  std::function<void(const Epoch&)> on_epoch{};
  /// For the models that read it. Items that are only here become items of the model too.
  const Content* content = nullptr;
  /// For SVD++, which reads the users', and the Bayesian model. Their ids join the model too.
  Features user_features{};
  Features item_features{};
};

/// The same ratings and options give the same bits at any thread count, on one instruction set.
Model fit(const Ratings& train, const BaselineOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const SvdppOptions& options, const FitContext& context = {});
/// Without times it is SVD++.
Model fit(const Ratings& train, const TimeSvdppOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const BayesianOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const GradientDescentOptions& options,
          const FitContext& context = {});
Model fit(const Ratings& train, const AlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const ImplicitAlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const BprOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const PopularOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const TwoLevelOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const ContentBasedOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const UserKnnOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const ItemKnnOptions& options, const FitContext& context = {});
/// Such as Model::options.
Model fit(const Ratings& train, const AnyOptions& options, const FitContext& context = {});

/// The model's items are the texts, and its users are the words. It has no ratings.
Model fit(const Content& texts, const WtmfOptions& options, const Execution& execution = {});

}  // namespace rankfold
