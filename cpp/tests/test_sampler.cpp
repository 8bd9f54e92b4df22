// The sampler's kernels, against the distributions' own formulas in doubles.
#include <algorithm>
#include <numbers>
#include <vector>

#include "kernel_case.h"
#include "support/random.h"

namespace {

using namespace testing;

double below(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double density(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }

// Kolmogorov's statistic, which is under 2 for all but one true sample in 1,500.
double distance(std::vector<float> draws, const auto& share_below) {
  std::ranges::sort(draws);
  const auto count = static_cast<double>(draws.size());
  double most = 0;
  for (std::size_t k = 0; k < draws.size(); ++k)
    most = std::max(most, std::abs(share_below(draws[k]) - static_cast<double>(k) / count));
  return most * std::sqrt(count);
}

void for_each_table(void (*test)(const Table&)) {
  test(sixteen_lanes);
  for (const auto name : instruction_sets()) test(table_of(name));
}

TEST(normals_are_normal_and_independent) {
  for_each_table([](const Table& table) {
    std::vector<float> draws(1 << 18);
    std::vector<float> others = draws;
    table.fill_normals(Random(1).bits(), std::ssize(draws), draws.data());
    table.fill_normals(Random(2).bits(), std::ssize(draws), others.data());
    CHECK(distance(draws, below) < 2);
    const auto mean_product = [&](const float* with) {
      return std::inner_product(draws.begin(), draws.end() - 64, with, 0.0) / (1 << 18);
    };
    CHECK_NEAR(mean_product(draws.data()), 1, 0.005);
    CHECK_NEAR(mean_product(others.data()), 0, 0.008);
    for (const int lag : {1, 2, 8, 32}) CHECK_NEAR(mean_product(&draws[lag]), 0, 0.008);
  });
}

TEST(gammas_have_their_distribution) {
  Random random(0);
  std::vector<float> draws(50'000);
  for (float& draw : draws) draw = static_cast<float>(random.gamma(2, 3));
  CHECK(distance(draws, [](double x) { return 1 - std::exp(-3 * x) * (1 + 3 * x); }) < 2);
}

TEST(cut_normals_have_their_distribution_and_slopes) {
  for_each_table([](const Table& table) {
    for (const auto& range :
         {std::pair(-0.5F, 1.0F), {-1e4F, -2.0F}, {0.3F, 1e4F}, {4.5F, 5.0F}, {-9.0F, 9.0F}}) {
      const auto [low, high] = range;
      std::vector<float> lows(1 << 14, low);
      std::vector<float> highs(lows.size(), high);
      std::vector<float> draws(lows.size());
      table.cut_normals(
          {lows.data(), highs.data(), draws.data(), std::ssize(draws), Random(3).bits()});
      const double chance = below(high) - below(low);
      CHECK(distance(draws, [&](double x) { return (below(x) - below(range.first)) / chance; }) <
            2);
      CHECK_NEAR(lows[5], -density(low) / chance, 1e-3);
      CHECK_NEAR(highs[5], density(high) / chance, 1e-3);
    }
    std::vector<float> far(kRun, 50);
    std::vector<float> beyond(kRun, 1e4F);
    std::vector<float> draws(kRun);
    table.cut_normals({far.data(), beyond.data(), draws.data(), kRun, 0});
    CHECK(std::ranges::all_of(draws, [](float x) { return x >= 50 && x < 53; }));
  });
}

TEST(expected_levels_are_sums_of_chances) {
  for_each_table([](const Table& table) {
    const float values[] = {1, 2, 5};
    const float cuts[] = {-0.5F, 0.7F};
    std::vector<float> scores(kRun);
    std::iota(scores.begin(), scores.end(), -8.0F);
    table.expect_levels({values, cuts, 3}, std::vector<float>(kRun, 0.8F).data(), kRun,
                        scores.data());
    for (int k = 0; k < kRun; ++k)
      CHECK_NEAR(scores[k], 1 + below(0.8 * (k - 7.5)) + 3 * below(0.8 * (k - 8.7)), kTolerance);
  });
}

// One row of `count` entries, whose unknowns are all but the last lane of the case's rank.
class Posterior {
 public:
  Posterior(Case& c, int count, float overshoot)
      : c_(c),
        size_(c.rank - 1),
        offsets_{0, count},
        others_(padded(count + 1)),
        prior_(padded(1)),
        start_(padded(1)) {
    for (int k = 0; k < count + kEntriesReadAhead; ++k) {
      indices_.push_back(std::min(k, count));
      values_.push_back(c.draw(-2, 2));
      weights_.push_back(c.draw(0.5F, 2));
      precisions_.push_back(c.draw(0.5F, 2));
    }
    for (int k = 0; k < c.stride; ++k) {
      penalties_.push_back(k < size_ ? c.draw(1, 9) : 0);
      deviations_.push_back(k < size_ ? 1 / std::sqrt(penalties_[k]) : 0);
    }
    job_.overshoot = overshoot;
  }

  // From the start, with this one normal set to 1.
  Row draw(int normal) {
    Array<float> row = start_.factors;
    std::vector<float> normals(std::size_t{2} * c_.stride);
    if (normal >= 0) normals[normal] = 1;
    Array<float> scratch(std::size_t{1} * (c_.stride + 8) * (c_.stride + kPackedRows), NAN);
    const float own = 1.5F;
    job_ = {{offsets_, indices_.data(), values_.data(), 0, 1},
            weights_.data(),
            others_.factors.data(),
            precisions_.data(),
            row.data(),
            &own,
            prior_.factors.data(),
            penalties_.data(),
            deviations_.data(),
            kPrecision / own,
            job_.overshoot,
            size_ - 1,
            c_.stride,
            normals.data(),
            &errors_,
            residuals_,
            scratch.data(),
            [](const void*) {},
            nullptr};
    c_.table.draw_rows(job_);
    CHECK(std::all_of(row.begin() + size_, row.end(), [](float x) { return x == 0; }));
    return {row.begin(), row.begin() + size_};
  }

  // The posterior's precision matrix, times d.
  Row stiffness(const Row& d) const {
    Row image(size_);
    for (int k = 0; k < size_; ++k) image[k] = penalties_[k] * d[k];
    for (int k = 0; k < offsets_[1]; ++k)
      add_scaled(image, kPrecision * weight(k) * dot(feature(k), d), feature(k));
    return image;
  }

  // Without noise, it goes `overshoot` times the way to where the slope is 0.
  void check_mean() {
    const Row x = draw(-1);
    Row best(size_);
    for (int k = 0; k < size_; ++k)
      best[k] = std::lerp(start_.rows[0][k], x[k], 1 / double{job_.overshoot});
    Row slope = stiffness(best);
    double errors = 0;
    for (int k = 0; k < offsets_[1]; ++k) {
      const double target = values_[k] - others_.rows[k][size_ - 1];
      add_scaled(slope, -kPrecision * weight(k) * target, feature(k));
      CHECK_NEAR(residuals_[k], target - dot(feature(k), x), 1e-4);
      errors += weight(k) * residuals_[k] * residuals_[k];
    }
    for (int k = 0; k < size_; ++k) CHECK_NEAR(slope[k], penalties_[k] * prior_.rows[0][k], 2e-3);
    CHECK_NEAR(errors_, errors, 1e-4);
  }

  // A draw is linear in the normals, so its covariance is the sum of each one's square.
  void check_covariance() {
    const Row mean = draw(-1);
    Row probe(size_);
    for (double& x : probe) x = c_.draw(-1, 1);
    Row image(size_);
    for (int normal = 0; normal < 2 * c_.stride; ++normal) {
      Row change = draw(normal);
      add_scaled(change, -1, mean);
      add_scaled(image, dot(change, probe), change);
    }
    const double share = job_.overshoot * (2 - job_.overshoot);
    for (int k = 0; const double found : stiffness(image))
      CHECK_NEAR(found, share * probe[k++], 2e-3);
  }

 private:
  static constexpr float kPrecision = 2;

  Sample padded(int count) {
    Sample made = c_.parameters(count);
    for (int row = 0; row < count; ++row) made.factors[row * c_.stride + size_] = 0;
    return made;
  }
  double weight(int k) const { return weights_[k] * precisions_[k]; }
  Row feature(int k) const {
    Row f(others_.rows[k].begin(), others_.rows[k].begin() + size_);
    f.back() = 1;
    return f;
  }

  Case& c_;
  int size_;
  std::int64_t offsets_[2];
  Sample others_;
  Sample prior_;
  Sample start_;
  std::vector<std::int32_t> indices_;
  std::vector<float> values_;
  std::vector<float> weights_;
  std::vector<float> precisions_;
  Array<float> penalties_;
  Array<float> deviations_;
  DrawJob job_{};
  float errors_ = 0;
  float residuals_[150] = {};
};

TEST(a_row_is_drawn_with_its_posterior_mean_and_covariance) {
  for_each_case([](Case c) {
    if (c.rank < 3) return;
    for (const int count : {0, 1, 3, 4, 15, 64, 150}) {
      Posterior posterior(c, count, count % 2 == 0 ? 1 : 1.7F);
      posterior.check_mean();
      if (c.rank <= 50) posterior.check_covariance();
    }
  });
}

TEST(features_move_one_at_a_time_to_their_ridge_solution) {
  for_each_table([](const Table& table) {
    Case c{table, kFeatureLanes, kFeatureLanes};
    const std::int64_t offsets[] = {0, 1, 7, 11};
    const std::int32_t rows[] = {3, 0, 1, 2, 3, 5, 7, 1, 2, 6, 7};
    std::vector<float> values(std::size(rows));
    std::vector<float> squares(3);
    for (int feature = 0; feature < 3; ++feature) {
      for (auto k = offsets[feature]; k < offsets[feature + 1]; ++k) {
        values[k] = c.draw(0, 1);
        squares[feature] += values[k] * values[k];
      }
    }
    Sample weights = c.parameters(3);
    Sample residuals = c.parameters(kUsers);
    const Sample normals = c.parameters(3);
    const Array<float> penalties(kFeatureLanes, 0.7F);
    const Array<float> variances(kFeatureLanes, 0.2F);
    table.sweep_features({{offsets, rows, values.data(), 0, 3},
                          squares.data(),
                          weights.factors.data(),
                          residuals.factors.data(),
                          penalties.data(),
                          variances.data(),
                          normals.factors.data(),
                          1.5F});

    for (int feature = 0; feature < 3; ++feature) {
      const double stiffness = squares[feature] + 0.7;
      Row change(kFeatureLanes);
      add_scaled(change, -1.5 * 0.7 / stiffness, weights.rows[feature]);
      add_scaled(change, std::sqrt(0.2 / stiffness), normals.rows[feature]);
      for (auto k = offsets[feature]; k < offsets[feature + 1]; ++k)
        add_scaled(change, 1.5 * values[k] / stiffness, residuals.rows[rows[k]]);
      for (auto k = offsets[feature]; k < offsets[feature + 1]; ++k)
        add_scaled(residuals.rows[rows[k]], -values[k], change);
      add_scaled(weights.rows[feature], 1, change);
    }
    weights.check_equals(weights.rows);
    residuals.check_equals(residuals.rows);
  });
}

}  // namespace
