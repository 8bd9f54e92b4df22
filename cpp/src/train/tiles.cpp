#include "train/tiles.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "rankfold/train.h"

namespace rankfold {

int Tiles::default_blocks(const Summary& summary) {
  // More blocks feed more threads, but cut each user's ratings into shorter runs.
  constexpr std::int64_t kLeastTile = 1 << 14;
  constexpr std::int64_t kLeastRun = 16;
  constexpr std::int64_t kLargestTile = 1 << 22;
  const std::int64_t run = summary.entries / std::ssize(summary.users);
  int blocks = 1;
  for (std::int64_t more = 2; more <= kMaxBlocks; more *= 2) {
    const std::int64_t tile = summary.entries / (more * more);
    const bool worthwhile = more <= 4 || run / more >= kLeastRun || 4 * tile > kLargestTile;
    if (tile < kLeastTile || !worthwhile) break;
    blocks = static_cast<int>(more);
  }
  return blocks;
}

Tiles::Tiles(const SparseMatrix& by_user, const Summary& summary, int blocks, const Team& team)
    : blocks_((blocks - 1) / summary.cluster.members() + 1),
      item_blocks_(blocks_ * summary.cluster.members()),
      user_slots_(by_user.rows()),
      starts_(std::int64_t{blocks_} * item_blocks_ + 1) {
  place_items(summary);
  const Cuts user_blocks = Cuts::balanced(by_user.offsets, blocks_);
  team.parallel_for(blocks_, [&](std::int64_t block) {
    count_quads(by_user, user_blocks, static_cast<int>(block));
  });
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::int64_t{0});

  quads_.resize(starts_.back() + kernels::kQuadsReadAhead);
  std::fill(quads_.begin() + starts_.back(), quads_.end(), kernels::Quad{});
  if (!by_user.weights.empty()) weights_.assign(4 * starts_.back(), 0);
  refill(by_user, summary, {}, team);
}

void Tiles::refill(const SparseMatrix& by_user, const Summary& summary,
                   std::span<const float> targets, const Team& team) {
  const Cuts user_blocks = Cuts::balanced(by_user.offsets, blocks_);
  team.parallel_for(blocks_, [&](std::int64_t block) {
    fill_quads(by_user, summary, targets, user_blocks, static_cast<int>(block));
  });
}

// Each item, from the most rated down, goes to the block with the fewest ratings so far. That
// spreads every user's ratings evenly too, so the tiles come out nearly equal.
void Tiles::place_items(const Summary& summary) {
  using Load = std::pair<std::int64_t, Index>;  // Ratings, block.
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (Index block = 0; block < item_blocks_; ++block) loads.emplace(0, block);
  std::vector<std::vector<Index>> members(item_blocks_);
  const RowOrder order(summary.items);
  for (const Index item : order.rows) {
    const auto [load, block] = loads.top();
    loads.pop();
    loads.emplace(load + summary.items[item].count, block);
    members[block].push_back(item);
  }

  constexpr int kGap = 16;  // Keeps two blocks' rows out of one cache line.
  places_.resize(summary.items.size());
  std::vector<std::int64_t> band_bounds{0};
  for (Index block = 0; block < item_blocks_; ++block) {
    item_slots_.resize(item_slots_.size() + kGap);
    blank_slots_.push_back(static_cast<Index>(item_slots_.size() - 1));
    for (const Index item : members[block]) {
      places_[item] = {block, static_cast<Index>(item_slots_.size())};
      item_slots_.push_back({item, static_cast<Index>(summary.items[item].count)});
    }
    if ((block + 1) % blocks_ == 0) band_bounds.push_back(std::ssize(item_slots_));
  }
  bands_ = Cuts(std::move(band_bounds));
}

void Tiles::count_quads(const SparseMatrix& by_user, const Cuts& user_blocks, int user_block) {
  std::vector<std::int64_t> quads(item_blocks_);
  std::vector<Index> run(item_blocks_);
  for (auto user = user_blocks.begin(user_block); user < user_blocks.end(user_block); ++user) {
    const std::int64_t end = by_user.offsets[user + 1];
    for (auto k = by_user.offsets[user]; k < end; ++k) ++run[places_[by_user.indices[k]].block];
    Index visits = 0;
    for (int block = 0; block < item_blocks_ && by_user.length(user) > 0; ++block) {
      const Index count = (std::exchange(run[block], 0) + 3) / 4;
      quads[block] += count;
      visits += count;
    }
    user_slots_[user] = {static_cast<Index>(user), visits};
  }
  std::ranges::copy(quads, starts_.begin() + std::int64_t{user_block} * item_blocks_);
}

void Tiles::fill_quads(const SparseMatrix& by_user, const Summary& summary,
                       std::span<const float> targets, const Cuts& user_blocks, int user_block) {
  std::vector<std::uint64_t> cursors(item_blocks_);  // In ratings, four to a quad.
  for (int block = 0; block < item_blocks_; ++block) cursors[block] = 4 * begin(user_block, block);
  const auto append = [quads = quads_.data(), cursor = cursors.data()](Place place, Index user,
                                                                       float rating) {
    const std::uint64_t at = cursor[place.block]++;
    kernels::Quad& quad = quads[at / 4];
    __builtin_prefetch(&quad + 8, 1);
    quad.ratings[at % 4] = rating;
    quad.items[at % 4] = place.slot;
    quad.user = user;
    return at;
  };

  const bool weighted = !weights_.empty();
  for (auto user = static_cast<Index>(user_blocks.begin(user_block));
       user < user_blocks.end(user_block); ++user) {
    const std::int64_t end = by_user.offsets[user + 1];
    for (auto k = by_user.offsets[user]; k < end; ++k) {
      const float target = targets.empty() ? summary.standardise(by_user.values[k]) : targets[k];
      const auto at = append(places_[by_user.indices[k]], user, target);
      if (weighted) weights_[at] = static_cast<float>(by_user.weights[k] / summary.mean_weight);
    }
    for (Index block = 0; block < item_blocks_ && by_user.length(user) > 0; ++block) {
      while (cursors[block] % 4 != 0) append({block, blank_slots_[block]}, user, 0);
    }
  }
}

}  // namespace rankfold
