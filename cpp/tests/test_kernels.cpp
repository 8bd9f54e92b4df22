// The kernels that step and score, against their formulas in doubles.
#include <algorithm>
#include <array>
#include <vector>

#include "kernel_case.h"

namespace {

using namespace testing;

void check_sgd(Case c, int count, bool weighted) {
  Sample p = c.parameters(kUsers);
  Sample q = c.parameters(kItems, true);
  const auto states_of = [&](const Sample& side) {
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
  const Sample priors = c.parameters(kUsers);  // Only with the weights.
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
    if (t >= 2 && weighted)
      add_scaled(p.rows[quads[t - 2].user], 1, priors.rows[quads[t - 2].user]);
    if (t < count) measure(t);
    if (t >= 2) step(t - 2);
  }

  const double found =
      c.table.sgd({quads.data(), weighted ? weights.data() : nullptr, count, p.factors.data(),
                   q.factors.data(), weighted ? priors.factors.data() : nullptr, users.data(),
                   items.data(), c.stride, kRate, kBiasRate, kHeaviest, /*is_cached=*/weighted});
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
  Sample own = c.parameters(kUsers);
  Sample other = c.parameters(kItems, true);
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

TEST(pairwise_steps_follow_their_formula) {
  for_each_case([](Case c) {
    constexpr int kCount = 2 * kTriplesAtOnce + 5;
    constexpr float kRate = 0.05F;
    constexpr float kKeep = 0.99F;
    constexpr float kBiasKeep = 0.97F;
    constexpr float kBiasShare = 0.3F;
    Sample p = c.parameters(kUsers);
    Sample q = c.parameters(kItems);
    q.biases[0] = 9;  // Margins far out on both sides.
    std::vector<Triple> triples(kCount + kTriplesAtOnce);
    for (Triple& triple : triples) {
      const int liked = c.pick(kItems);
      triple = {c.pick(kUsers), liked, (liked + 1 + c.pick(kItems - 1)) % kItems, c.draw(0, 2)};
    }

    Row biases(q.biases.begin(), q.biases.end());
    Row margins(triples.size());
    double loss = 0;
    for (int k = 0; k < kCount; ++k) {
      for (int j = k; k % kTriplesAtOnce == 0 && j < k + kTriplesAtOnce; ++j) {
        const auto [user, liked, other, weight] = triples[j];
        margins[j] = dot(p.rows[user], q.rows[liked]) + biases[liked] -
                     dot(p.rows[user], q.rows[other]) - biases[other];
      }
      const auto [user, liked, other, weight] = triples[k];
      const double pull = kRate * weight / (1 + std::exp(margins[k]));
      loss += std::log1p(std::exp(-margins[k]));
      for (int f = 0; f < c.rank; ++f) {
        const double old = p.rows[user][f];
        p.rows[user][f] = kKeep * old + pull * (q.rows[liked][f] - q.rows[other][f]);
        q.rows[liked][f] = kKeep * q.rows[liked][f] + pull * old;
        q.rows[other][f] = kKeep * q.rows[other][f] - pull * old;
      }
      biases[liked] = kBiasKeep * biases[liked] + kBiasShare * pull;
      biases[other] = kBiasKeep * biases[other] - kBiasShare * pull;
    }

    const double found =
        c.table.step_pairwise({triples.data(), kCount, p.factors.data(), q.factors.data(),
                               q.biases.data(), c.stride, kRate, kKeep, kBiasKeep, kBiasShare});
    CHECK_NEAR(found, loss, kTolerance);
    p.check_equals(p.rows);
    q.check_equals(q.rows);
    for (int item = 0; item < kItems; ++item) CHECK_NEAR(q.biases[item], biases[item], kTolerance);
  });
}

TEST(a_panel_gives_scores_and_hits_whatever_the_batch) {
  for_each_case([](Case c) {
    constexpr int kCount = 7;
    const Sample p = c.parameters(kCount);
    const Sample q = c.parameters(kPanelItems);
    Array<float> panel(q.biases);
    for (int k = 0; k < c.rank; ++k) {
      for (const Row& item : q.rows) panel.push_back(static_cast<float>(item[k]));
    }
    std::vector<const float*> users(kCount);
    for (std::size_t user = 0; user < kCount; ++user) users[user] = &p.factors[user * c.stride];
    const std::array<float, kCount> thresholds{0, 9, -9, 0.5F, 0.9F, 1, -0.5F};
    Array<float> scores(std::size_t{kCount} * kPanelItems);
    std::array<std::uint64_t, kCount> hits{};
    c.table.score_panel({panel.data(), c.rank, kCount, users.data(), thresholds.data(),
                         scores.data(), hits.data()});

    for (int user = 0; user < kCount; ++user) {
      Array<float> alone(kPanelItems);
      std::uint64_t its_hits = 0;
      c.table.score_panel(
          {panel.data(), c.rank, 1, &users[user], &thresholds[user], alone.data(), &its_hits});
      CHECK(its_hits == hits[user]);
      for (int item = 0; item < kPanelItems; ++item) {
        CHECK_NEAR(alone[item], dot(p.rows[user], q.rows[item]) + q.biases[item], kTolerance);
        CHECK(alone[item] == scores[user * kPanelItems + item]);
        CHECK((its_hits >> item & 1) == (alone[item] > thresholds[user]));
      }
    }
  });
}

TEST(scores_are_dot_products_plus_biases) {
  for_each_case([](Case c) {
    const Sample p = c.parameters(kUsers);
    const Sample q = c.parameters(kItems);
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
    const Sample right = c.parameters(kItems);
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
    Sample out = c.parameters(kUsers);
    c.table.multiply_sparse({offsets.data(), indices.data(), values.data(), 0, kUsers},
                            right.factors.data(), c.stride, out.factors.data());
    out.check_equals(expected);
    out = c.parameters(kUsers);
    c.table.multiply_dense({by_column.data(), kUsers, kItems, 1, kUsers}, right.factors.data(),
                           c.stride, Triangle::kNone, out.factors.data());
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

TEST(terms_are_added_where_the_indices_say) {
  for_each_case([](Case c) {
    const std::vector<std::int32_t> indices{2, 0, 2, 2, 2};
    const std::vector<float> values{2, 3, 0, -1, 1};
    std::vector<float> sums(12, 1);
    c.table.add_terms({{1, 0, 0, 2}, {0, 1, 0, 2}, {0, 0, 1, 2}}, indices.data(), values.data(), 5,
                      sums.data());
    CHECK(sums == std::vector<float>{2, 4, 10, 27, 1, 1, 1, 1, 5, 3, 7, 25});
  });
}

}  // namespace
