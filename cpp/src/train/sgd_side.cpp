#include "train/sgd_side.h"

#include <algorithm>
#include <cmath>

namespace rankfold {
namespace {

void scale_row(const float* from, float scale, int count, float* to) {
  for (int k = 0; k < count; ++k) to[k] = scale * from[k];
}

}  // namespace

float PowerLaw::at(double n) const {
  return static_cast<float>(scale) *
         std::pow(static_cast<float>(n + offset), static_cast<float>(power));
}

SgdSide::SgdSide(const Side& start, std::span<const RowTotal> totals,
                 std::span<const Tiles::Slot> slots, const SgdSettings& settings, const Team& team)
    : team_(team),
      slots_(slots),
      rows_(std::ssize(totals)),
      settings_(settings),
      states_(slots.size()),
      charges_(slots.size()) {
  const int rank = start.factors.rank();
  factors_ = fill_factors(std::ssize(slots), rank, team, [&](std::int64_t slot, float* factors) {
    const auto [row, visits] = slots[slot];
    if (visits == 0 || totals[row].weight == 0) {
      std::fill_n(factors, rank, 0.0F);
      states_[slot] = {};
      charges_[slot] = {};
      return;
    }
    const double n = totals[row].weight;
    const float rate = settings.rate.at(n);
    const float gain = std::sqrt(rate);
    scale_row(start.factors.row(row), 1 / gain, rank, factors);
    states_[slot] = {.bias = start.biases[row], .gain = gain, .keep = 1, .bias_keep = 1};
    const float share = rate / static_cast<float>(visits);
    charges_[slot] = {share * settings.penalty.at(n),
                      share * static_cast<float>(settings.bias_penalty)};
  });
}

void SgdSide::draw_to(const Factors& priors) {
  priors_ = &priors;
  pulls_ = zeros(factors_.rows(), factors_.rank()).factors;
}

void SgdSide::follow_priors(const Factors& before, float share) {
  team_.parallel_for(Cuts::every(kGrain / stride(), std::ssize(slots_)), [&](auto begin, auto end) {
    for (auto slot = begin; slot < end; ++slot) {
      if (states_[slot].gain == 0) continue;
      const float scale = share / states_[slot].gain;
      const float* const from = before.row(slots_[slot].row);
      const float* const to = priors_->row(slots_[slot].row);
      float* const factors = factors_.row(slot);
      for (int k = 0; k < stride(); ++k) factors[k] += scale * (to[k] - from[k]);
    }
  });
}

// 1 / (1 + x) in place of 1 - x, so that no penalty is too large to be stable.
void SgdSide::begin_epoch(float rate, float bias_rate, float noise_share) {
  if (settings_.follows_noise) rate *= noise_share;
  team_.parallel_for(Cuts::every(kGrain / 8, std::ssize(states_)), [&](auto begin, auto end) {
    for (auto slot = begin; slot < end; ++slot) {
      states_[slot].keep = 1 / (1 + rate * charges_[slot].factors);
      states_[slot].bias_keep = 1 / (1 + bias_rate * charges_[slot].bias);
      if (priors_ == nullptr || states_[slot].gain == 0) continue;
      scale_row(priors_->row(slots_[slot].row), rate * charges_[slot].factors / states_[slot].gain,
                stride(), pulls_.row(slot));
    }
  });
}

// Descent that stops after steps adding up to T shrinks a row as a penalty of 1 / T would. A
// penalty that follows the noise is nearly enough by itself.
FoldInRule::Penalty SgdSide::penalty_after(double travelled, float noise_share) const {
  const double early_stop = 1 / (settings_.rate.at(1) * std::max(travelled, 1.0));
  return {.least = settings_.follows_noise ? early_stop / 2 : early_stop,
          .scale = settings_.penalty.scale * (settings_.follows_noise ? noise_share : 1),
          .power = settings_.penalty.power,
          .bias = settings_.bias_penalty};
}

Side SgdSide::to_side() const {
  Side side{Array<float>(rows_), Factors(rows_, factors_.rank())};
  team_.parallel_for(Cuts::every(kGrain / stride(), std::ssize(slots_)), [&](auto begin, auto end) {
    for (auto slot = begin; slot < end; ++slot) {
      const Index row = slots_[slot].row;
      if (row == kUnknown) continue;
      side.biases[row] = states_[slot].bias;
      scale_row(factors_.row(slot), states_[slot].gain, stride(), side.factors.row(row));
    }
  });
  return side;
}

}  // namespace rankfold
