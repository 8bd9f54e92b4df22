#include "solve/dense.h"

#include <algorithm>

#include "solve/side.h"

namespace rankfold {

using kernels::Triangle;

void multiply_rows(const Factors& left, std::int64_t first, std::int64_t count,
                   const Factors& right, Triangle triangle, float* out) {
  kernels::active().multiply_dense({left.row(first), count, left.rank(), left.stride(), 1},
                                   right.row(0), right.stride(), triangle, out);
}

Factors multiply(const Factors& left, const Factors& right, Triangle triangle, const Team& team) {
  Factors product(left.rows(), right.rank());
  team.parallel_for(Cuts::every(kGrain / left.stride(), left.rows()), [&](auto begin, auto end) {
    multiply_rows(left, begin, end - begin, right, triangle, product.row(begin));
  });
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
