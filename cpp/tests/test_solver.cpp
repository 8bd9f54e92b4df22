// The least-squares solver and its kernels. A solution is checked by its gradient, in doubles.
#include <vector>

#include "kernel_case.h"
#include "solve/ridge.h"
#include "solve/row_solver.h"
#include "solve/side.h"

namespace {

using namespace testing;

constexpr float kPenalty = 0.7F;
constexpr float kBiasPenalty = 1.5F;

// Rows of 0 to 150 entries, which is more than a block and more than is packed at once.
SparseDraft random_entries(Case& c, int columns) {
  SparseDraft matrix{columns};
  for (const int length : {0, 1, 3, 4, 5, 24, 25, 150}) {
    for (int k = 0; k < length; ++k) {
      matrix.indices.push_back(k * columns / length);
      matrix.values.push_back(c.draw(-2, 2));
      matrix.weights.push_back(c.draw(0.5F, 2));
    }
    matrix.offsets.push_back(std::ssize(matrix.indices));
  }
  return matrix;
}

struct Slope {
  Row factors;  // Downhill, and halved.
  double bias;
  double errors = 0;
};

// Of  sum w (t - s)^2 + w0 sum s^2 over the missing + penalty |x - prior|^2 + kBiasPenalty b^2.
Slope slope_at(const Row& x, double bias, const Row& prior, double penalty,
               const SparseDraft& entries, int row, const Sample& other, double missing_weight,
               bool biases) {
  Slope slope{Row(x.size()), -kBiasPenalty * bias};
  add_scaled(slope.factors, -penalty, x);
  add_scaled(slope.factors, penalty, prior);
  auto k = entries.offsets[row];
  for (int column = 0; column < entries.columns; ++column) {
    const bool is_entry = k < entries.offsets[row + 1] && entries.indices[k] == column;
    const double weight = is_entry ? entries.weights[k] : missing_weight;
    const double miss = (is_entry ? entries.values[k++] : 0) - dot(x, other.rows[column]) -
                        (biases ? bias + other.biases[column] : 0);
    add_scaled(slope.factors, weight * miss, other.rows[column]);
    slope.bias += weight * miss;
    slope.errors += weight * miss * miss;
  }
  return slope;
}

enum class Method : std::uint8_t { kSteps, kCholesky, kNonnegative };

void check_kernel(Case c, Method method, bool biases) {
  constexpr int kColumns = 160;
  SparseDraft entries = random_entries(c, kColumns);
  entries.indices.resize(entries.size() + kEntriesReadAhead, 0);
  entries.values.resize(entries.indices.size(), 9);
  entries.weights.resize(entries.indices.size(), 9);
  Sample own = c.parameters(kUsers);
  const Sample other = c.parameters(kColumns);
  const Sample priors = c.parameters(kUsers);
  const std::vector<float> scales{1, 2, 3, 1, 2, 3, 1, 8};
  Array<float> scratch(std::size_t{1} * (c.stride + 16) * (c.stride + 16 + kPackedRows), NAN);
  const SolveJob job{
      .entries = {entries.offsets.data(), entries.indices.data(), entries.values.data(), 0, kUsers},
      .weights = entries.weights.data(),
      .missing_weight = 0,
      .other = {other.factors.data(), biases ? other.biases.data() : nullptr},
      .factors = own.factors.data(),
      .priors = priors.factors.data(),
      .biases = biases ? own.biases.data() : nullptr,
      .rank = c.rank,
      .stride = c.stride,
      .penalty = kPenalty,
      .penalty_scales = scales.data(),
      .bias_penalty = kBiasPenalty,
      .steps = 50,
      .nonnegative = method == Method::kNonnegative,
      .scratch = scratch.data(),
      .poll = [](const void* /*context*/) {},
      .context = nullptr,
  };
  const auto solve = method == Method::kSteps ? c.table.solve_by_steps : c.table.solve_exactly;
  if (job.nonnegative) solve(job);  // Coordinate descent only gains a fixed share each time.
  const double found = solve(job);

  double errors = 0;
  for (int row = 0; row < kUsers; ++row) {
    const float* const solved = &own.factors[std::size_t{1} * row * c.stride];
    own.rows[row].assign(solved, solved + c.rank);
    const Slope slope = slope_at(own.rows[row], own.biases[row], priors.rows[row],
                                 kPenalty * scales[row], entries, row, other, 0, biases);
    for (int k = 0; k < c.rank; ++k) {
      CHECK(!job.nonnegative || solved[k] >= 0);
      const bool is_held = job.nonnegative && solved[k] == 0 && slope.factors[k] < 0;
      if (!is_held) CHECK_NEAR(slope.factors[k], 0, 2e-3);
    }
    if (biases) CHECK_NEAR(slope.bias, 0, 2e-3);
    errors += slope.errors;
  }
  own.check_equals(own.rows);  // The padding is still 0.
  CHECK_NEAR(found, errors, 1e-4);
}

TEST(each_method_ends_where_the_gradient_is_zero) {
  for_each_case([](Case c) {
    for (const Method method : {Method::kSteps, Method::kCholesky, Method::kNonnegative}) {
      for (const bool biases : {false, true}) check_kernel(c, method, biases);
    }
  });
}

TEST(a_triangle_changes_no_product) {
  for_each_case([](Case c) {
    const Sample left = c.parameters(c.rank);
    for (const Triangle triangle :
         {Triangle::kUpperRight, Triangle::kLowerRight, Triangle::kUpperResult}) {
      Sample right = c.parameters(c.rank);
      for (int r = 0; r < c.rank && triangle != Triangle::kUpperResult; ++r) {
        for (int k = 0; k < c.rank; ++k) {
          if (triangle == Triangle::kUpperRight ? k < r : k > r)
            right.factors[r * c.stride + k] = 0;
        }
      }
      const auto product = [&](Triangle skipped) {
        Array<float> out(left.factors.size(), 0);
        c.table.multiply_dense({left.factors.data(), c.rank, c.rank, c.stride, 1},
                               right.factors.data(), c.stride, skipped, out.data());
        return out;
      };
      const Array<float> whole = product(Triangle::kNone);
      const Array<float> part = product(triangle);
      for (int r = 0; r < c.rank; ++r) {
        for (int k = triangle == Triangle::kUpperResult ? r : 0; k < c.rank; ++k)
          CHECK(part[r * c.stride + k] == whole[r * c.stride + k]);
      }
    }
  });
}

Loss check_missing_weight(Case c, Solver method, float missing_weight, const Team& team) {
  constexpr int kColumns = 700;  // Enough for the Gram matrix to come in parts.
  const SparseDraft entries = random_entries(c, kColumns);
  const Sample other = c.parameters(kColumns);
  const Sample priors = c.parameters(kUsers);
  const auto side_of = [&](const Sample& from) {
    const auto copy = [&](std::int64_t row, float* to) {
      std::copy_n(&from.factors[row * c.stride], c.rank, to);
    };
    return Side{from.biases, fill_factors(std::ssize(from.rows), c.rank, team, copy)};
  };
  Side own = side_of(c.parameters(kUsers));
  const Side means = side_of(priors);
  const Loss found =
      RowSolver(entries, c.rank, method, 50, team)
          .solve(own, side_of(other),
                 {.penalty = kPenalty, .priors = &means.factors, .missing_weight = missing_weight});

  Loss expected;
  for (int row = 0; row < kUsers; ++row) {
    Row x(own.factors.row(row), own.factors.row(row) + c.rank);
    const Slope slope =
        slope_at(x, 0, priors.rows[row], kPenalty, entries, row, other, missing_weight, false);
    for (const double pull : slope.factors) CHECK_NEAR(pull, 0, 2e-3);
    add_scaled(x, -1, priors.rows[row]);
    expected = {expected.errors + slope.errors, expected.penalties + kPenalty * dot(x, x)};
  }
  CHECK_NEAR(found.errors, expected.errors, 1e-4);
  CHECK_NEAR(found.penalties, expected.penalties, 1e-4);
  return found;
}

TEST(missing_entries_weigh_in_and_rows_are_drawn_to_their_priors) {
  for (const int rank : {1, 3, 8, 17, 64, 100}) {
    for (const Solver method : {Solver::kConjugateGradient, Solver::kExact}) {
      for (const float missing_weight : {0.0F, 0.01F, 0.5F}) {
        Team::run({}, 0, [&](const Team& team) {
          return check_missing_weight({active(), rank, (rank + 3) / 4 * 4}, method, missing_weight,
                                      team);
        });
      }
    }
  }
}

void check_ridge(int described_rows, const Team& team) {
  constexpr int kRows = 12;
  constexpr int kFeatures = 3;
  Case c{active(), 2, 4};
  SparseDraft draft{kFeatures};
  std::vector<Row> inputs(kRows, Row(kFeatures + 1));
  std::vector<float> trust;
  for (int row = 0; row < kRows; ++row) {
    for (int k = row % 2; row * 5 % kRows < described_rows && k < kFeatures; ++k) {
      draft.indices.push_back(k);
      inputs[row][k] = draft.values.emplace_back(c.draw(-1, 1));
    }
    inputs[row][kFeatures] = 1;
    draft.offsets.push_back(std::ssize(draft.indices));
    trust.push_back(row % 4 == 0 ? 0 : c.draw(0.5F, 2));
  }
  const Factors targets =
      random_factors(kRows, c.rank, Random(1), team, [](Random& stream) { return stream.bell(); });
  const Factors weights = Ridge(draft.finish(), kPenalty, team).solve(targets, trust);

  for (int column = 0; column < c.rank; ++column) {
    Row w;
    for (int k = 0; k <= kFeatures; ++k) w.push_back(weights.row(k)[column]);
    Row slope(w.size());
    add_scaled(slope, -kPenalty, w);
    for (int row = 0; row < kRows; ++row)
      add_scaled(slope, trust[row] * (targets.row(row)[column] - dot(inputs[row], w)), inputs[row]);
    for (const double pull : slope) CHECK_NEAR(pull, 0, 0.03);
  }
}

TEST(ridge_regression_counts_each_row_that_has_no_features) {
  for (const int described_rows : {0, 5, 12}) {
    Team::run({}, 0, [&](const Team& team) {
      check_ridge(described_rows, team);
      return true;
    });
  }
}

}  // namespace
