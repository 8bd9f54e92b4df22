#include "solve/ridge.h"

#include <algorithm>
#include <utility>
#include <valarray>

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

}  // namespace

Ridge::Ridge(const SparseMatrix& features, double penalty, const Team& team)
    : features_(features),
      transposed_(transpose(features, team).finish()),
      penalty_(static_cast<float>(penalty)),
      team_(team) {}

Factors Ridge::solve(const Factors& targets, const std::vector<float>& trust) const {
  Factors residual = gather_back(targets, trust);
  Factors direction = residual;
  Factors weights = zeros(residual.rows(), residual.rank()).factors;
  const PerColumn ones(1, residual.rank());
  PerColumn size = dots(residual, residual, team_);
  const PerColumn enough = size * kSettled;
  for (int step = 0; step < kMostSteps && PerColumn(size - enough).max() > 0; ++step) {
    Factors image = gather_back(multiply(features_, direction, team_), trust);
    combine(image, ones, direction, penalty_ * ones, team_);
    const PerColumn length = ratio(size, dots(direction, image, team_));
    combine(weights, ones, direction, length, team_);
    combine(residual, ones, image, -length, team_);
    const PerColumn last_size = std::exchange(size, dots(residual, residual, team_));
    combine(direction, ratio(size, last_size), residual, ones, team_);
  }
  return weights;
}

// features' diag(trust) y
Factors Ridge::gather_back(Factors y, const std::vector<float>& trust) const {
  team_.parallel_for(cuts_of(y), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row)
      std::for_each(y.row(row), y.row(row + 1), [scale = trust[row]](float& x) { x *= scale; });
  });
  return multiply(transposed_, y, team_);
}

}  // namespace rankfold
