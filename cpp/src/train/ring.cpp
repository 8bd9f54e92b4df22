#include "train/ring.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "data/sparse.h"

namespace rankfold {

namespace {

// Geometric, so that one huge weight does not make every other step vanish.
double usual_weight(const SparseMatrix& events, const Team& team) {
  const double logs =
      team.parallel_sum(Cuts::every(kGrain, std::ssize(events.weights)), [&](auto begin, auto end) {
        return std::transform_reduce(events.weights.begin() + begin, events.weights.begin() + end,
                                     0.0, std::plus(),
                                     [](double weight) { return std::log(weight); });
      });
  return std::exp(logs / static_cast<double>(events.size()));
}

}  // namespace

// Steps of the golden ratio spread any run of ranks evenly round a ring.
Ring::Ring(const Events& events, const Team& team) : slots(events.by_user().columns) {
  const SparseMatrix& all = events.by_user();
  const std::int64_t size = all.columns;
  auto step = static_cast<std::int64_t>(0.6180339887 * static_cast<double>(size));
  while (std::gcd(step, size) != 1) ++step;
  const RowOrder order(events.summary().items);
  for (Index item = 0; item < size; ++item)
    slots[item] = static_cast<Index>(order.places[item] * step % size);

  const double unit = usual_weight(all, team);
  SparseDraft unsorted = draft_like(all, false, !all.weights.empty());
  team.parallel_for(Cuts::every(kGrain, all.size()), [&](auto begin, auto end) {
    for (auto k = begin; k < end; ++k) {
      unsorted.indices[k] = slots[all.indices[k]];
      if (!all.weights.empty()) unsorted.weights[k] = static_cast<float>(all.weights[k] / unit);
    }
  });
  by_user = transpose(transpose(unsorted.finish(), team).finish(), team)
                .finish();  // That sorts each row.
}

TripleSampler::TripleSampler(const Ring& ring, Arc arc, float heaviest, Random random)
    : by_user_(ring.by_user),
      arc_(arc),
      heaviest_(heaviest),
      random_(random),
      owners_(arc.length, kUnknown) {}

void TripleSampler::draw(Index user) {
  const Index* const all = by_user_.indices.data();
  const Index* const begin = all + by_user_.offsets[user];
  const Index* const end = all + by_user_.offsets[user + 1];
  const auto room = static_cast<std::size_t>(size_ + (end - begin) + kernels::kTriplesAtOnce);
  if (triples_.size() < room) triples_.resize(2 * room);

  const auto [first, length] = arc_;
  const Index before_end = by_user_.columns - first;  // The places before the ring wraps.
  kernels::Triple* const drawn = triples_.data() + size_;
  kernels::Triple* last = drawn;
  const auto note_events = [&](const Index* event, Index shift) {
    for (; event != end && *event + shift < length; ++event) {
      owners_[*event + shift] = user;
      const float weight =
          by_user_.weights.empty() ? 1 : std::min(by_user_.weights[event - all], heaviest_);
      *last++ = {user, *event, kUnknown, weight};
    }
  };
  note_events(std::lower_bound(begin, end, first), -first);
  if (length > before_end) note_events(begin, before_end);

  Random random = random_;
  kernels::Triple* kept = drawn;
  for (const kernels::Triple* triple = drawn; triple != last; ++triple) {
    const Index place = random.below(length);
    *kept = {user, triple->liked, place < before_end ? first + place : place - before_end,
             triple->weight};
    kept += owners_[place] != user;
  }
  random_ = random;
  size_ = kept - triples_.data();
}

std::span<const kernels::Triple> TripleSampler::take() {
  if (size_ == 0) return {};
  std::fill_n(triples_.begin() + size_, kernels::kTriplesAtOnce, triples_[0]);
  return {triples_.data(), static_cast<std::size_t>(std::exchange(size_, 0))};
}

}  // namespace rankfold
