// What every trainer produces, and what can be asked of it.
// Any number of threads may read one model at once.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/ids.h"
#include "rankfold/options.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// The parameters of all users, or of all items, in the order of their IdMap.
struct Parameters {
  Shared<float> biases;
  SharedFactors factors;
};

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

/// How a model gets an item's parameters from its content; docs/content.md has the formulas.
struct ContentLevel {
  enum class Use : std::uint8_t {
    kRegression,  ///< The item's features, times `weights`.
    kNeighbours,  ///< The mean of the rated items whose `directions` are nearest to its own.
    kDirection,   ///< Its vector, scaled to a fixed length.
    kVector,
  };

  Use use = Use::kRegression;
  std::optional<IdMap> words;  ///< The vocabulary. Unset if the content is vectors.
  Shared<float> scales;        ///< For each word, or each column of the vectors.
  Shared<float> centres;       ///< For each column.
  /// With the next two, WTMF: what turns a text into a vector. Empty for a regression.
  SharedFactors word_vectors;
  float penalty = 0;
  float missing_weight = 0;
  Parameters weights;        ///< A row for each word or column, and one for a constant.
  SharedFactors directions;  ///< A row for each item.
  int neighbours = 0;
  /// For each item, whether the fit had both its ratings and its content. Empty for the last two
  /// uses.
  Shared<std::uint8_t> was_fitted;
};

/// A nearest-neighbour model has no factors. In their place a score has the mean residual of the
/// user's, or the item's, neighbours, weighted by similarity.
struct Neighbourhood {
  bool of_users = false;
  int count = 0;
  float shrinkage = 0;
  float damping = 0;
  SparseMatrix nearest{};  ///< Each row's neighbours, and their similarities.
  std::shared_ptr<const class NeighbourIndex> index{};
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
  Pending pending;                        ///< Saved only with the ratings, as the next is.
  std::optional<Parameters> item_priors;  ///< What fold-in draws the items to, in place of 0.
  std::optional<ContentLevel> content;
  std::optional<Neighbourhood> neighbourhood;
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

Array<float> predict(const Model& model, const IdColumn& users, const IdColumn& items,
                     Unknown unknown = Unknown::kFallback, const Execution& execution = {});

/// In the order of pairs.by_user.
Array<float> predict(const Model& model, const Ratings& pairs, Unknown unknown = Unknown::kFallback,
                     const Execution& execution = {});

/// Every test rating counts once, whatever its weight.
struct Scores {
  double rmse = 0;
  double mae = 0;
  std::int64_t count = 0;
  std::int64_t cold = 0;  ///< How many of them have an unknown user or item.
};

/// Refuses a model of events.
Scores evaluate(const Model& model, const Ratings& test, const Execution& execution = {});

/// Rows of rank + 2 floats, end to end, in the order of the ids. A user's is its factors, 1, and
/// the offset plus its bias; an item's is its factors, its bias, and 1. Their product is the score.
/// A nearest-neighbour model has none, and refuses.
Array<float> user_vectors(const Model& model, const Execution& execution = {});
Array<float> item_vectors(const Model& model, const Execution& execution = {});

}  // namespace rankfold
