#include "serve/spread.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "kernels/kernels.h"
#include "solve/move.h"
#include "support/require.h"

namespace rankfold {
namespace {

struct RowSpread {
  float noise;
  float doubt;

  RowSpread(const Uncertainty::Rows& rows, Index row)
      : noise(row == kUnknown ? 1 : rows.noises[row]),
        doubt(row == kUnknown ? rows.new_doubt : rows.doubts[row]) {}
};

}  // namespace

double deviation_of(const Model& model, Index user, Index item, float more_variance) {
  const Uncertainty& all = *model.uncertainty;
  const RowSpread of_user(all.users, user);
  const RowSpread of_item(all.items, item);
  return model.fold_in.spread *
         std::sqrt(all.noise * of_user.noise * of_item.noise + more_variance +
                   std::max(of_user.doubt + of_item.doubt - all.usual_doubt, 0.0F));
}

double usual_noise(const Model& model) {
  require(model.uncertainty.has_value(), "only the Bayesian model learns the noise");
  return model.fold_in.spread * std::sqrt(model.uncertainty->noise);
}

// A known item counts as the usual one, so that a user's predictions have the order of the scores.
void expect_ratings(const Model& model, std::span<const Index> users, std::span<const Index> items,
                    float* scores) {
  const Uncertainty& all = *model.uncertainty;
  Array<float> sharpness(whole_runs(std::ssize(users)), 0);
  for (std::size_t k = 0; k < users.size(); ++k) {
    const RowSpread own(all.users, users[k]);
    const float more =
        items[k] == kUnknown ? std::max(all.items.new_doubt - all.usual_doubt, 0.0F) : 0;
    sharpness[k] = static_cast<float>(
        1 / (model.fold_in.spread * std::sqrt(all.noise * own.noise + own.doubt + more + 1e-6)));
  }
  const OrdinalScale& scale = *model.ordinal;
  kernels::active().expect_levels(
      {scale.levels.data(), scale.cuts.data(), static_cast<int>(scale.levels.size())},
      sharpness.data(), std::ssize(users), scores);
}

double half_width(double chance) {
  double low = 0;
  double high = 10;
  while (high - low > 1e-9) {
    const double middle = std::midpoint(low, high);
    (std::erf(middle / std::numbers::sqrt2) < chance ? low : high) = middle;
  }
  return low;
}

float narrowed(const Uncertainty& all, float doubt, double share) {
  return doubt - static_cast<float>((1 - share) * std::max(doubt - all.usual_doubt, 0.0F));
}

}  // namespace rankfold
