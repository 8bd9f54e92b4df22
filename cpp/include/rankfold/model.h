// What every trainer produces, and what can be asked of it.
// Any number of threads may read one model at once.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/execution.h"
#include "rankfold/ids.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// The parameters of all users, or of all items, in the order of their IdMap.
struct Side {
  Array<float> biases;
  Factors factors;
};

/// The RMSEs are for models of ratings, and the NDCG, at 10, for models of events.
struct Epoch {
  int number = 0;   ///< From 1.
  double loss = 0;  ///< The objective. For SGD and BPR: the errors met on the way, no penalties.
  std::optional<double> train_rmse{};
  std::optional<double> validation_rmse{};
  std::optional<double> validation_ndcg{};
};

/// score = offset + user bias + item bias + user factors . item factors
struct Model {
  IdMap user_ids;
  IdMap item_ids;
  Side users;
  Side items;
  SparseMatrix seen;        ///< The training pairs, without values or weights.
  Array<float> popularity;  ///< Each item's number of users; by weight, in a model of events.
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

}  // namespace rankfold
