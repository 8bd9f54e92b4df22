#include "content/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "data/encode_ids.h"
#include "data/sparse.h"
#include "serve/ranked.h"
#include "solve/dense.h"
#include "support/require.h"

namespace rankfold {
namespace {

ContentLevel learn_vocabulary(const Content& content, int max_words, const Team& team) {
  std::vector<float> texts_with(content.values.columns);
  team.for_each(content.values.indices, [&](Index word) { ++texts_with[word]; });
  std::vector<Ranked> commonest;
  commonest.reserve(texts_with.size());
  for (Index word = 0; word < content.values.columns; ++word)
    commonest.emplace_back(texts_with[word], word);
  const auto cut = commonest.begin() + std::min<std::int64_t>(max_words, std::ssize(commonest));
  std::nth_element(commonest.begin(), cut, commonest.end());
  Array<std::uint8_t> is_kept(commonest.size(), 0);
  std::for_each(commonest.begin(), cut, [&](Ranked word) { is_kept[word.position()] = 1; });

  // The root of the usual IDF: common words, such as genres, say much about taste.
  Array<float> scales;
  const double texts = content.items.size();
  for (Index word = 0; word < content.values.columns; ++word) {
    if (is_kept[word] != 0)
      scales.push_back(static_cast<float>(std::sqrt(std::log1p(texts / texts_with[word]))));
  }
  ContentLevel level;
  level.words = kept_ids(*content.words, is_kept, team);
  level.scales = std::move(scales);
  return level;
}

ContentLevel learn_standard_units(const Content& content, const Team& team) {
  const SparseMatrix& vectors = content.values;
  const double count = vectors.rows();
  Array<float> centres(vectors.columns);
  Array<float> scales(vectors.columns);
  team.parallel_for(Cuts::every(16, vectors.columns), [&](auto begin, auto end) {
    for (auto column = begin; column < end; ++column) {
      const double pivot = vectors.values[column];
      double sum = 0;
      double squares = 0;
      for (auto k = column; k < vectors.size(); k += vectors.columns) {
        sum += vectors.values[k] - pivot;
        squares += (vectors.values[k] - pivot) * (vectors.values[k] - pivot);
      }
      const double spread = std::sqrt((squares - sum * sum / count) / count * vectors.columns);
      centres[column] = static_cast<float>(pivot + sum / count);
      scales[column] = spread > 1e-36 ? static_cast<float>(1 / spread) : 0;
    }
  });
  ContentLevel level;
  level.scales = std::move(scales);
  level.centres = std::move(centres);
  return level;
}

SparseMatrix tf_idf(const ContentLevel& level, const Content& content, const Team& team) {
  const SparseMatrix& counts = content.values;
  const Array<Index> column_of = translate(*content.words, *level.words, team);
  const auto is_known = [&](Index word) { return column_of[word] != kUnknown; };
  SparseDraft features{level.words->size()};
  for (Index row = 0; row < counts.rows(); ++row)
    features.offsets.push_back(features.size() +
                               std::ranges::count_if(counts.row(row).indices, is_known));
  features.allocate(true, false);

  team.parallel_for(row_cuts(counts, 8), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      std::int64_t to = features.offsets[row];
      for (auto k = counts.offsets[row]; k < counts.offsets[row + 1]; ++k) {
        if (!is_known(counts.indices[k])) continue;
        const Index column = features.indices[to] = column_of[counts.indices[k]];
        features.values[to++] = level.scales[column] * (1 + std::log(counts.values[k]));
      }
      float* const values = features.values.data() + features.offsets[row];
      normalise({values, features.values.data() + to}, values);
    }
  });
  return features.finish();
}

}  // namespace

ContentLevel learn_features(const Content& content, int max_words, const Team& team) {
  require(content.items.size() > 0, "the item texts or vectors are empty");
  return content.words ? learn_vocabulary(content, max_words, team)
                       : learn_standard_units(content, team);
}

void require_like(const ContentLevel& level, const Content& content) {
  require(level.words.has_value() == content.words.has_value(), "this model was fitted with item ",
          level.words ? "texts, not vectors" : "vectors, not texts");
  require(level.words || std::ssize(level.scales) == content.values.columns,
          "this model was fitted with vectors of ", level.scales.size(), " numbers, not ",
          content.values.columns);
}

SparseMatrix features_of(const ContentLevel& level, const Content& content, const Team& team) {
  if (level.words) return tf_idf(level, content, team);
  SparseMatrix features = content.values;
  Array<float> values(features.size());
  team.parallel_for(Cuts::every(kGrain, features.size()), [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      const Index column = features.indices[k];
      values[k] = static_cast<float>((double{features.values[k]} - level.centres[column]) *
                                     level.scales[column]);
    }
  });
  features.values = std::move(values);
  return features;
}

}  // namespace rankfold
