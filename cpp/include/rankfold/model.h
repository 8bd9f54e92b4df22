// What every trainer produces, and what can be asked of it.
// Any number of threads may read one model at once.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/ids.h"
#include "rankfold/options.h"
#include "rankfold/parts.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// The RMSEs are for models of ratings, and the NDCG, at 10, for models of events.
struct Epoch {
  int number = 0;   ///< From 1.
  double loss = 0;  ///< The objective. For SGD and BPR: the errors met on the way, no penalties.
  std::optional<double> train_rmse{};
  std::optional<double> validation_rmse{};
  std::optional<double> validation_ndcg{};
};

/// The least-squares problem that gives one user's or item's parameters when the other side is
/// fixed. A trainer leaves it behind for visitors, updates and explanations; docs/serving.md has
/// the formulas.
struct FoldInRule {
  enum class Target : std::uint8_t {
    kRating,
    kLogCount,     ///< 1, with the confidence 1 + alpha log(1 + value / least_value).
    kLinearCount,  ///< 1, with the confidence 1 + alpha value.
    kMargin,       ///< A stand-in for a pairwise loss.
    kPopularity,   ///< Nothing to solve: an item's bias is its popularity.
  };

  /// For ratings divided by `spread`, and weights by `mean_weight`.
  struct Penalty {
    double least = 0;  ///< On the factors of a row of weight n it is  least + scale n^power.
    double scale = 0;
    double power = 0;
    double bias = 0;
  };

  Target target = Target::kRating;
  Penalty users{};
  Penalty items{};
  bool biases = false;
  bool nonnegative = false;
  /// Whether the trainer solves this very problem. If not, a fitted row may be better than the
  /// solution, so an update adds only the solution's change.
  bool is_exact = true;
  double alpha = 0;
  double least_value = 1;
  double spread = 1;
  double mean_weight = 1;
};

/// The changes, oldest first, that their items have not been solved for yet. Each has its pair's
/// value and weight from before it; a new pair's weight was 0.
struct Pending {
  Shared<Index> users;
  Shared<Index> items;
  Shared<float> values;
  Shared<float> weights;
};

/// score = offset + user bias + item bias + user factors . item factors
///
/// Cheap to copy: copies share their arrays, which never change.
struct Model {
  /// Those of the fit, with Init::kNormal in place of a given start.
  AnyOptions options;
  IdMap user_ids;
  IdMap item_ids;
  Parameters users;
  Parameters items;
  /// All that it has learned from, under the ids above. Unset if it was saved without them.
  std::optional<Ratings> ratings;
  Pending pending;                        ///< Saved only with the ratings, as the next two are.
  std::optional<Parameters> user_priors;  ///< What fold-in draws the users to, in place of 0.
  std::optional<Parameters> item_priors;
  std::optional<ContentLevel> content;
  std::optional<Neighbourhood> neighbourhood;
  std::optional<FeatureLevel> user_features;
  std::optional<FeatureLevel> item_features;
  std::optional<TimeEffects> time_effects;
  std::optional<Uncertainty> uncertainty;
  std::optional<OrdinalScale> ordinal;  ///< It needs the uncertainty.
  Shared<float> popularity;  ///< Each item's number of users; by weight, in a model of events.
  FoldInRule fold_in;
  /// False in a model of events, whose scores only rank. Its mean and offset are 0.
  bool predicts_ratings = true;
  bool counts_events = false;  ///< Ratings::are_events of the training set.
  float mean = 0;              ///< Of the training ratings.
  float offset = 0;            ///< The mean, or 0 in a model without biases.
  /// Predictions are clipped to this range.
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();
  std::vector<Epoch> history;
};

/// What a prediction for an unknown user or item does.
enum class Unknown : std::uint8_t {
  kFallback,  ///< Gives the mean plus whichever bias is known.
  kError,     ///< Throws UnknownIdError.
};

/// Borrowed columns of equal length.
struct Pairs {
  IdColumn users;
  IdColumn items;
  std::span<const double> times{};  ///< For a model with time effects. Empty, or NaN: not known.
};

Array<float> predict(const Model& model, const Pairs& pairs, Unknown unknown = Unknown::kFallback,
                     const Execution& execution = {});
Array<float> predict(const Model& model, const IdColumn& users, const IdColumn& items,
                     Unknown unknown = Unknown::kFallback, const Execution& execution = {});

/// In the order of pairs.by_user, and at their times.
Array<float> predict(const Model& model, const Ratings& pairs, Unknown unknown = Unknown::kFallback,
                     const Execution& execution = {});

struct Intervals {
  Array<float> lows;
  Array<float> highs;
};

/// The range in which each rating lies with the chance `level`. It needs Model::uncertainty.
Intervals predict_interval(const Model& model, const Pairs& pairs, double level = 0.9,
                           Unknown unknown = Unknown::kFallback, const Execution& execution = {});
Intervals predict_interval(const Model& model, const Ratings& pairs, double level = 0.9,
                           Unknown unknown = Unknown::kFallback, const Execution& execution = {});

/// The standard deviation of a rating about its score, for the average user and item. Likewise.
double usual_noise(const Model& model);

/// Every test rating counts once, whatever its weight.
struct Scores {
  double rmse = 0;
  double mae = 0;
  std::int64_t count = 0;
  std::int64_t cold = 0;  ///< How many of them have an unknown user or item.
};

/// Throws std::invalid_argument for a model of events, or a test set without ratings.
void check_errors_apply(const Model& model, const Ratings& test);

/// It makes that check first.
Scores evaluate(const Model& model, const Ratings& test, const Execution& execution = {});

/// Rows of rank + 2 floats, end to end, in the order of the ids. A user's is its factors, 1, and
/// the offset plus its bias; an item's is its factors, its bias, and 1. Their product is the score.
/// A nearest-neighbour model has none, and refuses.
Array<float> user_vectors(const Model& model, const Execution& execution = {});
Array<float> item_vectors(const Model& model, const Execution& execution = {});

}  // namespace rankfold
