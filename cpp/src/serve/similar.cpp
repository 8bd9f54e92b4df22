#include "serve/similar.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "solve/side.h"
#include "support/require.h"

namespace rankfold {
namespace {

// A vector of zeros stays one.
void normalise(const float* vector, int rank, float* out) {
  const auto square = [](double x) { return x * x; };
  const double squares = std::transform_reduce(vector, vector + rank, 0.0, std::plus(), square);
  const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (int k = 0; k < rank; ++k) out[k] = static_cast<float>(scale * vector[k]);
}

Catalogue directions_of(const SharedFactors& factors, const Team& team) {
  require(factors.rank() > 0, "similarity compares factors, and this model has none");
  const auto direction = [&](std::int64_t row, float* out) {
    normalise(factors.row(row), factors.rank(), out);
  };
  return {share(Side{Array<float>(factors.rows(), 0),
                     fill_factors(factors.rows(), factors.rank(), team, direction)}),
          0, team};
}

}  // namespace

Neighbours::Neighbours(IdMap ids, SharedFactors factors, const Team& team)
    : ids_(std::move(ids)),
      factors_(std::move(factors)),
      directions_(directions_of(factors_, team)) {}

std::vector<Listed> Neighbours::nearest(Index row, const Query& query, const Team& team) const {
  Array<float> direction(factors_.rank());
  normalise(factors_.row(row), factors_.rank(), direction.data());
  auto list =
      best_of(directions_, ids_, {direction.data(), {&row, 1}}, 0, query.n, query.filter, team);
  for (Listed& near : list) near.score = std::clamp(near.score, -1.0F, 1.0F);
  return list;
}

}  // namespace rankfold
