#include "serve/search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "serve/checks.h"

namespace rankfold {
namespace {

using kernels::kPanelItems;

constexpr std::int64_t kMostListed = 1 << 16;  // In all of a batch's lists, unless one is longer.

std::uint64_t bit_of(Index slot) { return std::uint64_t{1} << (slot & (kPanelItems - 1)); }

// std::pop_heap and std::push_heap in one pass.
void replace_top(Ranked* heap, std::int64_t size, Ranked entry) {
  std::int64_t hole = 0;
  for (std::int64_t child = 1; child < size; child = 2 * hole + 1) {
    child += static_cast<std::int64_t>(heap[child] < heap[std::min(child + 1, size - 1)]);
    if (heap[child] < entry) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = entry;
}

}  // namespace

Eligible::Eligible(const Catalogue& catalogue, const IdMap& ids, const Filter& filter,
                   const Team& team)
    : count_(catalogue.size()) {
  if (!filter.among && !filter.exclude) return;
  const auto set = [&](const IdColumn& column, bool eligible) {
    for (const Index item : positions_of(column, ids, "item", Unknown::kFallback, team)) {
      if (item == kUnknown) continue;
      const Index slot = catalogue.slot_of(item);
      std::uint64_t& word = bits_[slot / kPanelItems];
      if (((word & bit_of(slot)) != 0) == eligible) continue;
      word ^= bit_of(slot);
      count_ += eligible ? 1 : -1;
    }
  };
  bits_.assign(catalogue.panels(), filter.among ? 0 : ~std::uint64_t{0});
  if (filter.among) {
    count_ = 0;
    set(*filter.among, true);
  }
  if (filter.exclude) set(*filter.exclude, false);
}

Search::Search(const Catalogue& catalogue, const Eligible& eligible, std::int64_t n,
               std::int64_t seekers)
    : catalogue_(catalogue),
      eligible_(eligible),
      n_(std::min(n, eligible.count())),
      batch_(std::clamp<std::int64_t>(std::min(seekers, kMostListed / (n_ + 1)), 1, kMostSeekers)),
      seen_(catalogue.panels() * batch_, 0),
      heaps_(n_ * batch_) {}

void Search::run(std::span<const Seeker> seekers, std::int64_t first, std::int64_t last,
                 const Team& team) {
  std::ranges::fill(sizes_, 0);
  if (n_ == 0) return;
  mark_seen(seekers);

  // Those whose lists may still change. A threshold is the score that an item must beat.
  auto count = static_cast<int>(seekers.size());
  std::array<int, kMostSeekers> active;
  std::array<const float*, kMostSeekers> factors;
  std::array<float, kMostSeekers> norms;
  std::array<float, kMostSeekers> thresholds;
  for (int k = 0; k < count; ++k) {
    active[k] = k;
    factors[k] = seekers[k].factors;
    norms[k] = generous_norm(factors[k], catalogue_.rank());
    thresholds[k] = -std::numeric_limits<float>::infinity();
  }

  alignas(64) float scores[kMostSeekers][kPanelItems];
  std::array<std::uint64_t, kMostSeekers> hits;
  const auto score_panel = kernels::active().score_panel;
  for (std::int64_t panel = first; count > 0 && panel < last; ++panel) {
    if (panel % 256 == 255) team.poll();
    const std::uint64_t eligible = eligible_.in_panel(panel);
    if (eligible == 0) continue;
    score_panel({catalogue_.panel(panel), catalogue_.rank(), count, factors.data(),
                 thresholds.data(), scores[0], hits.data()});
    for (int k = count - 1; k >= 0; --k) {
      if (hits[k] != 0) {
        const std::uint64_t unseen = hits[k] & eligible & ~seen_[panel * batch_ + active[k]];
        thresholds[k] = offer(active[k], panel, unseen, scores[k], thresholds[k]);
      } else if (catalogue_.ceiling(panel, norms[k]) <= thresholds[k]) {
        --count;
        active[k] = active[count];
        factors[k] = factors[count];
        norms[k] = norms[count];
        thresholds[k] = thresholds[count];
      }
    }
  }

  for (std::int64_t k = 0; k < std::ssize(seekers); ++k) {
    std::sort(heaps_.data() + k * n_, heaps_.data() + k * n_ + sizes_[k]);
  }
  mark_seen(seekers);
}

// Each call flips the bits, so a second clears them.
void Search::mark_seen(std::span<const Seeker> seekers) {
  const std::int64_t batch = batch_;
  for (std::size_t k = 0; k < seekers.size(); ++k) {
    for (const Index item : seekers[k].seen) {
      const Index slot = catalogue_.slot_of(item);
      seen_[static_cast<std::uint32_t>(slot) / kPanelItems * batch + k] ^= bit_of(slot);
    }
  }
}

// Returns the new threshold. Slots come in order, so an item that only equals it has lost the tie.
float Search::offer(int seeker, std::int64_t panel, std::uint64_t hits, const float* scores,
                    float threshold) {
  const std::int64_t n = n_;
  Ranked* const heap = heaps_.data() + seeker * n;
  for (std::int64_t& size = sizes_[seeker]; hits != 0; hits &= hits - 1) {
    const int column = std::countr_zero(hits);
    if (scores[column] <= threshold) continue;
    const Ranked entry(scores[column], static_cast<Index>(panel * kPanelItems + column));
    if (size == n) {
      replace_top(heap, n, entry);
    } else {
      heap[size++] = entry;
      if (size < n) continue;
      std::make_heap(heap, heap + n);
    }
    threshold = heap[0].score();
  }
  return threshold;
}

}  // namespace rankfold
