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
      if (matrix.length(row) == 0) continue;
      const std::int64_t last = matrix.offsets[row + 1] - 1;
      faults |= items[matrix.offsets[row]] < 0 || items[last] >= matrix.columns;
      for (auto k = matrix.offsets[row]; k < last; ++k) faults |= items[k] >= items[k + 1];
    }
    return faults;
  });
}

bool has_sound_rows(const SparseMatrix& matrix, Index rows, const Team& team) {
  return std::ssize(matrix.offsets) - 1 == rows &&
         are_offsets(matrix.offsets, std::ssize(matrix.indices)) && rows_are_sound(matrix, team) &&
         matrix.values.size() == matrix.indices.size();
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

bool is_sound(const Parameters& side, int rank, const Team& team) {
  return side.factors.rank() == rank && std::ssize(side.biases) == side.factors.rows() &&
         are_finite(side.biases, team) && are_finite(side.factors.values(), team);
}

bool has_sound_coding(const ContentLevel& level, const Team& team) {
  const std::int64_t columns = std::ssize(level.scales);
  const bool has_columns = level.words ? level.words->size() == columns
                                       : std::ssize(level.centres) == columns && columns > 0;
  return has_columns && are_finite(level.scales, team) && are_finite(level.centres, team);
}

bool is_sound(const ContentLevel& level, int rank, const Team& team) {
  using Use = ContentLevel::Use;
  const std::int64_t columns = std::ssize(level.scales);
  if (!has_sound_coding(level, team) || rank == 0) return false;
  if (level.use == Use::kRegression) return is_sound(level.weights, rank, team);

  const std::int64_t width = level.words ? level.word_vectors.rank() : columns;
  const bool has_vectors =
      !level.words || (level.word_vectors.rows() == columns && columns > 0 && width > 0 &&
                       level.penalty > 0 && level.missing_weight > 0 && level.missing_weight <= 1 &&
                       are_finite(level.word_vectors.values(), team));
  if (level.use != Use::kNeighbours) return has_vectors && width == rank;
  return has_vectors && width == level.directions.rank() && level.neighbours > 0 &&
         are_finite(level.directions.values(), team);
}

bool is_sound(const Neighbourhood& near, const Model& model, const Team& team) {
  const SparseMatrix& matrix = near.nearest;
  const IdMap& ids = near.of_users ? model.user_ids : model.item_ids;
  // These would let ids be added behind the index's back.
  if (model.content || model.user_features || model.item_features ||
      model.fold_in.target == FoldInRule::Target::kPopularity)
    return false;
  return model.ratings && model.items.factors.rank() == 0 && near.count > 0 &&
         near.shrinkage >= 0 && near.damping >= 0 && has_sound_rows(matrix, ids.size(), team) &&
         are_finite(matrix.values, team, 0.0F);
}

bool is_sound(const FeatureLevel& level, int rank, const Team& team) {
  const auto is_column = [&](const FeatureLevel::Column& column) {
    const bool is_one_number = !column.coding.words && column.coding.scales.size() == 1;
    return has_sound_coding(column.coding, team) && is_one_number != column.knots.empty() &&
           are_finite(column.knots, team) && is_rising(column.knots);
  };
  return !level.columns.empty() && std::ranges::all_of(level.columns, is_column) &&
         is_sound(level.weights, rank, team) && level.factor_tightening >= 1 &&
         level.bias_tightening >= 1 &&
         std::isfinite(level.factor_tightening * level.bias_tightening);
}

bool is_variance(float x) { return x >= 0 && std::isfinite(x); }

bool is_sound(const Timeline& timeline, Index rows, const Team& team) {
  const auto are_bins = [&](const TimeBins& bins) {
    const SparseMatrix& matrix = bins.biases;
    return std::isfinite(bins.start) && std::isfinite(bins.width) && bins.width > 0 &&
           is_variance(bins.known_variance) && is_variance(bins.unknown_variance) &&
           bins.unknown_variance > 0 && has_sound_rows(matrix, rows, team) &&
           are_finite(matrix.values, team);
  };
  return std::ssize(timeline.usual) == rows && are_finite(timeline.usual, team) &&
         std::ranges::all_of(timeline.widths, are_bins);
}

bool is_sound(const TimeEffects& effects, const Model& model, const Team& team) {
  const Index users = model.user_ids.size();
  if (!is_variance(effects.variance) || !is_sound(effects.users, users, team) ||
      !is_sound(effects.items, model.item_ids.size(), team))
    return false;
  if (!effects.drift) return true;
  const Drift& drift = *effects.drift;
  const auto are_times = [&](const Shared<double>& times) {
    return std::ssize(times) == users && are_finite(times, team);
  };
  return are_times(drift.earliest) && are_times(drift.centres) && are_times(drift.latest) &&
         drift.unit > 0 && std::isfinite(drift.unit) &&
         is_sound(drift.slopes, model.items.factors.rank(), team);
}

bool is_sound(const Uncertainty& all, const Model& model, const Team& team) {
  const auto are_rows = [&](const Uncertainty::Rows& rows, const IdMap& ids) {
    return std::ssize(rows.noises) == ids.size() && std::ssize(rows.doubts) == ids.size() &&
           are_finite(rows.noises, team, 0.0F) && are_finite(rows.doubts, team, 0.0F) &&
           is_variance(rows.new_doubt);
  };
  return model.predicts_ratings && are_rows(all.users, model.user_ids) &&
         are_rows(all.items, model.item_ids) && is_variance(all.noise) &&
         is_variance(all.usual_doubt);
}

bool is_sound(const OrdinalScale& scale, const Team& team) {
  const std::size_t count = scale.levels.size();
  const auto are_in_order = [&](const Shared<float>& values, std::size_t size) {
    return values.size() == size && are_finite(values, team) && std::ranges::is_sorted(values);
  };
  return count >= 2 && count <= kMaxLevels && are_in_order(scale.levels, count) &&
         are_in_order(scale.cuts, count - 1) && are_in_order(scale.centres, count);
}

}  // namespace

