// The ordinal likelihood: a rating only says between which cuts its noisy score lies.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rankfold/model.h"
#include "solve/move.h"
#include "solve/summary.h"

namespace rankfold {

/// The distinct ratings in rising order, and each one's share of the weight.
struct LevelShares {
  std::vector<float> levels;
  std::vector<double> shares;
};

/// Unset if the ratings get the normal likelihood.
std::optional<LevelShares> levels_for(Likelihood likelihood, const SparseMatrix& by_user,
                                      const Team& team);

/// Draws the noisy scores. The cuts are so well determined that they are fitted, and not drawn.
class Latents {
 public:
  /// The noisy scores start as the ratings, in standard units.
  Latents(const SparseMatrix& by_user, const Summary& summary, const LevelShares& found,
          const Team& team);

  /// Draws new ones, and adds their change to the residuals. Returns sum w e^2 for the expected
  /// ratings.
  double sweep(std::span<float> residuals, std::span<const float> precisions, Random random);
  /// Adds the present cuts to the mean that scale() gives.
  void keep(bool restarts);

  /// For scores that are  origin + spread * their value in standard units.
  OrdinalScale scale(double origin, double spread) const;

 private:
  // Over the entries of one level. The slopes are of their log likelihoods, along its two cuts.
  struct Totals {
    double count = 0;
    double scores = 0;
    double low = 0;
    double high = 0;
    double low_low = 0;
    double low_high = 0;
    double high_high = 0;
  };

  double draw(std::int64_t begin, std::int64_t end, std::span<float> residuals,
              std::span<const float> precisions, Random random, std::span<Totals> totals);
  void move_cuts(std::span<const Totals> totals);

  const SparseMatrix& by_user_;
  const Summary& summary_;
  const Team& team_;
  std::vector<float> levels_;
  std::vector<float> standard_levels_;
  std::vector<float> cuts_;  // Level k lies between cuts k and k + 1. The outer two are far away.
  std::vector<float> centres_;
  RunningMean mean_cuts_;
  RunningMean mean_centres_;
  Array<std::uint8_t> level_of_;
  Array<float> scores_;
};

}  // namespace rankfold
