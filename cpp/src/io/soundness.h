// Anyone can write a file with a right checksum. These checks make it as safe to use as a fit's.
#pragma once

#include <algorithm>
#include <functional>

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// Throws ModelFileError unless the parts of the model agree, and its numbers are finite.
void require_sound(const Model& model, const Team& team);
void require_sound(const Ratings& ratings, const Team& team);

inline bool is_rising(const auto& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

}  // namespace rankfold
