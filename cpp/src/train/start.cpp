#include "train/start.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "data/sparse.h"
#include "solve/side.h"
#include "solve/svd.h"
#include "support/random.h"
#include "support/require.h"
#include "train/biases.h"

namespace rankfold {
namespace {

// The biases are solved until a sweep changes their squared errors by this share.
constexpr double kSettledShare = 1e-3;
constexpr int kMostSweeps = 20;

Factors given(const std::vector<float>& values, const char* kind, std::int64_t rows, int rank,
              float scale, const Team& team) {
  require(std::ssize(values) == rows * rank, "init must have a row of ", rank,
          " factors for each of the ", rows, " ", kind);
  return fill_factors(rows, rank, team, [&](std::int64_t row, float* factors) {
    for (int k = 0; k < rank; ++k) factors[k] = scale * values[row * rank + k];
  });
}

// What the biases leave, with zeros for missing ratings and for those of weight 0.
SparseMatrix residuals(const Ratings& train, const Summary& summary, const Start& start,
                       const Team& team) {
  SparseMatrix matrix = train.by_user;
  Array<float> left(matrix.size());
  team.parallel_for(row_cuts(matrix), [&](auto begin, auto end) {
    for (auto user = begin; user < end; ++user) {
      for (auto k = matrix.offsets[user]; k < matrix.offsets[user + 1]; ++k) {
        left[k] = summary.standardise(matrix.values[k]) - start.users.biases[user] -
                  start.items.biases[matrix.indices[k]];
        if (matrix.weight(k) == 0) left[k] = 0;
      }
    }
  });
  matrix.values = std::move(left);
  return matrix;
}

void start_factors(Start& start, const Ratings& train, const Summary& summary,
                   const FactorOptions& options, Units uniform_units, const Team& team) {
  const int rank = options.rank;
  const Index users = train.users.size();
  const Index items = train.items.size();
  const Random random(options.seed);
  const auto to_standard = static_cast<float>(std::sqrt(summary.per_spread));
  Factors& p = start.users.factors;
  Factors& q = start.items.factors;

  switch (options.init) {
    case Init::kNormal: {
      // Small, so that the strong factors grow before those that would fit noise.
      const auto scale = static_cast<float>(0.1 * std::sqrt(start.noise / std::max(rank, 32)));
      const auto draw = [scale](Random& stream) { return scale * stream.bell(); };
      p = random_factors(users, rank, random.stream(0), team, draw);
      q = random_factors(items, rank, random.stream(1), team, draw);
      if (!options.biases) {  // The first factor starts as the mean.
        const auto mean = static_cast<float>(summary.mean * summary.per_spread);
        const float root = std::sqrt(std::abs(mean));
        for (Index user = 0; user < users; ++user) *p.row(user) += root;
        for (Index item = 0; item < items; ++item) *q.row(item) += std::copysign(root, mean);
      }
      return;
    }
    case Init::kUniform: {
      const float width = uniform_units == Units::kRatings ? to_standard : 1;
      const auto draw = [scale = width / static_cast<float>(rank)](Random& stream) {
        return scale * stream.uniform();
      };
      p = random_factors(users, rank, random.stream(0), team, draw);
      q = random_factors(items, rank, random.stream(1), team, draw);
      return;
    }
    case Init::kSvd:
      require(summary.cluster.members() == 1, "init='svd' needs all ratings on one machine");
      std::tie(p, q) = truncated_svd(residuals(train, summary, start, team), rank, random, team);
      return;
    case Init::kGiven:
      p = given(options.user_start, "users", users, rank, to_standard, team);
      q = given(options.item_start, "items", items, rank, to_standard, team);
      return;
  }
}

}  // namespace

Start make_start(const Ratings& train, const Summary& summary, const FactorOptions& options,
                 Units uniform_units, const Team& team) {
  BiasSolver solver(train.by_user, summary, options.reg_user_bias, options.reg_item_bias, team);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const double before = solver.squared_errors();
    solver.sweep();
    if (std::abs(before - solver.squared_errors()) <= kSettledShare * before) break;
  }

  const auto biases = [&](const std::vector<double>& solved) {
    return options.biases ? Array<float>(solved.begin(), solved.end())
                          : Array<float>(solved.size(), 0);
  };
  Start start{{biases(solver.users().values), {}},
              {biases(solver.items().values), {}},
              solver.users().penalty,
              solver.items().penalty,
              std::sqrt(solver.noise())};
  summary.cluster.all_gather(start.users.biases, summary.cluster.users());
  if (options.init == Init::kNormal || (options.init == Init::kUniform && options.biases)) {
    start.plateau = 0.98 * solver.squared_errors();
  }
  start_factors(start, train, summary, options, uniform_units, team);
  return start;
}

}  // namespace rankfold
