#pragma once

#include "kernels/four_rows.h"

namespace rankfold::kernels {
namespace {

template <class S, class V = typename S::Vector>
RANKFOLD_INLINE float squared_norm(S shape, const V* x) {
  V squares{};
  for (std::int64_t k = 0; k < shape.vectors(); ++k) squares += x[k] * x[k];
  return sum(squares);
}

// A row's objective is a parabola along its direction d, with its lowest point at
//   (gradient . d) / (sum w (other . d)^2 + penalty |d|^2)
template <class S, class V = typename S::Vector>
RANKFOLD_INLINE float best_rate(S shape, const DescentJob& job, std::int64_t row, const V* gradient,
                                float bias_gradient) {
  const float bias_direction = job.bias_share * bias_gradient;
  Float4 squares{};
  for_each_four(job.ratings, row, [&](const std::int32_t* columns, Float4, Float4 weights) {
    const Float4 change =
        FourRows<S>(shape, job.other.factors, columns).dots(gradient) + bias_direction;
    squares += weights * change * change;
  });
  const float length = squared_norm(shape, gradient);
  const float curvature =
      sum(squares) + job.penalty * length + job.bias_penalty * bias_direction * bias_direction;
  return curvature > 0 ? (length + bias_gradient * bias_direction) / curvature : 0;
}

template <bool kBiases, class S>
DescentResult descend_rows(S shape, const DescentJob job) {
  using V = typename S::Vector;
  DescentResult result{};
  for (std::int64_t row = job.ratings.begin; row < job.ratings.end; ++row) {
    const V* own = shape.row(job.own.factors, row);
    const float bias = job.own.biases[row];

    V gradient[S::kMostVectors];  // Downhill, and halved.
    for (std::int64_t k = 0; k < shape.vectors(); ++k) gradient[k] = -job.penalty * own[k];
    Float4 all_pulls{};
    Float4 squared_errors{};
    for_each_four(job.ratings, row,
                  [&](const std::int32_t* columns, Float4 ratings, Float4 weights) {
                    const FourRows<S> others(shape, job.other.factors, columns);
                    if (kBiases) ratings -= gather(job.other.biases, columns) + bias;
                    const Float4 errors = ratings - others.dots(own);
                    const Float4 pulls = weights * errors;
                    others.add_to(gradient, pulls);
                    if (kBiases) all_pulls += pulls;
                    squared_errors += pulls * errors;
                  });
    const float bias_gradient = sum(all_pulls) - job.bias_penalty * bias;

    const float rate =
        job.rate > 0 ? job.rate : best_rate(shape, job, row, gradient, bias_gradient);
    V* next = shape.row(job.next_factors, row);
    for (std::int64_t k = 0; k < shape.vectors(); ++k) next[k] = own[k] + rate * gradient[k];
    const float next_bias = bias + rate * job.bias_share * bias_gradient;
    job.next_biases[row] = next_bias;

    result.errors_before += sum(squared_errors);
    result.penalty_after +=
        job.penalty * squared_norm(shape, next) + job.bias_penalty * next_bias * next_bias;
  }
  return result;
}

DescentResult descend(const DescentJob& job) {
  return with_shape(job.stride, [&](auto shape) {
    return job.bias_share > 0 ? descend_rows<true>(shape, job) : descend_rows<false>(shape, job);
  });
}

}  // namespace
}  // namespace rankfold::kernels
