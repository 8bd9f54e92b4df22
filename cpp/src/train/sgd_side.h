// The users, or the items, as SGD holds them while it runs.
#pragma once

#include <array>
#include <span>

#include "kernels/kernels.h"
#include "solve/side.h"
#include "solve/summary.h"
#include "support/team.h"
#include "train/tiles.h"

namespace rankfold {

/// A setting that depends on a row's number of ratings n:  scale * (n + offset)^power.
struct PowerLaw {
  double scale;
  double power = 0;
  double offset = 0;

  float at(double n) const;
};

/// In standard units.
struct SgdSettings {
  PowerLaw rate;     // In the first epoch.
  PowerLaw penalty;  // On the factors, for a whole epoch.
  double bias_penalty;
  bool follows_noise;  // Whether the penalty falls with the training error.
};

class SgdSide {
 public:
  SgdSide(const Side& start, std::span<const RowTotal> totals, std::span<const Tiles::Slot> slots,
          const SgdSettings& settings, const Team& team);

  /// From now on the penalty draws each row to its own of these, which may change, and not to 0.
  void draw_to(const Factors& priors);

  /// Moves each row by a share of the way that its prior has gone since it was `before`.
  void follow_priors(const Factors& before, float share);

  /// Sets what each visit charges. `noise_share` is the training error over that of the start.
  void begin_epoch(float rate, float bias_rate, float noise_share);

  float* factors() { return factors_.row(0); }
  const float* pulls() const { return priors_ == nullptr ? nullptr : pulls_.row(0); }
  int stride() const { return factors_.stride(); }
  kernels::RowState* states() { return states_.data(); }

  /// All that changes in a slot.
  std::array<RawRows, 2> moving_parts() { return {factors_, states_}; }

  Side to_side() const;
  /// What holds an exact solve back as much as these rows are, after epochs whose rates add up to
  /// `travelled`.
  FoldInRule::Penalty penalty_after(double travelled, float noise_share) const;

 private:
  // The penalties for one visit, times gain^2.
  struct Charge {
    float factors;
    float bias;
  };

  const Team& team_;
  std::span<const Tiles::Slot> slots_;
  std::int64_t rows_;
  SgdSettings settings_;
  Factors factors_;
  Array<kernels::RowState> states_;
  Array<Charge> charges_;
  const Factors* priors_ = nullptr;
  Factors pulls_;
};

}  // namespace rankfold
