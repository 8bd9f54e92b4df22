// Between ordinal ratings and scores. A level stands for its centre, and straight lines join those.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "rankfold/parts.h"

namespace rankfold {

/// It goes on beyond either end, for `reach` times the last step.
inline float joined_up(std::span<const float> from, std::span<const float> to, float x,
                       double reach) {
  const auto high = std::upper_bound(from.begin() + 1, from.end() - 1, x) - from.begin();
  const double width = double{from[high]} - from[high - 1];
  const double share = width > 0 ? (double{x} - from[high - 1]) / width : 0;
  return static_cast<float>(
      std::lerp(to[high - 1], to[high], std::clamp(share, -reach, 1 + reach)));
}

inline float rating_at(const OrdinalScale& scale, float score) {
  return joined_up(scale.centres, scale.levels, score, 0);
}

/// Without a scale, ratings are scores.
inline SparseMatrix as_scores(const std::optional<OrdinalScale>& scale, SparseMatrix ratings) {
  if (!scale) return ratings;
  Array<float> scores(ratings.size());
  for (std::int64_t k = 0; k < ratings.size(); ++k)
    scores[k] = joined_up(scale->levels, scale->centres, ratings.values[k], 2);
  ratings.values = std::move(scores);
  return ratings;
}

}  // namespace rankfold
