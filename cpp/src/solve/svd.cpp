// Randomised subspace iteration: multiply a random basis by A and A' in turn, and make it
// orthonormal after each product.
#include "solve/svd.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <valarray>
#include <vector>

#include "data/sparse.h"
#include "kernels/kernels.h"
#include "solve/dense.h"
#include "solve/side.h"

namespace rankfold {
namespace {

constexpr int kRounds = 4;
constexpr int kSpareColumns = 8;      // They speed up the convergence of the wanted ones.
constexpr double kNegligible = 1e-6;  // Of the largest eigenvalue of a Gram matrix of floats.

using Vector = std::valarray<double>;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(std::begin(a), std::end(a), std::begin(b), 0.0);
}

void rotate(Vector& a, Vector& b, double angle) {
  const double cos = std::cos(angle);
  const double sin = std::sin(angle);
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double x = a[k];
    const double y = b[k];
    a[k] = cos * x + sin * y;
    b[k] = cos * y - sin * x;
  }
}

// One-sided Jacobi: rotating the rows of a positive semi-definite matrix until they are
// orthogonal leaves each as an eigenvector times its eigenvalue. They end up largest first.
void diagonalise(DoubleRows& rows, const Team& team) {
  constexpr int kMostSweeps = 30;
  constexpr double kOrthogonal = 1e-12;  // A squared cosine that floats cannot tell from 0.
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
    rotated = false;
    std::vector<double> squares(rows.size());
    for (std::size_t a = 0; a < rows.size(); ++a) squares[a] = dot(rows[a], rows[a]);
    for (std::size_t a = 0; a < rows.size(); ++a) {
      team.poll();
      for (std::size_t b = a + 1; b < rows.size(); ++b) {
        const double product = dot(rows[a], rows[b]);
        const double gap = squares[a] - squares[b];
        if (product * product <= kOrthogonal * squares[a] * squares[b] && gap >= 0) continue;
        rotate(rows[a], rows[b], std::atan2(2 * product, gap) / 2);
        const double moved = (std::hypot(2 * product, gap) - gap) / 2;
        squares[a] += moved;
        squares[b] -= moved;
        rotated = true;
      }
    }
  }
}

// Y'Y = W s^2 W'
struct Directions {
  Directions(const Factors& y, const Team& team) : vectors(gram(y, team)), singular(y.rank()) {
    diagonalise(vectors, team);
    const double largest = std::sqrt(dot(vectors[0], vectors[0]));
    for (int k = 0; k < y.rank(); ++k) {
      const double value = std::sqrt(dot(vectors[k], vectors[k]));
      singular[k] = value > kNegligible * largest ? std::sqrt(value) : 0;
      vectors[k] *= singular[k] > 0 ? 1 / value : 0;
    }
  }

  // The first columns of W s^power.
  Factors scaled(int rank, double power, const Team& team) const {
    std::vector<double> scales(rank);
    for (int k = 0; k < rank; ++k) scales[k] = singular[k] > 0 ? std::pow(singular[k], power) : 0;
    return fill_factors(std::ssize(vectors), rank, team, [&](std::int64_t row, float* out) {
      for (int k = 0; k < rank; ++k) out[k] = static_cast<float>(scales[k] * vectors[k][row]);
    });
  }

  DoubleRows vectors;
  std::vector<double> singular;
};

// Replaces Y by its left singular vectors, Y W / s, and returns s.
std::vector<double> orthonormalise(Factors& y, const Team& team) {
  const Directions directions(y, team);
  y = multiply(y, directions.scaled(y.rank(), -1, team), kernels::Triangle::kNone, team);
  return directions.singular;
}

// The first `rank` columns, each times its scale.
Factors leading_columns(const Factors& y, int rank, const std::vector<float>& scales,
                        const Team& team) {
  return fill_factors(y.rows(), rank, team, [&](std::int64_t row, float* out) {
    for (int k = 0; k < rank; ++k) out[k] = k < y.rank() ? y.row(row)[k] * scales[k] : 0;
  });
}

}  // namespace

std::pair<Factors, Factors> truncated_svd(const SparseMatrix& matrix, int rank, Random random,
                                          const Team& team) {
  const SparseMatrix transposed = transpose(matrix, team).finish();
  const int width = std::min(rank, std::min(matrix.rows(), matrix.columns)) + kSpareColumns;
  Factors v = random_factors(matrix.columns, width, random, team, std::mem_fn(&Random::bell));
  std::vector<double> singular;
  for (int round = 0; round < kRounds; ++round) {
    Factors u = multiply(matrix, v, team);
    orthonormalise(u, team);
    v = multiply(transposed, u, team);
    singular = orthonormalise(v, team);
  }

  // A V = U S
  std::vector<float> roots;
  std::vector<float> inverse_roots;
  for (const double value : singular) {
    roots.push_back(static_cast<float>(std::sqrt(value)));
    inverse_roots.push_back(value > 0 ? 1 / roots.back() : 0);
  }
  return {leading_columns(multiply(matrix, v, team), rank, inverse_roots, team),
          leading_columns(v, rank, roots, team)};
}

// With L'L = U'U, the matrix is  (L inverse(U)) (R U')',  and the first of those is orthonormal.
std::pair<Factors, Factors> truncated_product(const Factors& left, const Factors& right, int rank,
                                              const Team& team) {
  using kernels::Triangle;
  const CholeskyRoot root(gram(left, team), team);
  const Factors rest = multiply(right, root.transposed, Triangle::kLowerRight, team);
  const Directions directions(rest, team);
  rank = std::min(rank, left.rank());
  const Factors turn =
      multiply(root.inverse, directions.scaled(rank, 0.5, team), Triangle::kNone, team);
  return {multiply(left, turn, Triangle::kNone, team),
          multiply(rest, directions.scaled(rank, -0.5, team), Triangle::kNone, team)};
}

}  // namespace rankfold
