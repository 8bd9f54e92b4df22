// Parameters while they are being worked out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "rankfold/model.h"
#include "support/random.h"
#include "support/team.h"

namespace rankfold {

enum class Role : std::uint8_t { kUser, kItem };

inline const char* name_of(Role role) { return role == Role::kUser ? "user" : "item"; }

/// The users, or the items.
struct Side {
  Array<float> biases;
  Factors factors;
};

/// The result sees later changes to the side, so there must be none once it is handed out.
inline Parameters share(const std::shared_ptr<const Side>& side) {
  const Factors& factors = side->factors;
  return {{side->biases, side}, {factors.rows(), factors.rank(), {factors.values(), side}}};
}

inline Parameters share(Side&& side) {
  return share(std::make_shared<const Side>(std::move(side)));
}

/// In standard units. Models of events have no others.
struct Loss {
  double errors = 0;  // sum w e^2
  double penalties = 0;

  void operator+=(const Loss& other) {
    errors += other.errors;
    penalties += other.penalties;
  }
};

/// Factors whose rows are written by fill(row, factors), and then padded.
template <class Fill>
Factors fill_factors(std::int64_t rows, int rank, const Team& team, const Fill& fill) {
  Factors factors(rows, rank);
  team.parallel_for(Cuts::every(kGrain / (rank + 4), rows), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row) {
      fill(row, factors.row(row));
      std::fill(factors.row(row) + rank, factors.row(row + 1), 0.0F);
    }
  });
  return factors;
}

/// Row k of the result is row source(k) of `side`, or zeros for kUnknown.
template <class AnySide, class Source>
Side rearranged(const AnySide& side, std::int64_t rows, const Source& source, const Team& team) {
  const int rank = side.factors.rank();
  Array<float> biases(rows, 0);
  Factors factors = fill_factors(rows, rank, team, [&](std::int64_t k, float* out) {
    const Index row = source(k);
    if (row == kUnknown) {
      std::fill_n(out, rank, 0.0F);
    } else {
      std::copy_n(side.factors.row(row), rank, out);
      biases[k] = side.biases[row];
    }
  });
  return {std::move(biases), std::move(factors)};
}

template <class AnySide>
Side rearranged(const AnySide& side, std::span<const Index> sources, const Team& team) {
  return rearranged(side, std::ssize(sources), [&](std::int64_t k) { return sources[k]; }, team);
}

inline Side zeros(std::int64_t rows, int rank) {
  return {Array<float>(rows, 0), {rows, rank, Array<float>(rows * detail::padded(rank), 0)}};
}

inline void copy_row(const Side& from, Index row, Side& to, Index to_row) {
  std::copy_n(from.factors.row(row), to.factors.rank(), to.factors.row(to_row));
  to.biases[to_row] = from.biases[row];
}

template <class AnySide>
void add_row(const AnySide& from, Index row, float scale, Side& to, Index to_row) {
  for (int k = 0; k < from.factors.rank(); ++k)
    to.factors.row(to_row)[k] += scale * from.factors.row(row)[k];
  to.biases[to_row] += scale * from.biases[row];
}

/// Multiplies the biases by `scale`, and the factors by its root, which multiplies every score by
/// it. Returns whether the results are all finite.
bool rescale(Side& side, double scale, const Team& team);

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
