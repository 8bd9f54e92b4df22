// Products and factorisations of dense matrices, which are held as Factors.
#pragma once

#include <span>
#include <utility>
#include <valarray>
#include <vector>

#include "kernels/kernels.h"
#include "solve/side.h"
#include "support/team.h"

namespace rankfold {

using DoubleRows = std::vector<std::valarray<double>>;

/// out = `count` rows of left, from `first`, times right.
void multiply_rows(const Factors& left, std::int64_t first, std::int64_t count,
                   const Factors& right, kernels::Triangle triangle, float* out);

void multiply(const Factors& left, const Factors& right, kernels::Triangle triangle,
              Factors& product, const Team& team);
Factors multiply(const Factors& left, const Factors& right, kernels::Triangle triangle,
                 const Team& team);

Factors multiply(const SparseMatrix& left, const Factors& right, const Team& team);
/// The biases count as one more column.
Side multiply(const SparseMatrix& left, const Parameters& right, const Team& team);

/// For each entry of the pattern, its row's factors . its column's, plus both their biases.
Array<float> scores_at(const SparseMatrix& pattern, const Parameters& rows,
                       const Parameters& columns, const Team& team);

/// To a length of 1. A vector of zeros stays one.
void normalise(std::span<const float> vector, float* out);

template <class Storage>
Factors directions_of(const BasicFactors<Storage>& vectors, const Team& team) {
  return fill_factors(vectors.rows(), vectors.rank(), team, [&](std::int64_t row, float* out) {
    normalise({vectors.row(row), vectors.row(row) + vectors.rank()}, out);
  });
}

/// Y'Y
template <class Storage>
DoubleRows gram(const BasicFactors<Storage>& y, const Team& team);

/// The upper triangular U for which U'U is a positive semi-definite matrix. Where that is singular,
/// U and its inverse have rows of zeros.
struct CholeskyRoot {
  CholeskyRoot(const DoubleRows& matrix, const Team& team);

  Factors transposed;
  Factors inverse;
  Factors inverse_transposed;
};

}  // namespace rankfold
