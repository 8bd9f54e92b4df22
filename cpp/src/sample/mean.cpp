#include "sample/mean.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "solve/dense.h"
#include "solve/svd.h"

namespace rankfold {
namespace {

std::vector<float> shares_of(const std::vector<RowTotal>& totals, double count) {
  std::vector<float> shares;
  shares.reserve(totals.size());
  for (const RowTotal& total : totals) shares.push_back(static_cast<float>(total.weight / count));
  return shares;
}

void add_to(Factors& sum, const Factors& rows, const Team& team) {
  team.parallel_for(Cuts::every(kGrain / rows.stride(), rows.rows()), [&](auto begin, auto end) {
    std::transform(rows.row(begin), rows.row(end), sum.row(begin), sum.row(begin), std::plus());
  });
}

// What an unknown row is taken to be. It may be as obscure as most rows are, or as busy as those
// that most ratings have, so rows count by the root of their share.
std::vector<float> usual_row(const Factors& rows, const std::vector<float>& shares) {
  std::vector<double> sums(rows.rank());
  double total = 0;
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const double weight = std::sqrt(shares[row]);
    total += weight;
    for (int k = 0; k < rows.rank(); ++k) sums[k] += weight * rows.row(row)[k];
  }
  for (double& sum : sums) sum /= total;
  return {sums.begin(), sums.end()};
}

// For each row of `own`, the mean square of its products with the others.
void add_mean_squares(const Factors& own, const Factors& others, const std::vector<float>& shares,
                      std::vector<double>& sums, const Team& team) {
  const Factors weighted =
      fill_factors(others.rows(), others.rank(), team, [&](std::int64_t row, float* out) {
        const float scale = std::sqrt(shares[row]);
        for (int k = 0; k < others.rank(); ++k) out[k] = scale * others.row(row)[k];
      });
  const Factors images = multiply(own, CholeskyRoot(gram(weighted, team), team).transposed,
                                  kernels::Triangle::kLowerRight, team);
  team.parallel_for(Cuts::every(kGrain / own.stride(), own.rows()), [&](auto begin, auto end) {
    for (auto row = begin; row < end; ++row)
      sums[row] +=
          std::transform_reduce(images.row(row), images.row(row + 1), images.row(row), 0.0F);
  });
}

// Of each factor, over the rows.
std::vector<double> mean_squares(const SharedFactors& factors, const auto& share_of) {
  std::vector<double> squares(factors.rank());
  for (std::int64_t row = 0; row < factors.rows(); ++row) {
    for (int k = 0; k < factors.rank(); ++k)
      squares[k] += share_of(row) * factors.row(row)[k] * factors.row(row)[k];
  }
  return squares;
}

}  // namespace

SampleMean::SampleMean(const Summary& summary, int group_size, int kept_rank, const Team& team)
    : team_(team),
      group_size_(group_size),
      kept_rank_(kept_rank),
      users_{shares_of(summary.users, summary.count)},
      items_{shares_of(summary.items, summary.count)} {}

void SampleMean::add(const Factors& users, const Factors& items, bool restarts) {
  if (restarts) stack_.constant = stack_.samples = in_group_ = measurements_ = 0;
  for (auto [own, sample, stacked] :
       {std::tuple(&users_, &users, &stack_.users), std::tuple(&items_, &items, &stack_.items)}) {
    if (restarts) {
      *stacked = zeros(sample->rows(), 0);
      own->earlier = *sample;
      own->doubts.assign(sample->rows(), 0);
    }
    if (in_group_ == 0) {
      own->group = *sample;
    } else {
      add_to(own->group, *sample, team_);
    }
  }
  if (++in_group_ < group_size_) return;
  stack_ = with_group();
  in_group_ = 0;
  if (!restarts) measure_doubts(users, items);
}

