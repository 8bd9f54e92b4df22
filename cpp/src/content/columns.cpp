#include "content/columns.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "content/features.h"
#include "data/encode_ids.h"
#include "data/sparse.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr std::size_t kMostKnots = 24;

bool is_one_number(const Content& content) { return !content.words && content.values.columns == 1; }

// A few distinct values may be codes, and each gets a knot.
Array<float> knots_of(std::span<const float> values) {
  Array<float> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  Array<float> knots;
  std::ranges::unique_copy(sorted, std::back_inserter(knots));
  if (knots.size() <= kMostKnots) return knots;
  constexpr std::size_t kSpans = 12;
  knots.clear();
  for (std::size_t k = 0; k <= kSpans; ++k)
    knots.push_back(sorted[k * (sorted.size() - 1) / kSpans]);
  knots.erase(std::ranges::unique(knots).begin(), knots.end());
  return knots;
}

// A number is shared between the knots on either side of it, which lets its effect take any shape.
// The last feature is its place among the knots, from -1 to 1, which makes a trend cheap.
SparseMatrix between_knots(std::span<const float> knots, std::span<const float> values) {
  const auto last = static_cast<Index>(knots.size() - 1);
  SparseDraft features{last + 2};
  for (const float value : values) {
    if (last > 0) {
      const auto low = static_cast<Index>(
          std::upper_bound(knots.begin() + 1, knots.end() - 1, value) - knots.begin() - 1);
      const auto share = static_cast<float>(std::clamp(
          (double{value} - knots[low]) / (double{knots[low + 1]} - knots[low]), 0.0, 1.0));
      const float place = 2 * (static_cast<float>(low) + share) / static_cast<float>(last) - 1;
      features.indices.insert(features.indices.end(), {low, low + 1, last + 1});
      features.values.insert(features.values.end(), {1 - share, share, place});
    }
    features.offsets.push_back(std::ssize(features.indices));
  }
  return features.finish();
}

SparseMatrix coded(const FeatureLevel::Column& column, const Content& content, const Team& team) {
  const auto kind = [](bool has_words, std::size_t width) {
    return has_words    ? std::string("words or categories")
           : width == 1 ? "numbers"
                        : message("vectors of ", width, " numbers");
  };
  const std::string fitted = kind(column.coding.words.has_value(), column.coding.scales.size());
  const std::string given = kind(content.words.has_value(), content.values.columns);
  require(fitted == given, "the feature '", column.name, "' was fitted as ", fitted, ", not ",
          given);
  if (is_one_number(content)) return between_knots(column.knots, content.values.values);
  return features_of(column.coding, content, team);
}

}  // namespace

FeatureLevel learn_columns(const Features& features, const Team& team) {
  require(features.size() <= kMaxFeatures, "there may be ", kMaxFeatures, " features, not ",
          features.size());
  FeatureLevel level;
  for (const auto& [name, content] : features) {
    if (content.values.size() == 0) continue;
    level.columns.push_back(
        {name, learn_features(content, TextOptions().max_words, team),
         is_one_number(content) ? knots_of(content.values.values) : Array<float>()});
  }
  return level;
}

Index width_of(const FeatureLevel::Column& column) {
  return static_cast<Index>(column.knots.empty() ? column.coding.scales.size()
                                                 : column.knots.size() + 1);
}

std::vector<SparseMatrix> coded_columns(const FeatureLevel& level, const Features& features,
                                        const IdMap& ids, const Team& team) {
  for (const auto& [name, content] : features) {
    require(content.values.size() == 0 ||
                std::ranges::count(level.columns, name, &FeatureLevel::Column::name) > 0,
            "this model was fitted without the feature '", name, "'");
  }
  std::vector<SparseMatrix> matrices;
  for (const FeatureLevel::Column& column : level.columns) {
    const auto found = features.find(column.name);
    if (found == features.end() || found->second.values.size() == 0) {
      matrices.push_back(blank_matrix(ids.size(), width_of(column)));
    } else {
      const Content& content = found->second;
      matrices.push_back(
          take_rows(coded(column, content, team), translate(ids, content.items, team), team));
    }
  }
  return matrices;
}

IdMap ids_of(const Features& features, const Team& team) {
  if (features.empty()) return {};
  IdMap ids = features.begin()->second.items;
  for (const auto& [name, content] : features) ids = joined_ids(ids, content.items, team);
  return ids;
}

}  // namespace rankfold
