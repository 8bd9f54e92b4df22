// The parts of a Model: its parameters, and those that only some trainers give it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rankfold/array.h"
#include "rankfold/ids.h"
#include "rankfold/ratings.h"

namespace rankfold {

/// The parameters of all users, or of all items, in the order of their IdMap.
struct Parameters {
  Shared<float> biases;
  SharedFactors factors;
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

/// How a model gets the parameters of a user, or of an item, from Features.
struct FeatureLevel {
  struct Column {
    std::string name;
    ContentLevel coding;  ///< Its vocabulary, scales and centres, and no more.
    Shared<float> knots;  ///< For a single number: its quantiles, between which weights are joined.
  };

  std::vector<Column> columns;
  Parameters weights;  ///< A row for each feature of each column, and one for a constant.
  /// On the fold-in penalties of a row that has a prior from its features.
  float factor_tightening = 1;
  float bias_tightening = 1;
};

/// A bias for each row and span of time. Bin k is [start + k width, start + (k + 1) width).
struct TimeBins {
  double start = 0;
  double width = 1;
  SparseMatrix biases;         ///< Its columns are the bins in which the row has a rating.
  float known_variance = 0;    ///< The doubt that is left about one of those,
  float unknown_variance = 0;  ///< and that about any other bin.
};

/// A row's effect at a time is the sum of its bins' biases, less `usual`: the mean of that sum over
/// its ratings, which is in the row's own bias.
struct Timeline {
  std::vector<TimeBins> widths;
  Shared<float> usual;
};

/// At time t, within the span of the user's ratings, the user's parameters move by their slopes
/// times  sign(t - centre) |(t - centre) / unit|^0.4.
struct Drift {
  Shared<double> earliest;
  Shared<double> centres;
  Shared<double> latest;
  double unit = 1;
  Parameters slopes;
};

/// What a score gains when its time is known.
struct TimeEffects {
  Timeline users;
  Timeline items;
  std::optional<Drift> drift;
  float variance = 0;  ///< Of the gain: the doubt about it when the time is not known.
};

/// How far a rating may be from its score. Variances, here and above, are of ratings divided by
/// FoldInRule::spread.
///   variance = noise user noise item noise + max(user doubt + item doubt - usual_doubt, 0)
struct Uncertainty {
  struct Rows {
    Shared<float> noises;  ///< Relative to that of a row without ratings.
    Shared<float> doubts;  ///< The posterior variance of the row's scores, on average.
    float new_doubt = 0;   ///< That of a row without ratings.
  };

  Rows users;
  Rows items;
  float noise = 0;
  float usual_doubt = 0;
};

/// A score plus noise is rated levels[k] if k of the cuts lie below it. A prediction is the
/// expected level, so for one user it rises with the score.
struct OrdinalScale {
  Shared<float> levels;
  Shared<float> cuts;
  Shared<float> centres;  ///< For each level, the mean of the noisy scores that get it.
};

}  // namespace rankfold
