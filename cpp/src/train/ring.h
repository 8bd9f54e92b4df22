// The events as BPR walks them. The items stand on a ring, popular and obscure ones evenly mixed,
// and each epoch cuts it into arcs from a new starting point. An event is compared with an item of
// its own arc, so different arcs run side by side without locks, and yet no cut lasts.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/kernels.h"
#include "support/random.h"
#include "support/team.h"
#include "train/events.h"

namespace rankfold {

struct Ring {
  Ring(const Events& events, const Team& team);

  std::vector<Index> slots;  // Each item's place on the ring.
  SparseMatrix
      by_user;  // Its columns are slots, and its weights have a geometric mean of 1. No values.
};

/// `length` slots from `first`, going round the end.
struct Arc {
  Index first;
  Index length;
};

/// Draws a triple for each event in one arc, a user at a time.
class TripleSampler {
 public:
  /// A greater weight than `heaviest` counts as that.
  TripleSampler(const Ring& ring, Arc arc, float heaviest, Random random);

  /// Appends the user's triples. One whose other item turns out to be the user's too is dropped.
  void draw(Index user);

  std::int64_t size() const { return size_; }
  /// The triples so far, ready for the kernel, until the next draw.
  std::span<const kernels::Triple> take();

 private:
  const SparseMatrix& by_user_;
  Arc arc_;
  float heaviest_;
  Random random_;
  Array<Index> owners_;  // For each place in the arc, the last user seen to have it.
  Array<kernels::Triple> triples_;
  std::int64_t size_ = 0;
};

}  // namespace rankfold
