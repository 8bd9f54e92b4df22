// A model's items, laid out for top-N search.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernels.h"
#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// |vector|, rounded up far enough to cover the rounding of a dot product in floats.
float generous_norm(const float* vector, int rank);

/// Items fill the slots from the one that could score highest down, and the slots are cut into
/// panels. Since  bias + p . q <= bias + |p| |q|,  a search can stop at the first panel from which
/// no item could enter its list, and still be exact.
class Catalogue {
 public:
  /// `usual_norm` is a typical user's |p|. It sets the order, and so the speed and the ties.
  Catalogue(const Parameters& items, float usual_norm, const Team& team);

  Index size() const { return static_cast<Index>(items_.size()); }
  int rank() const { return rank_; }
  std::int64_t panels() const { return std::ssize(ceilings_); }
  const float* panel(std::int64_t index) const { return panels_.data() + index * panel_floats(); }
  Index item_at(Index slot) const { return items_[slot]; }
  float bias_at(Index slot) const {
    return panel(slot / kernels::kPanelItems)[slot % kernels::kPanelItems];
  }
  Index slot_of(Index item) const { return slots_[item]; }

  /// No item in this panel or a later one scores above this, for a user of this generous norm.
  float ceiling(std::int64_t panel, float user_norm) const {
    return ceilings_[panel].bias + user_norm * ceilings_[panel].norm;
  }

 private:
  struct Ceiling {
    float bias;
    float norm;
  };

  std::int64_t panel_floats() const { return std::int64_t{rank_ + 1} * kernels::kPanelItems; }

  int rank_;
  Array<Index> items_;
  Array<Index> slots_;
  Array<float> panels_;
  std::vector<Ceiling> ceilings_;
};

}  // namespace rankfold
