// Every kernel of every instruction set that this processor has, against its formula in doubles.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "check.h"
#include "kernels/kernels.h"
#include "rankfold/array.h"
#include "rankfold/execution.h"

namespace rankfold::kernels {
extern const Table sixteen_lanes;
}

namespace {

using namespace rankfold;
using namespace rankfold::kernels;
using Row = std::vector<double>;

constexpr int kUsers = 8;
constexpr int kItems = 11;  // The last is the blank.
constexpr double kTolerance = 2e-5;

double dot(const Row& a, const Row& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_scaled(Row& total, double scale, const Row& x) {
  for (std::size_t k = 0; k < x.size(); ++k) total[k] += scale * x[k];
}

/// Random factors and biases, as floats for the kernels and as doubles for the formulas.
struct Parameters {
  int stride;
  Array<float> factors;
  Array<float> biases;
  std::vector<Row> rows;

  Rows view() const { return {factors.data(), biases.data()}; }

  void check_equals(const std::vector<Row>& expected) const {
    for (std::size_t row = 0; row < expected.size(); ++row) {
      for (int k = 0; k < stride; ++k) {
        const double wanted = k < std::ssize(expected[row]) ? expected[row][k] : 0;
        CHECK_NEAR(factors[row * stride + k], wanted, kTolerance);
      }
    }
  }
};

struct Case {
  const Table& table;
  int rank;
  int stride;
  std::mt19937 random{static_cast<unsigned>(rank)};

  float draw(float low, float high) { return std::uniform_real_distribution(low, high)(random); }
  int pick(int count) { return static_cast<int>(random() % count); }

  Parameters parameters(int count, bool last_is_blank = false) {
    Parameters made{stride, Array<float>(std::size_t{1} * count * stride, 0),
                    Array<float>(count, 0), std::vector(count, Row(rank))};
    const float size = 1 / std::sqrt(static_cast<float>(rank));
    for (int row = 0; row < count - last_is_blank; ++row) {
      made.biases[row] = draw(-1, 1);
      for (int k = 0; k < rank; ++k)
        made.rows[row][k] = made.factors[row * stride + k] = draw(-size, size);
    }
    return made;
  }
};

void for_each_case(void (*test)(Case)) {
  std::map<std::string_view, const Table*> tables{{"sixteen lanes", &sixteen_lanes}};
  for (const auto name : instruction_sets()) tables[name] = &table_of(name);
  for (const auto& [name, table] : tables) {
    for (const int rank :
         {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 32, 40, 48, 50, 64, 80, 96, 112, 128, 200, 256}) {
      // A stride from a narrower instruction set must work too.
      for (const int unit : {4, rank <= 8 ? 4 : table->lanes}) {
        try {
          test({*table, rank, (rank + unit - 1) / unit * unit});
        } catch (const std::runtime_error& error) {
          throw std::runtime_error(message(name, ", rank ", rank, ", ", error.what()));
        }
      }
    }
  }
}

void check_sgd(Case c, int count, bool weighted) {
  Parameters p = c.parameters(kUsers);
  Parameters q = c.parameters(kItems, true);
  const auto states_of = [&](const Parameters& side) {
    Array<RowState> states;
    for (const float bias : side.biases)
      states.push_back({bias, c.draw(0.5, 1.5), c.draw(0.9F, 1), c.draw(0.9F, 1)});
    return states;
  };
  Array<RowState> users = states_of(p);
  Array<RowState> items = states_of(q);
  items.back() = {};

  std::vector<Quad> quads(count + kQuadsReadAhead);
  std::vector<float> weights;
  for (int t = 0; t < count; ++t) {
    quads[t].user = t / 3 % kUsers;
    for (int j = 0, first = c.pick(kItems - 1), real = 1 + c.pick(4); j < 4; ++j) {
      quads[t].items[j] = j < real ? (first + 3 * j) % (kItems - 1) : kItems - 1;
      quads[t].ratings[j] = c.draw(-2, 2);
      weights.push_back(weighted ? c.draw(0, 2) : 1);
    }
  }

  constexpr float kRate = 0.05F;
  constexpr float kHeaviest = 1.5;
  constexpr float kBiasRate = 0.02F;
  Row user_biases(p.biases.begin(), p.biases.end());
  Row item_biases(q.biases.begin(), q.biases.end());
  std::vector<std::array<double, 4>> pulls(count);
  double squared_errors = 0;
  const auto measure = [&](int t) {
    const int u = quads[t].user;
    for (int j = 0; j < 4 && quads[t].items[j] != kItems - 1; ++j) {
      const int i = quads[t].items[j];
      const double error = quads[t].ratings[j] - user_biases[u] - item_biases[i] -
                           users[u].gain * items[i].gain * dot(p.rows[u], q.rows[i]);
      pulls[t][j] = std::min(weights[4 * t + j], kHeaviest) * error;
      squared_errors += weights[4 * t + j] * error * error;
      item_biases[i] = items[i].bias_keep * item_biases[i] +
                       kBiasRate * std::pow(items[i].gain, 2) * pulls[t][j];
    }
    user_biases[u] =
        users[u].bias_keep * user_biases[u] +
        kBiasRate * std::pow(users[u].gain, 2) * std::reduce(pulls[t].begin(), pulls[t].end());
  };
  const auto step = [&](int t) {
    const int u = quads[t].user;
    const Row old_p = p.rows[u];
    for (double& x : p.rows[u]) x *= users[u].keep;
    for (int j = 0; j < 4; ++j) {
      const int i = quads[t].items[j];
      const double scale = kRate * users[u].gain * items[i].gain * pulls[t][j];
      add_scaled(p.rows[u], scale, q.rows[i]);
      for (double& x : q.rows[i]) x *= items[i].keep;
      add_scaled(q.rows[i], scale, old_p);
    }
  };
  for (int t = 0; t < count + 2; ++t) {
    if (t < count) measure(t);
    if (t >= 2) step(t - 2);
  }

  const double found = c.table.sgd({quads.data(), weighted ? weights.data() : nullptr, count,
                                    p.factors.data(), q.factors.data(), users.data(), items.data(),
                                    c.stride, kRate, kBiasRate, kHeaviest});
  CHECK_NEAR(found, squared_errors, kTolerance);
  p.check_equals(p.rows);
  q.check_equals(q.rows);
  for (int u = 0; u < kUsers; ++u) CHECK_NEAR(users[u].bias, user_biases[u], kTolerance);
  for (int i = 0; i < kItems; ++i) CHECK_NEAR(items[i].bias, item_biases[i], kTolerance);
}

TEST(sgd_follows_its_formula) {
  for_each_case([](Case c) {
    for (const int count : {0, 1, 2, 3, 40}) check_sgd(c, count, count % 2 == 1);
    check_sgd(c, 40, true);
  });
}

void check_descent(Case c, bool biases, bool weighted, float fixed_rate) {
  Parameters own = c.parameters(kUsers);
  Parameters other = c.parameters(kItems, true);
  if (!biases) {
    std::ranges::fill(own.biases, 0);
    std::ranges::fill(other.biases, 0);
  }
  constexpr int kBlank = kItems - 1;
  constexpr float kPenalty = 0.3F;
  constexpr float kBiasPenalty = 0.7F;
  const float share = biases ? 0.5F : 0;
  const std::array<std::int64_t, 3> offsets{0, 9, 12};
  std::vector<Column> columns(offsets.back() + kColumnsReadAhead,
                              {{}, {kBlank, kBlank, kBlank, kBlank}});
  std::vector<float> weights(4 * offsets.back());

  DescentResult expected{};
  Row next_biases;
  for (int row = 0; row < kUsers; ++row) {
    const int lane = row % 4;
    const auto first = offsets[row / 4];
    const auto last = offsets[row / 4 + 1] - lane;
    Row gradient(c.rank);
    add_scaled(gradient, -kPenalty, own.rows[row]);
    double bias_gradient = -kBiasPenalty * own.biases[row];
    for (auto k = first; k < last; ++k) {
      const int item = columns[k].others[lane] = c.pick(kBlank);
      const double rating = columns[k].ratings[lane] = c.draw(-2, 2);
      const double weight = weights[4 * k + lane] = weighted ? c.draw(0, 2) : 1;
      const double error =
          rating - own.biases[row] - other.biases[item] - dot(own.rows[row], other.rows[item]);
      add_scaled(gradient, weight * error, other.rows[item]);
      bias_gradient += weight * error;
      expected.errors_before += weight * error * error;
    }
    const double bias_step = share * bias_gradient;
    double curvature = kPenalty * dot(gradient, gradient) + kBiasPenalty * bias_step * bias_step;
    for (auto k = first; k < last; ++k) {
      curvature += weights[4 * k + lane] *
                   std::pow(dot(gradient, other.rows[columns[k].others[lane]]) + bias_step, 2);
    }
    const double rate = fixed_rate > 0
                            ? fixed_rate
                            : (dot(gradient, gradient) + bias_gradient * bias_step) / curvature;
    add_scaled(own.rows[row], rate, gradient);
    next_biases.push_back(own.biases[row] + rate * bias_step);
    expected.penalty_after += kPenalty * dot(own.rows[row], own.rows[row]) +
                              kBiasPenalty * std::pow(next_biases.back(), 2);
  }

  const DescentResult found =
      c.table.descend({offsets.data(), columns.data(), weighted ? weights.data() : nullptr, kBlank,
                       0, 2, own.view(), other.view(), own.factors.data(), own.biases.data(),
                       c.rank, c.stride, kPenalty, kBiasPenalty, fixed_rate, share});
  CHECK_NEAR(found.errors_before, expected.errors_before, kTolerance);
  CHECK_NEAR(found.penalty_after, expected.penalty_after, kTolerance);
  own.check_equals(own.rows);
  for (int row = 0; row < kUsers; ++row) CHECK_NEAR(own.biases[row], next_biases[row], kTolerance);
}

TEST(descent_follows_its_formula) {
  for_each_case([](Case c) {
    for (int flags = 0; flags < 8; ++flags)
      check_descent(c, flags & 1, flags & 2, flags & 4 ? 0.05F : 0);
  });
}

TEST(scores_are_dot_products_plus_biases) {
  for_each_case([](Case c) {
    const Parameters p = c.parameters(kUsers);
    const Parameters q = c.parameters(kItems);
    std::vector<int> users(30);
    std::vector<int> items(30);
    std::ranges::generate(users, [&] { return c.pick(kUsers); });
    std::ranges::generate(items, [&] { return c.pick(kItems); });
    std::vector<float> scores(30);
    c.table.score(p.view(), q.view(), c.stride, users.data(), items.data(), 30, scores.data());
    for (int k = 0; k < 30; ++k) {
      const double expected =
          dot(p.rows[users[k]], q.rows[items[k]]) + p.biases[users[k]] + q.biases[items[k]];
      CHECK_NEAR(scores[k], expected, kTolerance);
    }
  });
}

TEST(sparse_and_dense_products_agree_with_sums) {
  for_each_case([](Case c) {
    const Parameters right = c.parameters(kItems);
    std::vector<std::int64_t> offsets{0};
    std::vector<int> indices;
    std::vector<float> values;
    std::vector<float> by_column(std::size_t{kUsers} * kItems);
    std::vector<Row> expected(kUsers, Row(c.rank));
    for (int row = 0; row < kUsers; ++row) {
      for (int column = kItems - row; column < kItems; ++column) {
        indices.push_back(column);
        values.push_back(by_column[column * kUsers + row] = c.draw(-1, 1));
        add_scaled(expected[row], values.back(), right.rows[column]);
      }
      offsets.push_back(std::ssize(values));
    }
    Parameters out = c.parameters(kUsers);
    c.table.multiply_sparse({offsets.data(), indices.data(), values.data(), 0, kUsers},
                            right.factors.data(), c.stride, out.factors.data());
    out.check_equals(expected);
    out = c.parameters(kUsers);
    c.table.multiply_dense({by_column.data(), kUsers, kItems, 1, kUsers}, right.factors.data(),
                           c.stride, out.factors.data());
    out.check_equals(expected);
  });
}

TEST(the_callers_denormals_survive_a_kernel) {
  for_each_case([](Case c) {
    c.table.score({}, {}, c.stride, nullptr, nullptr, 0, nullptr);
    const volatile float smallest_normal = 0x1p-126F;
    CHECK(smallest_normal / 2 > 0);
  });
}

}  // namespace
