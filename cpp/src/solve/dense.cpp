#include "solve/dense.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "data/sparse.h"

namespace rankfold {
namespace {

using kernels::Triangle;

template <class Storage>
Factors sparse_product(const SparseMatrix& left, const BasicFactors<Storage>& right,
                       const Team& team) {
  Factors product(left.rows(), right.rank());
  team.parallel_for(row_cuts(left, right.stride() / 4), [&](auto begin, auto end) {
    kernels::active().multiply_sparse(
        {left.offsets.data(), left.indices.data(), left.values.data(), begin, end}, right.row(0),
        right.stride(), product.row(0));
  });
  return product;
}

}  // namespace

Factors multiply(const SparseMatrix& left, const Factors& right, const Team& team) {
  return sparse_product(left, right, team);
}

Side multiply(const SparseMatrix& left, const Parameters& right, const Team& team) {
  Side product{Array<float>(left.rows(), 0), sparse_product(left, right.factors, team)};
  team.parallel_for(row_cuts(left), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      for (auto k = left.offsets[row]; k < left.offsets[row + 1]; ++k)
        product.biases[row] += left.values[k] * right.biases[left.indices[k]];
    }
  });
  return product;
}

Array<float> scores_at(const SparseMatrix& pattern, const Parameters& rows,
                       const Parameters& columns, const Team& team) {
  Array<float> scores(pattern.size());
  team.parallel_for(row_cuts(pattern, 16), [&](auto begin, auto end) {
    std::vector<Index> owners;
    for (auto row = begin; row < end; ++row)
      owners.insert(owners.end(), pattern.length(row), static_cast<Index>(row));
    const std::int64_t first = pattern.offsets[begin];
    kernels::active().score({rows.factors.row(0), rows.biases.data()},
                            {columns.factors.row(0), columns.biases.data()}, rows.factors.stride(),
                            owners.data(), pattern.indices.data() + first, std::ssize(owners),
                            scores.data() + first);
  });
  return scores;
}

void normalise(std::span<const float> vector, float* out) {
  const auto square = [](double x) { return x * x; };
  const double squares =
      std::transform_reduce(vector.begin(), vector.end(), 0.0, std::plus(), square);
  const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (const float x : vector) *out++ = static_cast<float>(scale * x);
}

void multiply_rows(const Factors& left, std::int64_t first, std::int64_t count,
                   const Factors& right, Triangle triangle, float* out) {
  kernels::active().multiply_dense({left.row(first), count, left.rank(), left.stride(), 1},
                                   right.row(0), right.stride(), triangle, out);
}

void multiply(const Factors& left, const Factors& right, Triangle triangle, Factors& product,
              const Team& team) {
  team.parallel_for(Cuts::every(kGrain / left.stride(), left.rows()), [&](auto begin, auto end) {
    multiply_rows(left, begin, end - begin, right, triangle, product.row(begin));
  });
}

Factors multiply(const Factors& left, const Factors& right, Triangle triangle, const Team& team) {
  Factors product(left.rows(), right.rank());
  multiply(left, right, triangle, product, team);
  return product;
}

// Short runs of rows are multiplied in floats, and added up in doubles.
template <class Storage>
DoubleRows gram(const BasicFactors<Storage>& y, const Team& team) {
  constexpr std::int64_t kRun = 128;
  constexpr std::int64_t kMostParts = 64;
  const int rank = y.rank();
  const DoubleRows zeros(rank, std::valarray<double>(rank));
  const Cuts cuts =
      Cuts::every(std::max({4 * kRun, std::int64_t{4} * rank, y.rows() / kMostParts}), y.rows());
  std::vector<DoubleRows> parts(cuts.parts());
  team.parallel_for(cuts.parts(), [&](std::int64_t part) {
    parts[part] = zeros;
    Factors product(rank, rank);
    for (auto first = cuts.begin(part); first < cuts.end(part); first += kRun) {
      team.poll();
      const std::int64_t run = std::min(kRun, cuts.end(part) - first);
      kernels::active().multiply_dense({y.row(first), rank, run, 1, y.stride()}, y.row(first),
                                       y.stride(), Triangle::kUpperResult, product.row(0));
      for (int r = 0; r < rank; ++r) {
        for (int c = r; c < rank; ++c) parts[part][r][c] += product.row(r)[c];
      }
    }
  });

  DoubleRows total = zeros;
  for (int r = 0; r < rank; ++r) {
    for (const DoubleRows& part : parts) total[r] += part[r];
    for (int c = 0; c < r; ++c) total[r][c] = total[c][r];
  }
  return total;
}

template DoubleRows gram(const Factors&, const Team&);
template DoubleRows gram(const SharedFactors&, const Team&);

// Factorising [A I] leaves [U inverse(U')].
CholeskyRoot::CholeskyRoot(const DoubleRows& matrix, const Team& team) {
  constexpr int kRowsAtOnce = 16;
  const auto size = static_cast<int>(matrix.size());
  Factors both = fill_factors(size + 3, 2 * size, team, [&](std::int64_t r, float* row) {
    std::fill_n(row, 2 * size, 0.0F);
    if (r >= size) return;
    for (int c = 0; c < size; ++c) row[c] = static_cast<float>(matrix[r][c]);
    row[r] *= kernels::kDamping;
    row[size + r] = 1;
  });
  for (int first = 0; first < size; first += kRowsAtOnce) {
    team.poll();
    kernels::active().factorise(both.row(0), both.stride(), size, first,
                                std::min(first + kRowsAtOnce, size));
  }

  const auto square = [&](const auto& element) {
    return fill_factors(size, size, team, [&](std::int64_t r, float* row) {
      for (int c = 0; c < size; ++c) row[c] = element(r, c);
    });
  };
  transposed = square([&](auto r, auto c) { return c <= r ? both.row(c)[r] : 0; });
  inverse = square([&](auto r, auto c) { return both.row(c)[size + r]; });
  inverse_transposed = square([&](auto r, auto c) { return both.row(r)[size + c]; });
}

}  // namespace rankfold
