#pragma once

#include "kernels/row_entries.h"

namespace rankfold::kernels {
namespace {

// A bias is stiffer than a factor: its feature is 1, where a factor's square is about this.
constexpr float kFactorSquare = 0.1F;
// Once the squared residual has fallen to this share, what is left of it is rounding.
constexpr float kConverged = 1e-11F;

// a += scale * b
template <class S>
RANKFOLD_INLINE void add_scaled(S shape, Point<S>& a, float scale, const Point<S>& b) {
  for (std::int64_t v = 0; v < shape.vectors(); ++v) a.factors[v] += scale * b.factors[v];
  a.bias += scale * b.bias;
}

struct Stepped {
  float errors;
  bool is_solved;
};

/// Preconditioned conjugate gradients from the row's present unknowns.
template <class S>
Stepped take_steps(RowProblem<S>& problem, std::int64_t steps) {
  const S shape = problem.shape;
  const SolveJob& job = problem.job;
  Point<S> pull;
  auto [errors, weight] = problem.entries.pull_at(problem.x, pull);
  const auto inverse = [](float stiffness) { return stiffness > 0 ? 1 / stiffness : 0; };
  const float factor_ease = inverse(problem.penalty + kFactorSquare * weight);
  const float bias_ease = inverse(job.bias_penalty + weight);

  Point<S> residual;
  Point<S> eased;
  Point<S> direction;
  Point<S> image;
  float first_size = 0;
  float last_size = 0;
  for (std::int64_t step = 0; step < steps; ++step) {
    problem.add_penalties(pull, residual);
    for (std::int64_t v = 0; v < shape.vectors(); ++v)
      eased.factors[v] = factor_ease * residual.factors[v];
    eased.bias = bias_ease * residual.bias;
    const float size = factor_dot(shape, residual, eased) + residual.bias * eased.bias;
    // The residual is a difference from the pull, and is no more precise than that.
    if (step == 0) first_size = size + factor_ease * factor_dot(shape, pull, pull);
    if (!(size > kConverged * first_size)) return {errors, true};
    if (step > 0) add_scaled(shape, eased, size / last_size, direction);
    for (std::int64_t v = 0; v < shape.vectors(); ++v) direction.factors[v] = eased.factors[v];
    direction.bias = eased.bias;
    last_size = size;

    const bool is_last = step + 1 == steps;
    const float bend = problem.entries.curvature_along(direction, is_last ? nullptr : &image);
    const float curvature = bend + problem.penalty * factor_dot(shape, direction, direction) +
                            job.bias_penalty * direction.bias * direction.bias;
    // Not size / curvature, which is equal until rounding takes over, and then overshoots.
    const float slope = factor_dot(shape, residual, direction) + residual.bias * direction.bias;
    const float length = slope * inverse(curvature);
    errors += length * (length * bend -
                        2 * (factor_dot(shape, pull, direction) + pull.bias * direction.bias));
    add_scaled(shape, problem.x, length, direction);
    if (!is_last) add_scaled(shape, pull, -length, image);
  }
  return {errors, false};
}

double solve_by_steps(const SolveJob& job) {
  return with_shape(job.stride, [&](auto shape) {
    double errors = 0;
    for (std::int64_t row = job.entries.begin; row < job.entries.end; ++row) {
      RowProblem problem(shape, job, row);
      errors += take_steps(problem, job.steps).errors;
      problem.store();
    }
    return errors;
  });
}

}  // namespace
}  // namespace rankfold::kernels
