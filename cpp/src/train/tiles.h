// The ratings as SGD walks them: a blocks x blocks grid. Tiles that share neither a user block
// nor an item block touch different factors, so they run side by side without locks.
// In a cluster a member has such a grid for each band of items, and there is a band for each
// member.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernels.h"
#include "rankfold/ratings.h"
#include "solve/summary.h"
#include "support/team.h"

namespace rankfold {

class Tiles {
 public:
  struct Slot {
    Index row = kUnknown;
    Index visits = 0;  // How many quads name it.
  };

  /// Ratings and weights are put in standard units.
  Tiles(const SparseMatrix& by_user, const Summary& summary, int blocks, const Team& team);

  /// Puts these in the ratings' place, unless there are none.
  void refill(const SparseMatrix& by_user, const Summary& summary, std::span<const float> targets,
              const Team& team);

  /// A count that depends on the data alone, so that results do not depend on the machine.
  static int default_blocks(const Summary& summary);

  int blocks() const { return blocks_; }
  /// The usual number of slots in an item block.
  std::int64_t block_items() const { return std::ssize(item_slots_) / item_blocks_; }
  /// A tile's quads are [begin, end).
  std::int64_t begin(std::int64_t user_block, std::int64_t item_block) const {
    return starts_[user_block * item_blocks_ + item_block];
  }
  std::int64_t end(std::int64_t user_block, std::int64_t item_block) const {
    return begin(user_block, item_block + 1);
  }
  const kernels::Quad* quads(std::int64_t first) const { return quads_.data() + first; }
  const float* weights(std::int64_t first) const {
    return weights_.empty() ? nullptr : weights_.data() + 4 * first;
  }

  /// Quads name their rows by slot. A user's slot is the user. A block's item slots are adjacent:
  /// blanks, then its items from the most rated down, which keeps busy rows together in the cache.
  std::span<const Slot> user_slots() const { return user_slots_; }
  std::span<const Slot> item_slots() const { return item_slots_; }
  /// Band k is these item slots, and the item blocks from k * blocks() on.
  const Cuts& bands() const { return bands_; }

 private:
  struct Place {
    Index block;
    Index slot;
  };

  void place_items(const Summary& summary);
  void count_quads(const SparseMatrix& by_user, const Cuts& user_blocks, int user_block);
  void fill_quads(const SparseMatrix& by_user, const Summary& summary,
                  std::span<const float> targets, const Cuts& user_blocks, int user_block);

  int blocks_;
  int item_blocks_;
  Cuts bands_;
  std::vector<Place> places_;
  std::vector<Slot> item_slots_;
  std::vector<Index> blank_slots_;
  std::vector<Slot> user_slots_;
  std::vector<std::int64_t> starts_;
  Array<kernels::Quad> quads_;
  Array<float> weights_;
};

}  // namespace rankfold