// With p and q less the usual rows m and n, a score is  p . q + (b + p . n) + (c + q . m) + m . n.
SampleMean::Stack SampleMean::with_group() const {
  const int rank = in_group_ > 0 ? users_.group.rank() - 2 : 0;
  const int before = stack_.users.factors.rank();
  const float per_sample = 1 / static_cast<float>(std::max(in_group_, 1));
  const float root = std::sqrt(per_sample);
  const std::vector<float> user_mean = usual_row(users_.group, users_.shares);
  const std::vector<float> item_mean = usual_row(items_.group, items_.shares);
  const auto widened = [&](const Side& stacked, const Factors& group,
                           const std::vector<float>& mean, const std::vector<float>& other_mean) {
    Array<float> biases = stacked.biases;
    Factors factors =
        fill_factors(group.rows(), before + rank, team_, [&](std::int64_t row, float* out) {
          out = std::copy_n(stacked.factors.row(row), before, out);
          if (rank == 0) return;
          const float* const sums = group.row(row);
          biases[row] += sums[rank] - mean[rank];
          for (int k = 0; k < rank; ++k) {
            biases[row] += per_sample * (sums[k] - mean[k]) * other_mean[k];
            out[k] = root * (sums[k] - mean[k]);
          }
        });
    return Side{std::move(biases), std::move(factors)};
  };

  Stack stack{widened(stack_.users, users_.group, user_mean, item_mean),
              widened(stack_.items, items_.group, item_mean, user_mean), stack_.samples + in_group_,
              stack_.constant};
  if (rank > 0) {
    stack.constant +=
        user_mean[rank] + item_mean[rank] +
        per_sample * std::transform_reduce(&user_mean[0], &user_mean[rank], item_mean.begin(), 0.0);
  }
  std::tie(stack.users.factors, stack.items.factors) =
      truncated_product(stack.users.factors, stack.items.factors, kept_rank_, team_);
  return stack;
}

// Two distant samples' scores differ by twice their variance. The differences are the products of
// [p, p', b - b', 1] and [q, -q', 1, c - c'].
void SampleMean::measure_doubts(const Factors& users, const Factors& items) {
  const int rank = users.rank() - 2;
  const auto paired = [&](const Factors& now, const Factors& earlier, float sign, int bias_place) {
    return fill_factors(now.rows(), 2 * rank + 2, team_, [&](std::int64_t row, float* out) {
      out = std::copy_n(now.row(row), rank, out);
      for (int k = 0; k < rank; ++k) *out++ = sign * earlier.row(row)[k];
      out[bias_place] = now.row(row)[rank] - earlier.row(row)[rank];
      out[1 - bias_place] = 1;
    });
  };
  const Factors left = paired(users, users_.earlier, 1, 0);
  const Factors right = paired(items, items_.earlier, -1, 1);
  add_mean_squares(left, right, items_.shares, users_.doubts, team_);
  add_mean_squares(right, left, users_.shares, items_.doubts, team_);
  users_.earlier = users;
  items_.earlier = items;
  ++measurements_;
}

double SampleMean::export_to(Side& users, Side& items) const {
  Stack stack = with_group();
  users = std::move(stack.users);
  items = std::move(stack.items);
  rescale(users, 1.0 / stack.samples, team_);
  rescale(items, 1.0 / stack.samples, team_);
  return stack.constant / stack.samples;
}

// A new row could be any of the known ones.
Uncertainty SampleMean::doubts(const Model& model) const {
  const double per_square = 1 / (model.fold_in.spread * model.fold_in.spread);
  const auto doubts_of = [&](const Parameters& side, const Rows& own, const Parameters& other,
                             const Rows& others) {
    const double per_row = 1 / static_cast<double>(side.biases.size());
    const auto squares = mean_squares(side.factors, [&](auto /*row*/) { return per_row; });
    const auto other_squares =
        mean_squares(other.factors, [&](auto row) { return others.shares[row]; });
    double new_doubt = per_square * std::transform_reduce(squares.begin(), squares.end(),
                                                          other_squares.begin(), 0.0);
    Array<float> doubts(side.biases.size());
    for (std::size_t row = 0; row < doubts.size(); ++row) {
      doubts[row] = static_cast<float>(own.doubts[row] / (2 * std::max(measurements_, 1)));
      new_doubt += per_row * (doubts[row] + per_square * side.biases[row] * side.biases[row]);
    }
    return Uncertainty::Rows{{}, std::move(doubts), static_cast<float>(new_doubt)};
  };
  Uncertainty uncertainty{doubts_of(model.users, users_, model.items, items_),
                          doubts_of(model.items, items_, model.users, users_)};
  uncertainty.usual_doubt = static_cast<float>(std::transform_reduce(
      users_.shares.begin(), users_.shares.end(), uncertainty.users.doubts.begin(), 0.0));
  return uncertainty;
}

}  // namespace rankfold
