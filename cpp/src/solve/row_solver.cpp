#include "solve/row_solver.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "solve/move.h"

namespace rankfold {
namespace {

using kernels::Triangle;

// About a tenth of a millisecond, in multiply-adds.
constexpr std::int64_t kTaskCost = 64 * kGrain;

template <class T>
const T* data_or_null(std::span<const T> values) {
  return values.empty() ? nullptr : values.data();
}

void poll(const void* team) { static_cast<const Team*>(team)->poll(); }

// sum |x - from|^2 over a row, where a null `from` is 0.
double squared_distance(const float* x, const float* from, int rank) {
  if (from == nullptr) return std::transform_reduce(x, x + rank, x, 0.0F);
  return std::transform_reduce(x, x + rank, from, 0.0F, std::plus(),
                               [](float a, float b) { return (a - b) * (a - b); });
}

Cuts cut_by_cost(const SparseMatrix& entries, std::int64_t rank, Solver solver,
                 std::int64_t steps) {
  const bool is_exact = solver == Solver::kExact;
  const std::int64_t width = rank + 16;
  const std::int64_t entry_cost = is_exact ? width * width / 2 : 2 * width * (steps + 1);
  const std::int64_t row_cost = is_exact ? width / 3 : 8;
  return Cuts::by_size(entries.offsets, row_cost, kTaskCost / entry_cost);
}

SparseMatrix padded_for_kernels(SparseDraft entries) {
  const auto pad = [&](auto& column) {
    column.resize(entries.size() + kernels::kEntriesReadAhead, 0);
  };
  pad(entries.indices);
  if (!entries.values.empty()) pad(entries.values);
  if (!entries.weights.empty()) pad(entries.weights);
  return entries.finish();
}

}  // namespace

double penalties_of(const Side& own, const RowObjective& objective, std::int64_t begin,
                    std::int64_t end) {
  double total = 0;
  for (auto row = begin; row < end; ++row) {
    const float* const prior = objective.priors == nullptr ? nullptr : objective.priors->row(row);
    const double scale = objective.penalty_scales.empty() ? 1 : objective.penalty_scales[row];
    total += scale * objective.penalty *
             squared_distance(own.factors.row(row), prior, own.factors.rank());
    if (objective.bias_penalty)
      total += double{*objective.bias_penalty} * own.biases[row] * own.biases[row];
  }
  return total;
}

CholeskyRoot shared_root(DoubleRows gram, const RowObjective& objective, const Team& team) {
  for (std::size_t k = 0; k < gram.size(); ++k) {
    gram[k] *= objective.missing_weight;
    gram[k][k] += objective.penalty;
  }
  return {gram, team};
}

RowSolver::RowSolver(SparseDraft entries, int rank, Solver solver, int steps, const Team& team)
    : team_(team),
      entries_(padded_for_kernels(std::move(entries))),
      rank_(rank),
      solver_(solver),
      steps_(steps),
      cuts_(cut_by_cost(entries_, rank, solver, steps)) {
  keep_to({0, entries_.rows()});
}

void RowSolver::keep_to(Range rows) {
  cuts_ = cuts_.within(rows);
  heaviest_first_.resize(cuts_.parts());
  std::iota(heaviest_first_.begin(), heaviest_first_.end(), 0);
  std::ranges::sort(heaviest_first_, std::greater(), [&](std::int64_t part) {
    return entries_.offsets[cuts_.end(part)] - entries_.offsets[cuts_.begin(part)];
  });
}

Loss RowSolver::solve(Side& own, const Side& other, const RowObjective& objective) const {
  if (objective.missing_weight > 0) return solve_with_missing(own, other, objective);
  return sum_over_rows([&](std::int64_t begin, std::int64_t end) {
    kernels::SolveJob job{};
    job.other = {other.factors.row(0), objective.bias_penalty ? other.biases.data() : nullptr};
    job.factors = own.factors.row(begin);
    job.priors = objective.priors == nullptr ? nullptr : objective.priors->row(begin);
    job.biases = objective.bias_penalty ? own.biases.data() : nullptr;
    job.stride = own.factors.stride();
    job.penalty = objective.penalty;
    job.penalty_scales = data_or_null(objective.penalty_scales);
    job.bias_penalty = objective.bias_penalty.value_or(0);
    job.nonnegative = objective.nonnegative;
    return Loss{run_kernel(job, begin, end), penalties_of(own, objective, begin, end)};
  });
}

// Every row's matrix starts with the same  w0 F'F + penalty I = U'U.  In the basis y = U x that is
// the identity: no step needs a product with it, and the steps converge far sooner.
Loss RowSolver::solve_with_missing(Side& own, const Side& other,
                                   const RowObjective& objective) const {
  std::optional<CholeskyRoot> own_root;
  const CholeskyRoot& root =
      objective.root != nullptr
          ? *objective.root
          : own_root.emplace(shared_root(gram(other.factors, team_), objective, team_));
  if (whitened_.rows() != other.factors.rows()) whitened_ = Factors(other.factors.rows(), rank_);
  multiply(other.factors, root.inverse, Triangle::kUpperRight, whitened_, team_);

  return sum_over_rows([&](std::int64_t begin, std::int64_t end) {
    const std::int64_t count = end - begin;
    Factors y(count, rank_);
    multiply_rows(own.factors, begin, count, root.transposed, Triangle::kLowerRight, y.row(0));
    Factors priors(objective.priors == nullptr ? 0 : count, rank_);
    if (objective.priors != nullptr) {
      multiply_rows(*objective.priors, begin, count, root.inverse, Triangle::kUpperRight,
                    priors.row(0));
      std::for_each(priors.row(0), priors.row(count), [&](float& x) { x *= objective.penalty; });
    }

    kernels::SolveJob job{};
    job.missing_weight = objective.missing_weight;
    job.other = {whitened_.row(0), nullptr};
    job.factors = y.row(0);
    job.priors = objective.priors == nullptr ? nullptr : priors.row(0);
    job.stride = y.stride();
    job.penalty = 1;
    double errors = run_kernel(job, begin, end);
    multiply_rows(y, 0, count, root.inverse_transposed, Triangle::kLowerRight,
                  own.factors.row(begin));

    // |y|^2 = w0 sum s^2 over every column + penalty |x|^2
    for (std::int64_t k = 0; k < count; ++k) {
      errors += squared_distance(y.row(k), nullptr, rank_) -
                objective.penalty * squared_distance(own.factors.row(begin + k), nullptr, rank_);
    }
    return Loss{errors, penalties_of(own, objective, begin, end)};
  });
}

double RowSolver::run_kernel(kernels::SolveJob job, std::int64_t begin, std::int64_t end) const {
  job.entries = {entries_.offsets.data(), entries_.indices.data(),
                 data_or_null<float>(entries_.values), begin, end};
  job.weights = data_or_null<float>(entries_.weights);
  job.rank = rank_;
  job.steps = steps_;
  if (solver_ == Solver::kConjugateGradient) return kernels::active().solve_by_steps(job);
  const std::int64_t width = job.stride + 16;
  Array<float> scratch(width * (width + kernels::kPackedRows));
  job.scratch = scratch.data();
  job.poll = poll;
  job.context = &team_;
  return kernels::active().solve_exactly(job);
}

void RowSolver::draw(const kernels::DrawJob& of_all, Random random) const {
  sum_over_rows([&](std::int64_t begin, std::int64_t end) {
    kernels::DrawJob job = of_all;
    job.entries = {entries_.offsets.data(), entries_.indices.data(), job.entries.values, begin,
                   end};
    job.weights = data_or_null<float>(entries_.weights);
    job.rank = rank_;
    const std::int64_t lanes = (end - begin) * job.stride;
    const Array<float> noise =
        normals(random.stream(begin),
                lanes + std::min(lanes / 2, entries_.offsets[end] - entries_.offsets[begin]));
    job.normals = noise.data();
    Array<float> scratch(std::int64_t{job.stride + 8} * (job.stride + kernels::kPackedRows));
    job.scratch = scratch.data();
    job.poll = poll;
    job.context = &team_;
    kernels::active().draw_rows(job);
    return Loss();
  });
}

// Tasks start from the heaviest, so that no thread is left alone with a long row at the end.
Loss RowSolver::sum_over_rows(const std::function<Loss(std::int64_t, std::int64_t)>& task) const {
  std::vector<Loss> losses(cuts_.parts());
  std::atomic<std::int64_t> started = 0;
  team_.parallel_for(cuts_.parts(), [&](std::int64_t /*turn*/) {
    const std::int64_t part = heaviest_first_[started++];
    losses[part] = task(cuts_.begin(part), cuts_.end(part));
  });
  Loss total;
  for (const Loss& loss : losses) total += loss;
  total.errors = std::max(total.errors, 0.0);
  return total;
}

}  // namespace rankfold
