// The methods that form a row's whole matrix,  A = sum (w - w0) f f' + penalties,  and step from
// its present unknowns x to the best:  A step = half the downhill gradient at x.
#pragma once

#include "kernels/cholesky.h"
#include "kernels/conjugate_gradient.h"

namespace rankfold::kernels {
namespace {

/// The unknowns are numbered: the factors, then the bias.
template <class S>
class NormalEquations {
 public:
  NormalEquations(S shape, const SolveJob& job)
      : shape_(shape),
        job_(job),
        size_(job.rank + (job.biases != nullptr)),
        wide_{(size_ / kLanes + 1) * kLanes},
        system_{job.scratch + (1 + kPackedRows) * wide_.stride, wide_, size_} {}

  /// Returns the row's errors.
  float solve(std::int64_t row) {
    RowProblem problem(shape_, job_, row);
    Point<S> residual;
    problem.entries.pull_at(problem.x, residual);
    problem.add_penalties(residual, residual);
    form_matrix(problem);
    if (job_.nonnegative) {
      descend_by_coordinates(problem.x, residual);
    } else {
      step_by_cholesky(problem.x, residual);
    }
    problem.store();
    return problem.entries.pull_at(problem.x, residual).errors;
  }

 private:
  using V = typename S::Vector;
  static constexpr int kLanes = S::kLanes;
  static constexpr int kMostSweeps = 100;
  static constexpr float kSettled = 1e-4F;  // Of the first sweep's gain.

  float& unknown(Point<S>& point, int k) const {
    return k < job_.rank ? reinterpret_cast<float*>(point.factors)[k] : point.bias;
  }

  void form_matrix(const RowProblem<S>& problem) const {
    const std::int64_t rows = std::int64_t{size_ + kBand - 1} / kBand * kBand;
    __builtin_memset(system_.values, 0, rows * wide_.stride * sizeof(float));
    float* const packed = job_.scratch + wide_.stride;
    const std::int64_t end = job_.entries.offsets[problem.row + 1];
    for (auto first = job_.entries.offsets[problem.row]; first < end; first += kPackedRows) {
      const std::int64_t count = end - first < kPackedRows ? end - first : kPackedRows;
      job_.poll(job_.context);
      for (std::int64_t k = 0; k < count; ++k) pack(first + k, packed + k * wide_.stride);
      for (std::int64_t band = 0; band < rows; band += kBand) {
        system_.add_squares(band, (size_ + kLanes - 1) / kLanes, 1, packed, count);
      }
    }
    for (int k = 0; k < size_; ++k) {
      system_.at(k, k) =
          kDamping * system_.at(k, k) + (k < job_.rank ? problem.penalty : job_.bias_penalty);
    }
  }

  // sqrt(w - w0) f
  RANKFOLD_INLINE void pack(std::int64_t entry, float* to) const {
    const float weight = job_.weights == nullptr ? 1 : job_.weights[entry];
    const float root = __builtin_sqrtf(weight - job_.missing_weight);
    const V* const other = shape_.row(job_.other.factors, job_.entries.indices[entry]);
    wide_.row(to, 0)[wide_.vectors() - 1] = V{};
    for (std::int64_t v = 0; v * kLanes < job_.rank; ++v) wide_.row(to, 0)[v] = root * other[v];
    if (size_ > job_.rank) to[job_.rank] = root;
  }

  void step_by_cholesky(Point<S>& x, Point<S>& residual) const {
    for (int k = 0; k < size_; ++k) system_.at(k, size_) = unknown(residual, k);
    for (int first = 0; first < size_; first += kPackedRows) {
      job_.poll(job_.context);
      system_.factorise({first, first + kPackedRows < size_ ? first + kPackedRows : size_});
    }
    float* const step = job_.scratch;
    system_.back_substitute(wide_.row(step, 0));
    for (int k = 0; k < size_; ++k) unknown(x, k) += step[k];
  }

  // Each unknown in turn goes to its best value, or, if it is a factor and that is negative, to 0.
  void descend_by_coordinates(Point<S>& x, Point<S>& residual) const {
    float* const pulls = job_.scratch;
    for (int k = 0; k < wide_.stride; ++k) pulls[k] = k < size_ ? unknown(residual, k) : 0;
    for (int r = 1; r < size_; ++r) {
      for (int c = 0; c < r; ++c) system_.at(r, c) = system_.at(c, r);
    }
    float first_gain = 0;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      job_.poll(job_.context);
      float gain = 0;
      for (int k = 0; k < size_; ++k) {
        const float stiffness = system_.at(k, k);
        float change = stiffness > 0 ? pulls[k] * (1 / stiffness) : 0;
        if (k < job_.rank && change < -unknown(x, k)) change = -unknown(x, k);
        if (change == 0) continue;
        unknown(x, k) += change;
        gain += stiffness * change * change;
        for (std::int64_t v = 0; v < wide_.vectors(); ++v)
          wide_.row(pulls, 0)[v] -= change * system_.row(k)[v];
      }
      if (sweep == 0) first_gain = gain;
      if (!(gain > kSettled * first_gain)) break;
    }
  }

  S shape_;
  const SolveJob& job_;
  int size_;
  Shape<V> wide_;  // Room for the unknowns and one more column.
  SymmetricSystem<V> system_;
};

// Beside the residual of a far heavier entry, the others' would pass for rounding.
bool has_even_weights(const SolveJob& job, std::int64_t row) {
  constexpr float kWidestRatio = 1e3F;
  if (job.weights == nullptr) return true;
  float lightest = job.missing_weight > 0 ? job.missing_weight : __builtin_inff();
  float heaviest = 0;
  for (auto k = job.entries.offsets[row]; k < job.entries.offsets[row + 1]; ++k) {
    const float weight = job.weights[k];
    if (weight > 0 && weight < lightest) lightest = weight;
    if (weight > heaviest) heaviest = weight;
  }
  return heaviest <= kWidestRatio * lightest;
}

// How many conjugate-gradient steps take as long as forming and factorising a row's matrix; or 0,
// if they are unlikely to be enough. A row needs two more than it has entries, at the most.
std::int64_t steps_to_try(const SolveJob& job, std::int64_t row) {
  constexpr std::int64_t kUsuallyEnough = 20;
  const std::int64_t entries = job.entries.offsets[row + 1] - job.entries.offsets[row];
  const std::int64_t steps = job.rank * (entries + std::int64_t{2} * job.rank) / (2 * entries + 32);
  return !job.nonnegative && (steps > entries + 2 || steps >= kUsuallyEnough) ? steps : 0;
}

Stepped try_steps(const SolveJob& job, std::int64_t row) {
  const std::int64_t steps = steps_to_try(job, row);
  if (steps == 0 || !has_even_weights(job, row)) return {0, false};
  job.poll(job.context);
  return with_shape(job.stride, [&](auto shape) {
    RowProblem problem(shape, job, row);
    const Stepped stepped = take_steps(problem, steps);
    if (stepped.is_solved) problem.store();
    return stepped;
  });
}

double solve_exactly(const SolveJob& job) {
  return with_vector(job.stride, [&](auto shape) {
    NormalEquations equations(shape, job);
    double errors = 0;
    for (auto row = job.entries.begin; row < job.entries.end; ++row) {
      const Stepped stepped = try_steps(job, row);
      errors += stepped.is_solved ? stepped.errors : equations.solve(row);
    }
    return errors;
  });
}

}  // namespace
}  // namespace rankfold::kernels
