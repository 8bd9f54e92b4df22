// Products and factorisations of dense matrices, which are held as Factors.
#pragma once

#include <utility>
#include <valarray>
#include <vector>

#include "kernels/kernels.h"
#include "rankfold/array.h"
#include "support/team.h"

namespace rankfold {

using DoubleRows = std::vector<std::valarray<double>>;

/// out = `count` rows of left, from `first`, times right.
void multiply_rows(const Factors& left, std::int64_t first, std::int64_t count,
                   const Factors& right, kernels::Triangle triangle, float* out);

Factors multiply(const Factors& left, const Factors& right, kernels::Triangle triangle,
                 const Team& team);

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