void require_sound(const Ratings& ratings, const Team& team) {
  const SparseMatrix& matrix = ratings.by_user;
  const std::size_t size = matrix.indices.size();
  require_intact(std::ssize(matrix.offsets) - 1 == ratings.users.size() &&
                     are_offsets(matrix.offsets, std::ssize(matrix.indices)),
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

void require_sound(const Model& model, const Team& team) {
  const int rank = model.items.factors.rank();
  require_intact(model.user_ids.size() > 0 && is_sound(model.users, rank, team), "user parameter");
  require_intact(model.item_ids.size() > 0 && is_sound(model.items, rank, team), "item parameter");
  require_intact(!model.user_features || is_sound(*model.user_features, rank, team),
                 "user feature");
  require_intact(!model.item_features || is_sound(*model.item_features, rank, team),
                 "item feature");
  require_intact(!model.time_effects || is_sound(*model.time_effects, model, team), "time effect");
  require_intact(!model.uncertainty || is_sound(*model.uncertainty, model, team), "uncertainty");
  require_intact(!model.ordinal || is_sound(*model.ordinal, team), "ordinal scale");
  require_intact(!model.user_priors || is_sound(*model.user_priors, rank, team), "user prior");
  require_intact(!model.item_priors || is_sound(*model.item_priors, rank, team), "item prior");
  require_intact(!model.content || is_sound(*model.content, rank, team), "content");
  require_intact(!model.content || model.content->was_fitted.empty() ||
                     model.content->was_fitted.size() == model.popularity.size(),
                 "content.was_fitted");
  require_intact(!model.neighbourhood || is_sound(*model.neighbourhood, model, team),
                 "neighbourhood");
  require_intact(std::ssize(model.popularity) == model.item_ids.size() &&
                     are_finite(model.popularity, team, 0.0F),
                 "popularity");
  require_intact(std::isfinite(model.mean) && std::isfinite(model.offset), "mean");
  require_intact(model.lowest <= model.highest, "range of ratings");
  require_intact(is_sound(model.fold_in, model.predicts_ratings), "fold_in");
  if (model.ratings) require_sound(*model.ratings, team);
  require_intact(is_sound(model.pending, model, team), "ratings.pending");
  try {
    validate(model.options);
  } catch (const std::invalid_argument& error) {
    require_intact(false, std::string("option: ") + error.what());
  }
}

}  // namespace rankfold
