#pragma once

#include <algorithm>
#include <cstdint>

#include "rankfold/array.h"
#include "support/random.h"
#include "support/team.h"

namespace rankfold {

/// Factors whose rows are written by fill(row, factors), and then padded.
template <class Fill>
Factors fill_factors(std::int64_t rows, int rank, const Team& team, const Fill& fill) {
  Factors factors(rows, rank);
  team.parallel_for(Cuts::every(kGrain / factors.stride(), rows), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      fill(row, factors.row(row));
      std::fill(factors.row(row) + rank, factors.row(row + 1), 0.0F);
    }
  });
  return factors;
}

/// Factors from draw(stream), with a stream for each row.
template <class Draw>
Factors random_factors(std::int64_t rows, int rank, Random random, const Team& team,
                       const Draw& draw) {
  return fill_factors(rows, rank, team, [&](std::int64_t row, float* factors) {
    Random stream = random.stream(row);
    for (int k = 0; k < rank; ++k) factors[k] = draw(stream);
  });
}

}  // namespace rankfold
