#include "support/cuts.h"

#include <algorithm>

namespace rankfold {

Cuts Cuts::even(std::int64_t parts, std::int64_t size) {
  Cuts cuts;
  for (std::int64_t part = 1; part <= parts; ++part) cuts.bounds_.push_back(size * part / parts);
  return cuts;
}

Cuts Cuts::every(std::int64_t step, std::int64_t size) {
  Cuts cuts;
  for (std::int64_t end = 0; end < size;) {
    end = std::min(end + std::max<std::int64_t>(step, 1), size);
    cuts.bounds_.push_back(end);
  }
  return cuts;
}

Cuts Cuts::balanced(std::span<const std::int64_t> offsets, std::int64_t parts) {
  Cuts cuts;
  for (std::int64_t part = 1; part < parts; ++part) {
    const std::int64_t entries = offsets.back() / parts * part;
    cuts.bounds_.push_back(std::ranges::lower_bound(offsets, entries) - offsets.begin());
  }
  cuts.bounds_.push_back(std::ssize(offsets) - 1);
  return cuts;
}

Cuts Cuts::by_size(std::span<const std::int64_t> offsets, std::int64_t overhead,
                   std::int64_t size) {
  Cuts cuts;
  const std::int64_t rows = std::ssize(offsets) - 1;
  for (std::int64_t row = 1; row < rows; ++row) {
    const std::int64_t first = cuts.bounds_.back();
    if (offsets[row + 1] - offsets[first] + (row + 1 - first) * overhead > size)
      cuts.bounds_.push_back(row);
  }
  cuts.bounds_.push_back(rows);
  return cuts;
}

Cuts Cuts::within(Range range) const {
  Cuts cuts(std::vector{range.begin});
  for (const std::int64_t bound : bounds_) {
    if (std::min(bound, range.end) > cuts.bounds_.back())
      cuts.bounds_.push_back(std::min(bound, range.end));
  }
  return cuts;
}

}  // namespace rankfold
