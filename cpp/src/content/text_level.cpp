#include "content/text_level.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "content/features.h"
#include "solve/row_solver.h"
#include "support/require.h"

namespace rankfold {
namespace {

constexpr int kSteps = 2;

// The missing words must outweigh the present ones, or all texts come out alike. With a large
// vocabulary 0.01 is enough for that.
double default_missing_weight(const SparseMatrix& features) {
  const double density = static_cast<double>(features.size()) / features.rows() / features.columns;
  return std::clamp(3 * density, 0.01, 1.0);
}

RowObjective objective_of(const ContentLevel& level) {
  return {.penalty = level.penalty, .missing_weight = level.missing_weight};
}

}  // namespace

ContentLevel learn_text_level(const Content& content, const WtmfOptions& options,
                              std::vector<Epoch>& history, const Team& team) {
  ContentLevel level = learn_features(content, options.max_words, team);
  if (!level.words) return level;
  require(level.words->size() > 0, "the item texts have no words");
  const SparseMatrix features = features_of(level, content, team);
  level.penalty = static_cast<float>(options.reg);
  level.missing_weight =
      static_cast<float>(options.missing_weight.value_or(default_missing_weight(features)));

  const int rank = options.rank;
  const RowSolver text_solver(draft_of(features), rank, Solver::kConjugateGradient, kSteps, team);
  const RowSolver word_solver(transpose(features, team), rank, Solver::kConjugateGradient, kSteps,
                              team);
  const auto draw = [scale = 1 / std::sqrt(static_cast<float>(rank))](Random& stream) {
    return scale * stream.bell();
  };
  Side texts = zeros(features.rows(), rank);
  Side words{{}, random_factors(features.columns, rank, Random(options.seed), team, draw)};
  for (int epoch = 1; epoch <= options.epochs; ++epoch) {
    const double text_penalties = text_solver.solve(texts, words, objective_of(level)).penalties;
    const Loss loss = word_solver.solve(words, texts, objective_of(level));
    history.push_back({epoch, loss.errors + loss.penalties + text_penalties});
  }
  level.word_vectors = share(std::move(words)).factors;
  return level;
}

Factors vectors_of(const ContentLevel& level, const Content& content, const Team& team) {
  const SparseMatrix& values = content.values;
  if (!level.words) {
    return fill_factors(values.rows(), values.columns, team, [&](std::int64_t row, float* vector) {
      std::ranges::copy(values.row(row).values, vector);
    });
  }
  const SharedFactors& known = level.word_vectors;
  const Side words{{},
                   {known.rows(), known.rank(), {known.values().begin(), known.values().end()}}};
  Side texts = zeros(values.rows(), known.rank());
  RowSolver(draft_of(features_of(level, content, team)), known.rank(), Solver::kExact, 0, team)
      .solve(texts, words, objective_of(level));
  return std::move(texts.factors);
}

}  // namespace rankfold
