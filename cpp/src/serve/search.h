// The top-N search: a product with one panel of items at a time, fused with the filters and the
// selection, so that no row of scores is ever whole.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rankfold/recommend.h"
#include "serve/catalogue.h"
#include "serve/ranked.h"
#include "support/team.h"

namespace rankfold {

/// The slots of a catalogue that `among` and `exclude` leave: a bit for each, a word a panel.
class Eligible {
 public:
  Eligible(const Catalogue& catalogue, const IdMap& ids, const Filter& filter, const Team& team);

  std::int64_t count() const { return count_; }
  bool has(Index slot) const {
    return (in_panel(slot / kernels::kPanelItems) >> (slot % kernels::kPanelItems) & 1) != 0;
  }
  std::uint64_t in_panel(std::int64_t panel) const {
    return bits_.empty() ? ~std::uint64_t{0} : bits_[panel];
  }

 private:
  std::vector<std::uint64_t> bits_;  // Empty: all.
  std::int64_t count_;
};

/// Whom a list is for.
struct Seeker {
  const float* factors;
  std::span<const Index> seen;  // Items to leave out.
};

/// One thread's search, for a batch of seekers at a time. They share each panel while it is in
/// the cache.
class Search {
 public:
  /// Its memory is that of a batch of at most `seekers`.
  Search(const Catalogue& catalogue, const Eligible& eligible, std::int64_t n,
         std::int64_t seekers);

  std::int64_t batch() const { return batch_; }
  void run(std::span<const Seeker> seekers, const Team& team) {
    run(seekers, 0, catalogue_.panels(), team);
  }
  /// Among the panels [first, last).
  void run(std::span<const Seeker> seekers, std::int64_t first, std::int64_t last,
           const Team& team);
  /// After run(): a seeker's best slots, in order.
  std::span<const Ranked> list(std::int64_t seeker) const {
    return {heaps_.data() + seeker * n_, static_cast<std::size_t>(sizes_[seeker])};
  }

 private:
  static constexpr int kMostSeekers = 64;

  void mark_seen(std::span<const Seeker> seekers);
  float offer(int seeker, std::int64_t panel, std::uint64_t hits, const float* scores,
              float threshold);

  const Catalogue& catalogue_;
  const Eligible& eligible_;
  std::int64_t n_;
  std::int64_t batch_;
  Array<std::uint64_t> seen_;  // For each panel, a word for each seeker.
  Array<Ranked> heaps_;        // n for each seeker; once they are full, the worst is on top.
  std::int64_t sizes_[kMostSeekers] = {};
};

}  // namespace rankfold
