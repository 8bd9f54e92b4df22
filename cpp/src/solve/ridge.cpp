#include "solve/ridge.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <valarray>
#include <vector>

#include "data/sparse.h"
#include "solve/dense.h"

namespace rankfold {
namespace {

constexpr int kMostSteps = 30;
constexpr float kSettled = 1e-4F;  // Of the first squared residual.

using PerColumn = std::valarray<float>;  // A number for each column of a matrix.

Cuts cuts_of(const Factors& matrix) { return Cuts::every(kGrain / matrix.stride(), matrix.rows()); }

PerColumn ratio(PerColumn a, const PerColumn& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] = b[k] > 1e-30F ? a[k] / b[k] : 0;
  return a;
}

// a = keep a + add b
void combine(Factors& a, const PerColumn& keep, const Factors& b, const PerColumn& add,
             const Team& team) {
  team.parallel_for(cuts_of(a), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      for (int k = 0; k < a.rank(); ++k)
        a.row(row)[k] = keep[k] * a.row(row)[k] + add[k] * b.row(row)[k];
    }
  });
}

PerColumn dots(const Factors& a, const Factors& b, const Team& team) {
  const Cuts cuts = cuts_of(a);
  std::vector<PerColumn> parts(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    PerColumn sums(a.rank());
    for (auto row = cuts.begin(part); row < cuts.end(part); ++row) {
      for (int k = 0; k < a.rank(); ++k) sums[k] += a.row(row)[k] * b.row(row)[k];
    }
    parts[part] = std::move(sums);
  });
  PerColumn total(a.rank());
  for (const PerColumn& part : parts) total += part;
  return total;
}

Factors scaled_rows(Factors matrix, std::span<const float> scales, const Team& team) {
  team.parallel_for(cuts_of(matrix), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      std::for_each(matrix.row(row), matrix.row(row + 1),
                    [scale = scales[row]](float& x) { x *= scale; });
    }
  });
  return matrix;
}

}  // namespace

SparseMatrix with_constant(const SparseMatrix& features, const Team& team) {
  SparseDraft ones{1, Array<std::int64_t>(features.offsets.size()),
                   Array<Index>(features.rows(), 0), Array<float>(features.rows(), 1)};
  std::iota(ones.offsets.begin(), ones.offsets.end(), 0);
  return side_by_side(std::array{features, ones.finish()}, team);
}

Ridge::Ridge(const SparseMatrix& features, double penalty, const Team& team)
    : penalty_(static_cast<float>(penalty)), team_(team) {
  std::vector<Index> described;
  std::vector<Index> blank;
  for (Index row = 0; row < features.rows(); ++row)
    (features.length(row) > 0 ? described : blank).push_back(row);

  SparseDraft pools{features.rows(),
                    Array<std::int64_t>(described.size() + 1),
                    {described.begin(), described.end()}};
  std::iota(pools.offsets.begin(), pools.offsets.end(), 0);
  pools.indices.insert(pools.indices.end(), blank.begin(), blank.end());
  pools.offsets.push_back(features.rows());
  pools_ = pools.finish();

  described.push_back(kUnknown);
  inputs_ = with_constant(take_rows(features, described, team), team);
  transposed_ = transpose(inputs_, team).finish();
}

Factors Ridge::solve(const Factors& targets, std::span<const float> trust) const {
  SparseMatrix trusted = pools_;
  trusted.values = gathered<float>(trust, pools_.indices);
  std::vector<float> pooled_trust;
  for (Index pool = 0; pool < trusted.rows(); ++pool) {
    const auto members = trusted.row(pool).values;
    pooled_trust.push_back(static_cast<float>(std::reduce(members.begin(), members.end(), 0.0)));
  }

  Factors residual = multiply(transposed_, multiply(trusted, targets, team_), team_);
  Factors direction = residual;
  Factors weights = zeros(residual.rows(), residual.rank()).factors;
  const PerColumn ones(1, residual.rank());
  PerColumn size = dots(residual, residual, team_);
  const PerColumn enough = size * kSettled;
  for (int step = 0; step < kMostSteps && PerColumn(size - enough).max() > 0; ++step) {
    const Factors fitted = scaled_rows(multiply(inputs_, direction, team_), pooled_trust, team_);
    Factors image = multiply(transposed_, fitted, team_);
    combine(image, ones, direction, penalty_ * ones, team_);
    const PerColumn length = ratio(size, dots(direction, image, team_));
    combine(weights, ones, direction, length, team_);
    combine(residual, ones, image, -length, team_);
    const PerColumn last_size = std::exchange(size, dots(residual, residual, team_));
    combine(direction, ratio(size, last_size), residual, ones, team_);
  }
  return weights;
}

}  // namespace rankfold
