#include "io/soundness.h"

#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "data/sparse.h"
#include "io/tensor_file.h"

namespace rankfold {
namespace {

// Counting, unlike stopping at the first, is vectorised.
template <class T>
bool are_finite(const Shared<T>& values, const Team& team,
                T least = std::numeric_limits<T>::lowest()) {
  return 0 ==
         team.parallel_sum(Cuts::every(4 * kGrain, std::ssize(values)), [&](auto begin, auto end) {
           int faults = 0;
           for (const T value : values.subspan(begin, end - begin))
             faults += !((value >= least) & (value <= std::numeric_limits<T>::max()));
           return std::int64_t{faults};
         });
}

bool rows_are_sound(const SparseMatrix& matrix, const Team& team) {
  return 0 == team.parallel_sum(row_cuts(matrix), [&](auto begin, auto end) {
    const Index* const items = matrix.indices.data();
    int faults = 0;
    for (auto row = begin; row < end; ++row) {
      const std::int64_t last = matrix.offsets[row + 1] - 1;
      faults |= items[matrix.offsets[row]] < 0 || items[last] >= matrix.columns;
      for (auto k = matrix.offsets[row]; k < last; ++k) faults |= items[k] >= items[k + 1];
    }
    return faults;
  });
}

void check_side(const Parameters& side, const IdMap& ids, const std::string& kind,
                const Team& team) {
  require_intact(ids.size() > 0, kind + "_ids");
  require_intact(std::ssize(side.biases) == ids.size() && are_finite(side.biases, team),
                 kind + "_biases");
  require_intact(are_finite(side.factors.values(), team), kind + "_factors");
}

void check_ratings(const Ratings& ratings, const Team& team) {
  const SparseMatrix& matrix = ratings.by_user;
  const std::size_t size = matrix.indices.size();
  require_intact(std::ssize(matrix.offsets) - 1 == ratings.users.size() &&
                     are_offsets(matrix.offsets, std::ssize(matrix.indices)) &&
                     is_rising(matrix.offsets),
                 "ratings.offsets");
  require_intact(rows_are_sound(matrix, team), "ratings.items");
  require_intact(matrix.values.size() == size && are_finite(matrix.values, team), "ratings.values");
  require_intact((matrix.weights.empty() || matrix.weights.size() == size) &&
                     are_finite(matrix.weights, team, 0.0F),
                 "ratings.weights");
  require_intact(
      (ratings.times.empty() || ratings.times.size() == size) && are_finite(ratings.times, team),
      "ratings.times");
}

bool is_sound(const FoldInRule& rule, bool predicts_ratings) {
  const auto is_amount = [](double x) { return x >= 0 && std::isfinite(x); };
  const auto is_unit = [&](double x) { return x > 0 && is_amount(x); };
  const auto is_penalty = [&](const FoldInRule::Penalty& penalty) {
    return std::ranges::all_of(
        std::array{penalty.least, penalty.scale, penalty.power, penalty.bias}, is_amount);
  };
  return predicts_ratings == (rule.target == FoldInRule::Target::kRating) &&
         is_penalty(rule.users) && is_penalty(rule.items) && is_amount(rule.alpha) &&
         is_unit(rule.least_value) && is_unit(rule.spread) && is_unit(rule.mean_weight);
}

bool is_sound(const Pending& pending, const Model& model, const Team& team) {
  const std::size_t size = pending.users.size();
  const auto are_among = [&](const Shared<Index>& positions, const IdMap& ids) {
    return positions.size() == size &&
           std::ranges::all_of(positions, [&](Index k) { return k >= 0 && k < ids.size(); });
  };
  return are_among(pending.users, model.user_ids) && are_among(pending.items, model.item_ids) &&
         pending.values.size() == size && are_finite(pending.values, team) &&
         pending.weights.size() == size && are_finite(pending.weights, team, 0.0F);
}

}  // namespace

void require_sound(const Model& model, const Team& team) {
  check_side(model.users, model.user_ids, "user", team);
  check_side(model.items, model.item_ids, "item", team);
  require_intact(model.users.factors.rank() == model.items.factors.rank(), "rank");
  require_intact(std::ssize(model.popularity) == model.item_ids.size() &&
                     are_finite(model.popularity, team, 0.0F),
                 "popularity");
  require_intact(std::isfinite(model.mean) && std::isfinite(model.offset), "mean");
  require_intact(model.lowest <= model.highest, "range of ratings");
  require_intact(is_sound(model.fold_in, model.predicts_ratings), "fold_in");
  if (model.ratings) check_ratings(*model.ratings, team);
  require_intact(is_sound(model.pending, model, team), "ratings.pending");
  try {
    validate(model.options);
  } catch (const std::invalid_argument& error) {
    require_intact(false, std::string("option: ") + error.what());
  }
}

}  // namespace rankfold
