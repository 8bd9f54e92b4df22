// The passes over one row's entries that every least-squares method is made of.
#pragma once

#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

/// A row's unknowns, or a direction among them.
template <class S>
struct Point {
  typename S::Vector factors[S::kMostVectors];
  float bias;
};

template <class S>
RANKFOLD_INLINE float factor_dot(S shape, const Point<S>& a, const Point<S>& b) {
  typename S::Vector products{};
  for (std::int64_t v = 0; v < shape.vectors(); ++v) products += a.factors[v] * b.factors[v];
  return sum(products);
}

/// Below, f is an entry's row on the other side, followed by a 1 for the bias, and s = f . x.
template <class S>
class RowEntries {
 public:
  RowEntries(S shape, const SolveJob& job, std::int64_t row)
      : shape_(shape),
        job_(job),
        begin_(job.entries.offsets[row]),
        end_(job.entries.offsets[row + 1]) {}

  struct Totals {
    float errors;  // sum w (t - s)^2 - w0 s^2
    float weight;  // sum w
  };

  /// Sets `pull` to half the downhill gradient of the errors: sum (w (t - s) + w0 s) f.
  Totals pull_at(const Point<S>& x, Point<S>& pull) const {
    Float4 errors{};
    Float4 weight{};
    sweep(x, &pull, [&](std::int64_t k, Float4 scores, Int4 present) {
      Float4 misses = load_or_ones(job_.entries.values, k) - scores;
      if (job_.other.biases != nullptr)
        misses -= gather(job_.other.biases, job_.entries.indices + k);
      const Float4 weights = present ? load_or_ones(job_.weights, k) : Float4{};
      const Float4 relief = present ? job_.missing_weight * scores : Float4{};
      errors += weights * misses * misses - relief * scores;
      weight += weights;
      return weights * misses + relief;
    });
    return {sum(errors), sum(weight)};
  }

  /// With H = sum (w - w0) f f', returns d' H d, and sets `image`, unless it is null, to H d.
  float curvature_along(const Point<S>& d, Point<S>* image) const {
    Float4 curvature{};
    sweep(d, image, [&](std::int64_t k, Float4 changes, Int4 present) {
      const Float4 excess = load_or_ones(job_.weights, k) - job_.missing_weight;
      const Float4 scales = present ? excess * changes : Float4{};
      curvature += scales * changes;
      return scales;
    });
    return sum(curvature);
  }

 private:
  using V = typename S::Vector;
  // A block's products are all taken before its rows are added up, while they are in the cache.
  static constexpr int kBlock = 24;
  static_assert(kBlock + 4 <= kEntriesReadAhead);

  static RANKFOLD_INLINE Float4 load_or_ones(const float* values, std::int64_t k) {
    return values == nullptr ? Float4{} + 1 : load<Float4>(values + k);
  }

  // total = sum of scales_of(k, f . x, present) f, over entries k .. k + 3 at a time. The last four
  // may run into the next row; those are not `present`.
  RANKFOLD_INLINE void sweep(const Point<S>& x, Point<S>* total, const auto& scales_of) const {
    const std::int32_t* const indices = job_.entries.indices;
    const float* const others = job_.other.factors;
    Point<S> sums;
    for (std::int64_t v = 0; v < shape_.vectors(); ++v) sums.factors[v] = V{};
    Float4 bias_sums{};
    for (std::int64_t first = begin_; first < end_; first += kBlock) {
      const int count = static_cast<int>(end_ - first < kBlock ? end_ - first : kBlock);
      float scales[kBlock];
      Int4 places{0, 1, 2, 3};
      for (int k = 0; k < count; k += 4, places += 4) {
        prefetch(first + k + kBlock, 0);
        if (total == nullptr) prefetch(first + k + kBlock, 2);
        const FourRows<S> four(shape_, others, indices + first + k);
        const Float4 dots = row_dots(shape_, OneRow<V>{x.factors}, four);
        const Float4 found = scales_of(first + k, dots + x.bias, places < count);
        bias_sums += found;
        save(found, scales + k);
      }
      for (int k = 0; total != nullptr && k < count; k += 4) {
        prefetch(first + k + kBlock, 2);
        const FourRows<S> four(shape_, others, indices + first + k);
        for (std::int64_t v = 0; v < shape_.vectors(); ++v) {
          for (int j = 0; j < 4; ++j) sums.factors[v] += scales[k + j] * four.at(j, v);
        }
      }
    }
    if (total == nullptr) return;
    for (std::int64_t v = 0; v < shape_.vectors(); ++v) total->factors[v] = sums.factors[v];
    total->bias = sum(bias_sums);
  }

  // Two cache lines of four rows. Beyond a row's first four, the hardware fetches the rest.
  RANKFOLD_INLINE void prefetch(std::int64_t k, std::int64_t line) const {
    for (int j = 0; j < 4; ++j) {
      const float* const row = job_.other.factors + job_.entries.indices[k + j] * shape_.floats();
      for (auto at = 16 * line; at < 16 * (line + 2) && at < shape_.floats(); at += 16) {
        __builtin_prefetch(row + at);
      }
    }
  }

  S shape_;
  const SolveJob& job_;
  std::int64_t begin_;
  std::int64_t end_;
};

/// One row's problem: its entries, its unknowns and their penalties.
template <class S>
struct RowProblem {
  RowProblem(S of_shape, const SolveJob& of_job, std::int64_t at_row)
      : shape(of_shape),
        job(of_job),
        row(at_row),
        entries(shape, job, row),
        penalty(job.penalty * (job.penalty_scales == nullptr ? 1 : job.penalty_scales[row])) {
    for (std::int64_t v = 0; v < shape.vectors(); ++v)
      x.factors[v] = shape.row(job.factors, place())[v];
    x.bias = has_bias() ? job.biases[row] : 0;
  }

  bool has_bias() const { return job.biases != nullptr; }
  std::int64_t place() const { return row - job.entries.begin; }

  /// Adds the penalties' pull at x to the entries'.
  RANKFOLD_INLINE void add_penalties(const Point<S>& pull, Point<S>& total) const {
    for (std::int64_t v = 0; v < shape.vectors(); ++v) {
      const auto prior =
          job.priors == nullptr ? typename S::Vector{} : shape.row(job.priors, place())[v];
      total.factors[v] = pull.factors[v] + penalty * (prior - x.factors[v]);
    }
    total.bias = has_bias() ? pull.bias - job.bias_penalty * x.bias : 0;
  }

  RANKFOLD_INLINE void store() const {
    for (std::int64_t v = 0; v < shape.vectors(); ++v)
      shape.row(job.factors, place())[v] = x.factors[v];
    if (has_bias()) job.biases[row] = x.bias;
  }

  S shape;
  const SolveJob& job;
  std::int64_t row;
  RowEntries<S> entries;
  float penalty;
  Point<S> x;
};

}  // namespace
}  // namespace rankfold::kernels
