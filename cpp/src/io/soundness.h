// Anyone can write a file with a right checksum. These checks make it as safe to use as a fit's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "rankfold/model.h"
#include "support/team.h"

namespace rankfold {

/// Throws ModelFileError unless the parts of the model agree, and its numbers are finite.
void require_sound(const Model& model, const Team& team);

inline bool is_rising(const auto& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

/// Whether they cut 0 .. size into ranges.
inline bool are_offsets(std::span<const std::int64_t> offsets, std::int64_t size) {
  return !offsets.empty() && offsets.front() == 0 && offsets.back() == size &&
         std::ranges::is_sorted(offsets);
}

}  // namespace rankfold
