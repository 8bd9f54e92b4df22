// The trainers.
#pragma once

#include <functional>

#include "rankfold/execution.h"
#include "rankfold/model.h"
#include "rankfold/options.h"
#include "rankfold/ratings.h"

namespace rankfold {

struct FitContext : Execution {
  /// If set, training stops early and returns the epoch that scored best on these ratings.
  const Ratings* validation = nullptr;
  std::function<void(const Epoch&)> on_epoch{};
};

/// The same ratings and options give the same bits at any thread count, on one instruction set.
Model fit(const Ratings& train, const BaselineOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const SgdOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const GradientDescentOptions& options,
          const FitContext& context = {});
Model fit(const Ratings& train, const AlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const ImplicitAlsOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const BprOptions& options, const FitContext& context = {});
Model fit(const Ratings& train, const PopularOptions& options, const FitContext& context = {});
/// Such as Model::options.
Model fit(const Ratings& train, const AnyOptions& options, const FitContext& context = {});

}  // namespace rankfold
